package resolvers

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// Guard stands between the executor and the services.
type Guard interface {
	// Admit says whether a field may be asked for at all, before any request is
	// prepared or shared. It must not block. The error is an [*Error].
	Admit(caller *Caller, field *schema.Field, core bool) error
	// MaxInFlight returns how many calls one operation may have in flight to a field's service.
	MaxInFlight(field *schema.Field) int
	// Cached returns the reply that Send would give from memory, or else nil. It must not block.
	Cached(ctx context.Context, call *Call) *Reply
	// Send makes the call under its protections. It stops when ctx ends. The executor's
	// ctx never does, so that a call runs on to its own timeout when its page is gone. The
	// executor stops waiting for a read at the call's timeout, and waits for a write
	// for as long as Send takes. The error is an [*Error].
	Send(ctx context.Context, call *Call) (*Reply, error)
	// Subscribe opens the stream of a call whose request is a [Subscriber].
	Subscribe(ctx context.Context, call *Call) (Events, error)
	// Stale returns the kept value of one item of a call that met an outage. It must not block.
	Stale(call *Call, item int) (value.Value, bool)
}

// Call is a request with all that a [Guard] needs to know about it.
//
// A call has one or more items: the keys of a batch, or else its parents.
type Call struct {
	Field    *schema.Field
	Resolver Resolver
	Input    Input
	Request  Request
	Core     bool
	// Fresh is set beneath a mutation: the call must not be shared or served from a cache.
	Fresh bool
	// Timeout covers every attempt and the whole reply.
	Timeout time.Duration
	// Start is when Timeout began to count. Zero means when the call reaches the guard.
	Start time.Time
	// Promoted is non-nil for a call that other requests may join. It turns true when one of them needs it as core.
	Promoted *atomic.Bool
	// Owner is nil for a call that no single operation waits for.
	Owner Owner
}

// Owner is the operation that made a call. It owns the memory of the [Call] and of
// its [Input], lends it until [Guard.Send] returns, and then recycles it.
type Owner interface {
	// Abandoned reports whether the operation no longer wants the answer.
	Abandoned() bool
	// Retain and Release count the other users of its memory.
	Retain()
	Release()
}

// IsCore reports whether the call is core, or has become so.
func (c *Call) IsCore() bool { return c.Core || c.Promoted != nil && c.Promoted.Load() }

// CurrentTimeout returns Timeout, or [Call.MaxTimeout] once the call has been promoted.
func (c *Call) CurrentTimeout() time.Duration {
	if c.IsCore() {
		return c.MaxTimeout()
	}
	return c.Timeout
}

// MaxTimeout returns the longest timeout that a promotion could give the call.
func (c *Call) MaxTimeout() time.Duration {
	if c.Promoted != nil && !c.Core && c.Field.IsCore() {
		return max(c.Timeout, c.Field.TimeoutFor(true))
	}
	return c.Timeout
}

// Abandoned reports whether the call's operation no longer wants the answer.
func (c *Call) Abandoned() bool { return c.Owner != nil && c.Owner.Abandoned() }

// Retain keeps the call and its input valid after [Guard.Send] has returned, until
// [Call.Release]. Memory that is never released is left to the garbage collector.
func (c *Call) Retain() {
	if c.Owner != nil {
		c.Owner.Retain()
	}
}

// Release ends one [Call.Retain].
func (c *Call) Release() {
	if c.Owner != nil {
		c.Owner.Release()
	}
}

// Len returns the number of items.
func (c *Call) Len() int {
	if c.Input.Keys != nil {
		return len(c.Input.Keys)
	}
	return len(c.Input.Parents)
}

// Item returns the value that reply holds for item i.
func (c *Call) Item(reply *Reply, i int) value.Value { return reply.Item(c.Request, i) }

// With returns the same call prepared again from another input.
func (c *Call) With(in Input) (*Call, error) {
	request, err := c.Resolver.Prepare(in)
	if err != nil {
		return nil, err
	}
	if request == nil {
		return nil, ErrNoRows
	}
	next := *c
	next.Input, next.Request = in, request
	return &next, nil
}

// Subset returns the call for some of the items only.
func (c *Call) Subset(items []int) (*Call, error) {
	in := c.Input
	if in.Keys != nil {
		in.Keys = pick(in.Keys, items)
		if in.KeyOrigins != nil {
			in.KeyOrigins = pick(in.KeyOrigins, items)
		}
	} else {
		in.Parents = pick(in.Parents, items)
		if in.ParentIndexes != nil {
			in.ParentIndexes = pick(in.ParentIndexes, items)
		}
	}
	return c.With(in)
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = all[index]
	}
	return picked
}

// WithoutKeys returns the batch call with placeholder keys. Two batches may be
// merged when these have the same key.
func (c *Call) WithoutKeys() (*Call, error) { return c.With(c.Input.WithoutKeys()) }
