// Package writes makes writes happen once. Its [Guard] is the first of the
// guards: reads pass straight through, and a write goes
//
//	guard.go → key.go → dedupe.go → lease.go → attempt.go → send.go → conclude.go
//
// A write with a key or @async is recorded as a [store.Operation], which is RUNNING
// before anything is sent. queue.go, callback.go, webhook.go and poll.go advance
// operations when no request is there to do it. transition.go holds the changes of status,
// and invalidate.go tells the cache of them.
package writes

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/redis"
)

// Options are what [Operations] are made from. Only Store is required.
type Options struct {
	Store *store.Store
	// Redis keeps locks and tokens in place of the store.
	Redis *redis.Client
	// Cache is told of each write that may have changed something.
	Cache  Cache
	Logger *slog.Logger
}

// Operations holds all that outlives a reload. It is safe for concurrent use, and
// is the [net/http.Handler] for [CallbackPath] and [WebhookPath].
type Operations struct {
	store  *store.Store
	leases store.Leases
	cache  Cache
	log    *slog.Logger

	// current is the guard of the latest schema. The queue, polls and callbacks use it.
	current atomic.Pointer[Guard]
	// claims lets one of the requests with a key go to the store for all of them.
	claims     singleflight.Group
	localLocks keyedMutex
	backlogs   sync.Map // service name → *backlog
	throttles  sync.Map // service name → *throttle
	queue      queueRunner
	sweeping   sync.Once
	// lateSends counts the sends that are past their timeout and may still be answered.
	lateSends atomic.Int32

	untilDrain, untilClose context.Context
	drain, end             context.CancelFunc
	mu                     sync.RWMutex
	tasks                  sync.WaitGroup
}

// New returns operations that know no schema yet, and so do nothing in the background.
func New(opts Options) *Operations {
	o := &Operations{store: opts.Store, leases: opts.Store, cache: cmp.Or[Cache](opts.Cache, noCache{}), log: opts.Logger}
	if opts.Redis != nil {
		o.leases = store.RedisLeases(opts.Redis)
	}
	if o.log == nil {
		o.log = slog.New(slog.DiscardHandler)
	}
	o.untilClose, o.end = context.WithCancel(context.Background())
	o.untilDrain, o.drain = context.WithCancel(o.untilClose)
	return o
}

// Drain starts a shutdown: requests that wait for an @async result get its current
// status now, and no more queued writes are started.
func (o *Operations) Drain() { o.drain() }

// Close refuses new writes, and waits until the running ones are finished and
// recorded, or ctx ends. It leaves the store open.
func (o *Operations) Close(ctx context.Context) error {
	o.mu.Lock()
	o.end()
	o.mu.Unlock()
	finished := make(chan struct{})
	go func() {
		o.tasks.Wait()
		close(finished)
	}()
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("some writes are still running, and will be UNKNOWN: %w", ctx.Err())
	}
}

// enter counts a task for Close to wait for, unless that has begun. The task ends
// with tasks.Done, and until then may start others with tasks.Go.
func (o *Operations) enter() bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	if o.untilClose.Err() != nil {
		return false
	}
	o.tasks.Add(1)
	return true
}

// background runs a task that can be left undone once Close has begun.
func (o *Operations) background(task func()) {
	if o.enter() {
		go func() {
			defer o.tasks.Done()
			task()
		}()
	}
}

// backoff returns the pause before another try at something that began at start. It
// grows with age, so it needs no count that would have to be stored.
func backoff(start time.Time, shortest, longest time.Duration) time.Duration {
	return min(max(time.Since(start)/4, shortest), longest)
}
