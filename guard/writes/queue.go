package writes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// A write that the service did not take is tried again after minRetry to maxRetry,
	// and an UNKNOWN one is resent after a second to maxResend.
	minRetry, maxRetry = 250 * time.Millisecond, 30 * time.Second
	maxResend          = 10 * time.Minute
	// unknownJobLife is how long an UNKNOWN write keeps its job, in case its sender, which may
	// only be paused, reports that nothing was sent. The job looks again every recheck.
	unknownJobLife = 2 * time.Minute
	recheck        = 4 * time.Second
	// throttleWait is how long a worker waits for the throttle before it puts its job back.
	throttleWait = time.Second
)

// enqueue saves a fresh operation as QUEUED, unless another holds its key or the backlog is full.
func (w *write) enqueue(ctx context.Context, call *resolvers.Call, k key, fresh *store.Operation) (*store.Operation, error) {
	if w.field.Lock != nil {
		if _, err := evalKey(w.field.Lock, &call.Input, "lock key"); err != nil {
			return nil, err
		}
	}
	limit, backlog := w.guard.cfg.Limits.Backlog, w.backlogOf(w.field.Service)
	hasRoom, err := backlog.reserve(ctx, limit)
	if err != nil {
		return nil, k.storeDown(err)
	}
	if !hasRoom {
		if holder, err := w.holder(ctx, k, fresh); holder != nil || err != nil {
			return holder, err
		}
		return nil, unsent(resolvers.Overloaded,
			fmt.Sprintf("The queue is full (limits.backlog is %d), so the write was not accepted.", limit), nil)
	}
	fresh.Status, fresh.Due = schema.Queued, fresh.Created.Add(w.async.Expires)
	// A worker may wait one timeout each for the health check, the lock and the service.
	holder, err := w.store.Enqueue(ctx, fresh, 3*call.Timeout+2*leaseMargin)
	backlog.release(holder == fresh)
	switch {
	case errors.Is(err, store.ErrUnclear): // if it was saved, it will be sent
		return nil, outcomeUnknown(resolvers.Wrap(resolvers.Unavailable, err))
	case err != nil:
		return nil, k.storeDown(err)
	}
	return holder, nil
}

// work is the [store.Worker]. Jobs are delivered at least once, so only the operation says what is left to do.
func (o *Operations) work(id string) (again time.Duration) {
	ctx := context.Background()
	op, err := o.store.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return 0
	}
	if err != nil {
		return time.Second
	}
	op = asOfNow(op)
	w := o.current.Load().writes[op.Field]
	switch {
	case op.Status.Final() || op.Accepted:
		return 0
	case w == nil || !w.async.Queue: // a gateway with another schema may know it
		return recheck
	case op.Status == schema.Running:
		return time.Second
	case op.Status == schema.Queued && time.Now().After(op.Due): // the sweeper ends it
		return recheck
	case op.Status == schema.Queued || w.mayResend(op):
		return w.sendQueued(ctx, op)
	case time.Since(op.Updated) < unknownJobLife:
		return recheck
	}
	return 0
}

// sendQueued sends a queued write once its service is ready for it.
func (w *write) sendQueued(ctx context.Context, op *store.Operation) (again time.Duration) {
	// Waiting here, before the job is put back, keeps a long backlog from racing through the store.
	waiting, cancel := context.WithTimeout(w.untilDrain, throttleWait)
	defer cancel()
	call, throttle := w.callOf(inputOf(op)), w.throttleOf(w.field.Service)
	done := throttle.wait(waiting)
	if done == nil {
		return minRetry
	}
	if err := throttle.checkHealth(w.untilDrain, call); err != nil {
		if done(sendUnhealthy) > 0 && w.untilDrain.Err() == nil {
			w.log.Warn("the queue waits until its service is healthy", "service", w.field.Service, "cause", err)
		}
		return minRetry
	}
	_, own := w.resume(ctx, call, key{}, op)
	if own == nil {
		done(sendSkipped)
		return minRetry
	}
	result := <-own.start(ctx)
	if pause := done(w.sendResultOf(result.answer)); pause > 0 {
		w.log.Warn("the queue holds back after an unclear failure", "service", w.field.Service, "for", pause)
	}
	var asked time.Duration
	if result.err != nil {
		asked = min(result.err.RetryAfter, maxResend)
		w.log.Debug("a queued write met an error", "operation", op.ID, "requestId", op.RequestID, "error", result.err)
	}
	if result.op.Status == schema.Failed {
		w.log.Warn(queuedFailure, "operation", op.ID, "field", op.Field, "requestId", op.RequestID, "cause", summarize(result.op).Code)
	}
	switch {
	case !result.saved:
	case result.op.Status.Final() || result.op.Accepted:
		return 0
	case result.op.Status == schema.Queued:
		return max(asked, backoff(op.Created, minRetry, maxRetry))
	case result.op.Status == schema.Unknown:
		return max(asked, backoff(op.Created, time.Second, maxResend))
	}
	return time.Second
}
