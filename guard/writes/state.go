package writes

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// edit is a move of an operation, for [store.Store.Change]. It reports whether it
// applies, and may run several times, on whatever another gateway has made of the operation.
type edit = func(*store.Operation) bool

// done ends an operation that happened. A failed result is kept as its error.
func done(result value.Value) edit {
	if err := result.Err(); err != nil {
		return finish(store.Done, nil, unusable(err))
	}
	return finish(store.Done, result.AppendJSON(nil), nil)
}

// failed ends an operation that surely did not happen, and frees its key.
func failed(why *resolvers.Error) edit { return finish(store.Failed, nil, why) }

// finish makes an operation final, unless it is already: the first result wins.
func finish(status store.Status, result []byte, failure *resolvers.Error) edit {
	encoded := encodeFailure(failure)
	return func(op *store.Operation) bool {
		if op.Status.Final() {
			return false
		}
		op.Status, op.Result, op.Failure, op.Due = status, result, encoded, time.Now().Add(op.Retention)
		op.Input, op.PollURL, op.PollBy = nil, nil, time.Time{}
		if status == store.Failed {
			op.KeyHash, op.Due = nil, time.Now().Add(retention)
		}
		return true
	}
}

// giveUp notes that nobody knows what became of a write. It keeps the key, for good if nothing settles it.
func giveUp(op *store.Operation, cause *resolvers.Error) {
	op.Status, op.Failure = store.Unknown, encodeFailure(outcomeUnknown(cause))
	op.Due, op.PollBy = time.Time{}, time.Time{}
}

// accept notes that the service is working on a write, which then has until it expires.
func (w *write) accept(op *store.Operation) {
	if !op.Accepted {
		op.Accepted, op.Status, op.Failure, op.Due = true, store.Running, nil, time.Now().Add(w.async.Expires)
	}
}

// lapse gives up on an operation that is overdue: its gateway died, its result never came, or it was never sent.
func lapse(op *store.Operation) bool {
	if time.Now().Before(op.Due) {
		return false
	}
	switch op.Status {
	case store.Queued:
		return failed(unsent(resolvers.Unavailable, "The write expired before the service would take it.", nil))(op)
	case store.Running:
		giveUp(op, &resolvers.Error{Code: resolvers.Timeout})
		return true
	default:
		return false
	}
}

// standing returns op as it stands now, without waiting for the sweeper to save that it has lapsed.
// A QUEUED one is left to the store, as a worker may be taking it at this moment.
func standing(op *store.Operation) *store.Operation {
	if op.Status != store.Running || time.Now().Before(op.Due) {
		return op
	}
	lapsed := *op
	lapse(&lapsed)
	lapsed.Updated = op.Due
	return &lapsed
}

// next returns op once it has changed or lapsed, or as it is when ctx ends.
func (o *Operations) next(ctx context.Context, op *store.Operation) *store.Operation {
	if op.Status == store.Running {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, op.Due)
		defer cancel()
	}
	return standing(o.store.Await(ctx, op))
}

// await returns op once it is neither QUEUED nor RUNNING, or as it is when ctx ends or the time is up.
func (o *Operations) await(ctx context.Context, op *store.Operation, until time.Time) *store.Operation {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for op = standing(op); (op.Status == store.Queued || op.Status == store.Running) && ctx.Err() == nil; {
		op = o.next(ctx, op)
	}
	return op
}
