package writes

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// transition changes an operation inside [store.Store.Change], and reports whether it
// did. It runs again if another gateway has changed the operation in the meantime.
type transition = func(*store.Operation) bool

// done ends an operation that happened. A failed result is kept as its error.
func done(result value.Value) transition {
	if err := result.Err(); err != nil {
		return finish(schema.Done, nil, resultUnavailable(err))
	}
	return finish(schema.Done, result.AppendJSON(nil), nil)
}

// failed ends an operation that surely did not happen, and frees its key.
func failed(why *resolvers.Error) transition { return finish(schema.Failed, nil, why) }

// finish makes an operation final, unless it is already: the first result wins.
func finish(status schema.Status, result []byte, failure *resolvers.Error) transition {
	encoded := encodeFailure(failure)
	return func(op *store.Operation) bool {
		if op.Status.Final() {
			return false
		}
		op.Status, op.Result, op.Failure, op.Due = status, result, encoded, time.Now().Add(op.Retention)
		op.Input, op.CallbackURL, op.PollURL, op.PollBy = nil, nil, nil, time.Time{}
		if status == schema.Failed {
			op.KeyHash, op.Due = nil, time.Now().Add(retention)
		}
		return true
	}
}

// markUnknown records that nobody knows what became of a write. It keeps the key, for good if nothing settles it.
func markUnknown(op *store.Operation, cause *resolvers.Error) {
	op.Status, op.Failure = schema.Unknown, encodeFailure(outcomeUnknown(cause))
	op.Due, op.PollBy = time.Time{}, time.Time{}
}

// accept records that the service is working on a write, which then has until it expires.
func (w *write) accept(op *store.Operation) {
	if !op.Accepted {
		op.Accepted, op.Status, op.Failure, op.Due = true, schema.Running, nil, time.Now().Add(w.async.Expires)
		op.CallbackURL = nil // an accepted write is never sent again
	}
}

// expire ends the wait for an operation that is overdue: its gateway died, its result never came, or it was never sent.
func expire(op *store.Operation) bool {
	if time.Now().Before(op.Due) {
		return false
	}
	switch op.Status {
	case schema.Queued:
		return failed(unsent(resolvers.Unavailable, "The write expired before the service would take it.", nil))(op)
	case schema.Running:
		markUnknown(op, &resolvers.Error{Code: resolvers.Timeout})
		return true
	default:
		return false
	}
}

// asOfNow returns op with its current status, without waiting for the sweeper to save that it has expired.
// A QUEUED one is left to the store, as a worker may be taking it at this moment.
func asOfNow(op *store.Operation) *store.Operation {
	if op.Status != schema.Running || time.Now().Before(op.Due) {
		return op
	}
	expired := *op
	expire(&expired)
	expired.Updated = op.Due
	return &expired
}

// nextVersion returns op once it has changed or expired, or as it is when ctx ends.
func (o *Operations) nextVersion(ctx context.Context, op *store.Operation) *store.Operation {
	if op.Status == schema.Running {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, op.Due)
		defer cancel()
	}
	return asOfNow(o.store.Await(ctx, op))
}

// await returns op once it is neither QUEUED nor RUNNING, or as it is when ctx ends or the time is up.
func (o *Operations) await(ctx context.Context, op *store.Operation, until time.Time) *store.Operation {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for op = asOfNow(op); (op.Status == schema.Queued || op.Status == schema.Running) && ctx.Err() == nil; {
		op = o.nextVersion(ctx, op)
	}
	return op
}
