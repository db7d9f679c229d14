package writes

import (
	"context"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// What a write expires in the cache is worked out while its caller is there, and
// stored with its operation. So any gateway that ends the write can invalidate.

const (
	// clockMargin covers the difference between two gateways' clocks.
	clockMargin = time.Second
	// settledMargin covers that of an operator's machine too.
	settledMargin = time.Minute
)

// Cache is what writes need of a [cache.Cache].
type Cache interface {
	InvalidationOf(write *resolvers.Call) (cache.Invalidation, *resolvers.Error)
	Invalidate(what cache.Invalidation)
	InvalidateBefore(what cache.Invalidation, t time.Time)
}

// noCache is for a program that serves nothing, such as `mainstay operations`.
type noCache struct{}

func (noCache) InvalidationOf(*resolvers.Call) (cache.Invalidation, *resolvers.Error) {
	return nil, nil
}
func (noCache) Invalidate(cache.Invalidation)                  {}
func (noCache) InvalidateBefore(cache.Invalidation, time.Time) {}

// change is [store.Store.Change] for a transition that may end a write. It invalidates
// before it saves, so that nobody hears of the write and then reads what came before it.
func (o *Operations) change(ctx context.Context, op *store.Operation, change transition) (*store.Operation, error) {
	return o.store.Change(ctx, op, func(op *store.Operation) bool {
		status, accepted := op.Status, op.Accepted
		changed := change(op)
		if changed && (op.Status != status || op.Accepted != accepted) && mayHaveHappened(op) {
			o.cache.Invalidate(op.Invalidation)
		}
		return changed
	})
}

// mayHaveHappened includes a write that failed after its service had accepted it, which may have shown as pending.
func mayHaveHappened(op *store.Operation) bool {
	return op.Status == schema.Done || op.Status == schema.Unknown || op.Accepted
}

// catchUp returns op, which a client is about to be shown, once this gateway has nothing cached from before it.
// The gateway that changed it may not have been heard yet. own is for the credentials that the client has now.
func (o *Operations) catchUp(op *store.Operation, own cache.Invalidation) *store.Operation {
	if mayHaveHappened(op) {
		o.cache.InvalidateBefore(slices.Concat(op.Invalidation, own), op.Updated.Add(clockMargin))
	}
	return op
}

// settledWatch is how far a gateway has followed what operators settle.
type settledWatch struct {
	since time.Time
	seen  map[string]bool
}

// invalidateSettled stands in for `mainstay operations settle`, which reaches only the store.
func (o *Operations) invalidateSettled(w *settledWatch) error {
	now := time.Now()
	settled, err := o.store.Settled(o.untilClose, w.since.Add(-settledMargin))
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, op := range settled {
		if seen[op.ID] = true; !w.seen[op.ID] && mayHaveHappened(op) {
			o.cache.Invalidate(op.Invalidation)
		}
	}
	w.since, w.seen = now, seen
	return nil
}
