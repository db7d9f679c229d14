package writes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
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
	// A worker may wait one timeout for the lock, and another for the service.
	holder, err := w.store.Enqueue(ctx, fresh, 2*(call.Timeout+leaseMargin))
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

func (w *write) sendQueued(ctx context.Context, op *store.Operation) (again time.Duration) {
	_, own := w.resume(ctx, w.callOf(inputOf(op)), key{}, op) // whatever stopped it, the job comes again
	if own == nil {
		return minRetry
	}
	result := <-own.start(ctx)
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
		// This pause keeps a long backlog from racing through the store while its service is down.
		wait.For(w.untilDrain, minRetry)
		return max(asked, backoff(op.Created, minRetry, maxRetry))
	case result.op.Status == schema.Unknown:
		return max(asked, backoff(op.Created, time.Second, maxResend))
	}
	return time.Second
}

// queueWorkers returns the number of workers for each service that has queued writes.
func (g *Guard) queueWorkers() map[string]int {
	workers := map[string]int{}
	for _, w := range g.writes {
		if w.async.Queue {
			service := g.cfg.Services[w.field.Service]
			if service == nil { // Go resolvers share one queue
				service = config.DefaultService("")
			}
			workers[w.field.Service] = service.QueueWorkers
		}
	}
	return workers
}

// adoptQueues starts workers for the writes that were queued while their field named another service.
func (o *Operations) adoptQueues() {
	g := o.current.Load()
	workers, former := g.queueWorkers(), map[string]int{}
	for name, w := range g.writes {
		if !w.async.Queue {
			continue
		}
		services, _ := o.store.QueuedFor(o.untilClose, name) // the next sweep looks again
		for _, service := range services {
			if workers[service] == 0 {
				former[service] = workers[w.field.Service]
			}
		}
	}
	o.runQueue(former)
}

// queueRunner runs the queue's workers, and restarts them when their numbers change.
type queueRunner struct {
	mu sync.Mutex
	// workers are those that run, and former those for services that only old writes name.
	workers, former map[string]int
	stop            context.CancelFunc
	stopped         chan struct{}
}

// runQueue starts the workers of the current settings and of any more former
// services, once those of other settings have finished.
func (o *Operations) runQueue(former map[string]int) {
	q := &o.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.former == nil {
		q.former = map[string]int{}
	}
	maps.Copy(q.former, former)
	workers := maps.Clone(q.former)
	maps.Copy(workers, o.current.Load().queueWorkers())
	if maps.Equal(workers, q.workers) {
		return
	}
	if q.stop != nil {
		q.stop()
	}
	ctx, stop := context.WithCancel(o.untilDrain)
	before, stopped := q.stopped, make(chan struct{})
	q.workers, q.stop, q.stopped = workers, stop, stopped
	o.background(func() {
		defer close(stopped)
		if before != nil {
			<-before
		}
		for warned := false; len(workers) > 0 && ctx.Err() == nil; wait.For(ctx, time.Second) {
			if err := o.store.Work(ctx, workers, o.work); err != nil && ctx.Err() == nil && !warned {
				o.log.Warn("cannot send queued writes until the store is back", "error", err)
				warned = true
			}
		}
	})
}
