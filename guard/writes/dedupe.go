package writes

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// resendWindow is how long a service that deduplicates is trusted to remember a key.
const resendWindow = 24 * time.Hour

// sendOnce makes a recorded write, or answers it from the operation that holds its key.
func (w *write) sendOnce(ctx context.Context, call *resolvers.Call, k key, invalidation cache.Invalidation) (*resolvers.Reply, error) {
	start, fresh := time.Now(), w.newOperation(call, k)
	fresh.Invalidation = invalidation
	op, own, err := w.claim(ctx, call, k, fresh)
	if err != nil {
		return nil, err
	}
	if op.ID != fresh.ID {
		if err := k.mismatch(op); err != nil {
			return nil, err
		}
	}
	var answered <-chan attemptResult
	if own != nil {
		answered = own.start(ctx)
	}
	switch {
	case w.field.Async != nil:
		w.adoptPoll(op, call.Input.Caller)
		return replyOf(w.view.render(w.catchUp(w.await(w.untilDrain, op, start.Add(w.async.Wait)), invalidation), k)), nil
	case own != nil:
		return (<-answered).reply(k)
	}
	reply, failure := replay(w.catchUp(w.await(ctx, op, start.Add(call.Timeout)), invalidation), k)
	if replayer, ok := call.Request.(resolvers.Replayer); ok && failure == nil {
		reply.Items[0] = replayer.Replay(reply.Items[0])
	}
	return reply, failure
}

// replay answers from an operation. The executor reads the stored result through the new selection.
func replay(op *store.Operation, k key) (*resolvers.Reply, error) {
	switch result, failure := k.resultOf(op); {
	case failure != nil:
		return nil, failure
	case !op.Status.Final():
		return nil, &resolvers.Error{Code: resolvers.InProgress, Delivery: resolvers.Unclear}
	case op.Status == schema.Failed: // with a status in `nullOn`
		reply := replyOf(result)
		reply.NullCause = &resolvers.Error{Code: resolvers.NotFound, Delivery: resolvers.Refused}
		return reply, nil
	default:
		return replyOf(result), nil
	}
}

func (w *write) newOperation(call *resolvers.Call, k key) *store.Operation {
	now := time.Now()
	op := &store.Operation{
		ID: store.NewID(), Field: w.field.Def.Name, Service: w.field.Service, RequestID: call.Input.Caller.RequestID,
		Async: w.field.Async != nil, Created: now, Updated: now, Input: w.encodeInput(&call.Input),
	}
	k.stamp(op)
	return op
}

// claim returns the operation that holds the key, which is fresh if none did, and an
// attempt (own) if this request is the one to send it. Duplicates in this process share one claim.
func (w *write) claim(
	ctx context.Context, call *resolvers.Call, k key, fresh *store.Operation,
) (op *store.Operation, own *attempt, err error) {
	claim := func() (any, error) {
		if k.business != nil {
			op, err = k.found(w.store.ByWrittenKey(ctx, k.business.otherSpellings...))
		}
		switch {
		case op != nil || err != nil:
		case w.async.Queue:
			op, err = w.enqueue(ctx, call, k, fresh)
		default:
			op, own, err = w.begin(ctx, call, k, fresh)
		}
		if err == nil && own == nil && !w.async.Queue && w.mayResend(asOfNow(op)) && k.mismatch(op) == nil {
			op, own = w.resume(ctx, call, k, op)
		}
		return op, err
	}
	var holder any
	if k.hash == nil {
		holder, err = claim()
	} else {
		holder, err, _ = w.claims.Do(string(k.hash), claim)
	}
	if err != nil {
		return nil, nil, err
	}
	return holder.(*store.Operation), own, nil
}

// begin saves a fresh operation as RUNNING, unless another holds its key.
func (w *write) begin(ctx context.Context, call *resolvers.Call, k key, fresh *store.Operation) (*store.Operation, *attempt, error) {
	if w.field.Lock != nil {
		// The lock comes before the claim, so that a write is never RUNNING while it
		// waits. A duplicate has nothing to send, and need not wait at all.
		if holder, err := w.holder(ctx, k, fresh); holder != nil || err != nil {
			return holder, nil, err
		}
	}
	lease, err := w.acquireLease(ctx, call)
	if err != nil {
		// A duplicate on another gateway may have taken the lock, and made the write, in the meantime.
		if holder, lookupErr := w.holder(ctx, k, fresh); holder != nil || lookupErr != nil {
			return holder, nil, lookupErr
		}
		return nil, nil, err
	}
	a := w.newAttempt(call, k, lease)
	a.markRunning(fresh)
	op, err := w.store.Claim(ctx, fresh)
	return a.confirm(fresh.ID, op, err)
}

// holder returns the operation that holds a fresh one's key, or nil.
func (w *write) holder(ctx context.Context, k key, fresh *store.Operation) (*store.Operation, error) {
	if k.hash == nil {
		return nil, nil
	}
	return k.found(w.store.ByKey(ctx, fresh.KeyHash, fresh.NormalKeyHash))
}

// found passes on the result of looking up k, with nil and no error when no operation holds it.
func (k key) found(op *store.Operation, err error) (*store.Operation, error) {
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, k.storeDown(err)
	}
	return op, nil
}

// resume makes a QUEUED operation RUNNING, or an UNKNOWN one that may be resent,
// unless somebody else has changed it since it was read. It returns no error, because
// "not sent" would be untrue of an earlier attempt.
func (w *write) resume(ctx context.Context, call *resolvers.Call, k key, op *store.Operation) (*store.Operation, *attempt) {
	lease, err := w.acquireLease(ctx, call)
	if err != nil {
		return asOfNow(op), nil
	}
	a := w.newAttempt(call, k, lease)
	saved, err := w.store.Change(ctx, op, func(next *store.Operation) bool {
		if next.Version != op.Version {
			return false
		}
		a.markRunning(next)
		return true
	})
	if saved, a, err = a.confirm(op.ID, saved, err); err != nil {
		return asOfNow(op), nil
	}
	return saved, a
}

// mayResend is the one exception to "at most once": the service will recognise the key.
func (w *write) mayResend(op *store.Operation) bool {
	return w.deduplicates && op.Status == schema.Unknown && !op.Accepted && time.Since(op.Created) < resendWindow
}
