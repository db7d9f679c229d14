package writes

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/wait"
)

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
