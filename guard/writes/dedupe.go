package writes

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// resendWindow is how long a service that deduplicates is trusted to remember a key.
const resendWindow = 24 * time.Hour

// sendOnce makes a recorded write, or answers it from the operation that holds its key.
func (w *write) sendOnce(ctx context.Context, call *resolvers.Call, k key) (*resolvers.Reply, error) {
	start, fresh := time.Now(), w.newOperation(call, k)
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
		return replyOf(w.view.render(w.await(w.untilDrain, op, start.Add(w.async.Wait)))), nil
	case own != nil:
		return (<-answered).reply()
	}
	reply, failure := replay(w.await(ctx, op, start.Add(call.Timeout)))
	if replayer, ok := call.Request.(resolvers.Replayer); ok && failure == nil {
		return replyOf(replayer.Replay(reply.Items[0])), nil
	}
	return reply, failure
}

// replay answers from an operation. The executor reads the stored result through the new selection.
func replay(op *store.Operation) (*resolvers.Reply, error) {
	switch {
	case op.Failure != nil:
		return nil, decodeFailure(op.Failure)
	case !op.Status.Final():
		return nil, &resolvers.Error{Code: resolvers.InProgress}
	}
	return replyOf(decode(op.Result)), nil
}

func (w *write) newOperation(call *resolvers.Call, k key) *store.Operation {
	id, now := store.NewID(), time.Now()
	op := &store.Operation{
		ID: id, Field: w.field.Def.Name, Service: w.field.Service, RequestID: call.Input.Caller.RequestID,
		KeyHash: k.hash, CallerHash: callerHash(id, k.who), ArgsHash: argsHash(id, k.args),
		Async: w.field.Async != nil, Retention: retention, Created: now, Updated: now,
		Input: w.encodeInput(&call.Input),
	}
	if k.business {
		op.Retention = businessRetention
	}
	return op
}

// claim returns the operation that holds the key, which is fresh if none did, and an
// attempt (own) if this request is the one to send it. Duplicates in this process share one claim.
func (w *write) claim(
	ctx context.Context, call *resolvers.Call, k key, fresh *store.Operation,
) (op *store.Operation, own *attempt, err error) {
	claim := func() (any, error) {
		if w.async.Queue {
			return w.enqueue(ctx, call, fresh)
		}
		op, own, err = w.begin(ctx, call, fresh)
		if err == nil && own == nil && k.mismatch(op) == nil && w.mayResend(asOfNow(op)) {
			op, own, err = w.resume(ctx, call, op)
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
func (w *write) begin(ctx context.Context, call *resolvers.Call, fresh *store.Operation) (*store.Operation, *attempt, error) {
	if w.field.Lock != nil {
		// The lock comes before the claim, so that a write is never RUNNING while it
		// waits. A duplicate has nothing to send, and need not wait at all.
		if holder, err := w.holder(ctx, fresh); holder != nil || err != nil {
			return holder, nil, err
		}
	}
	return w.newAttempt(ctx, call, fresh.ID, func(a *attempt) (*store.Operation, error) {
		a.markRunning(fresh)
		return w.store.Claim(ctx, fresh)
	})
}

// holder returns the operation that holds a fresh one's key, or nil.
func (w *write) holder(ctx context.Context, fresh *store.Operation) (*store.Operation, error) {
	if fresh.KeyHash == nil {
		return nil, nil
	}
	holder, err := w.store.ByKey(ctx, fresh.KeyHash)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, storeDown(err)
	}
	return holder, nil
}

// resume makes a QUEUED operation RUNNING, or an UNKNOWN one that may be resent,
// unless somebody else has changed it since it was read.
func (w *write) resume(ctx context.Context, call *resolvers.Call, op *store.Operation) (*store.Operation, *attempt, error) {
	current, own, err := w.newAttempt(ctx, call, op.ID, func(a *attempt) (*store.Operation, error) {
		return w.store.Change(ctx, op, func(next *store.Operation) bool {
			if next.Version != op.Version {
				return false
			}
			a.markRunning(next)
			return true
		})
	})
	if err != nil && op.Attempts > 0 {
		return asOfNow(op), nil, nil // "not sent" would be untrue of the earlier attempt
	}
	return current, own, err
}

// mayResend is the one exception to "at most once": the service will recognise the key.
func (w *write) mayResend(op *store.Operation) bool {
	return w.deduplicates && op.Status == schema.Unknown && !op.Accepted && time.Since(op.Created) < resendWindow
}
