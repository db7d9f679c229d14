// Package admission notices that the gateway itself is saturated, and decides which requests it can afford.
package admission

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/wait"
)

// Verdict is what a gateway can afford to do with a request.
type Verdict int32

// The verdicts, from the best to the worst.
const (
	// Serve runs the whole operation.
	Serve Verdict = iota
	// Shed runs it with Caller.Shed set.
	Shed
	// Refuse answers at once with 503, OVERLOADED and [RetryAfter].
	Refuse
)

// RetryAfter is how long a refused client should wait.
const RetryAfter = time.Second

const (
	probeEvery = 50 * time.Millisecond
	// The gateway is saturated once, for saturatedFor on end, work has waited saturatedWait for a
	// processor behind at least saturatedQueue new requests. It stays so until it has shed nothing for linger.
	saturatedWait  = 200 * time.Millisecond
	saturatedQueue = 200
	saturatedFor   = time.Second
	linger         = 10 * time.Second
)

// Controller senses that the gateway itself is saturated.
//
// A probe goes to the back of the runtime's queue, and counts the time and the new
// requests that pass before its turn comes. Requests that wait for a slow service
// are not in that queue, and a few busy clients, or a busy machine, put few new requests in it.
type Controller struct {
	// level holds the bits of the regulator's level.
	level    atomic.Uint64
	arrivals atomic.Int64

	log     *slog.Logger
	now     func() time.Time
	stop    context.CancelFunc
	probing sync.WaitGroup
	// waiting is the probe while it is in the queue.
	waiting atomic.Pointer[probe]

	mu          sync.Mutex
	queuedSince time.Time
	// regulator is nil unless the gateway is saturated.
	regulator *regulator
}

type probe struct {
	start    time.Time
	arrivals int64
}

// New starts probing, until [Controller.Close].
func New(log *slog.Logger) *Controller {
	ctx, stop := context.WithCancel(context.Background())
	c := &Controller{log: log, now: time.Now, stop: stop}
	c.probing.Go(func() { wait.Every(ctx, probeEvery, c.probe) })
	return c
}

// Admit judges one request. Call it before any work on the request.
func (c *Controller) Admit() Verdict {
	arrivals := c.arrivals.Add(1)
	if c.level.Load() == 0 && arrivals%saturatedQueue != 0 {
		return Serve
	}
	// The longer the queue, the later the probe reports, so do not wait for it.
	if p, now := c.waiting.Load(), c.now(); p != nil && arrivals-p.arrivals >= saturatedQueue && now.Sub(p.start) >= maxWait {
		if c.adjust(now, now.Sub(p.start), arrivals-p.arrivals) {
			return Refuse // This request has waited as long, and refusing the backlog clears it soonest.
		}
	}
	switch level := math.Float64frombits(c.level.Load()); {
	case level > allShed && rand.Float64() > math.Exp(allShed-level):
		return Refuse
	case rand.Float64() < level:
		return Shed
	}
	return Serve
}

func (c *Controller) probe() {
	p := &probe{start: time.Now(), arrivals: c.arrivals.Load()}
	c.waiting.Store(p)
	runtime.Gosched()
	c.waiting.Store(nil)
	c.adjust(time.Now(), time.Since(p.start), c.arrivals.Load()-p.arrivals)
}

// adjust takes the finding that work has waited so long, behind so many new requests. It reports whether requests are being refused.
func (c *Controller) adjust(now time.Time, wait time.Duration, queued int64) (refusing bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.regulator == nil {
		if wait < saturatedWait || queued < saturatedQueue {
			c.queuedSince = time.Time{}
			return false
		}
		if c.queuedSince.IsZero() {
			c.queuedSince = now
		}
		if now.Sub(c.queuedSince) < saturatedFor {
			return false
		}
		c.log.Warn("gateway saturated; shedding non-core data, then requests", "wait", wait)
		c.regulator, c.queuedSince = newRegulator(now), time.Time{}
	}

	// A long wait behind few requests is not one that turning requests away would shorten.
	level := c.regulator.update(now, min(wait, wait*time.Duration(queued)/(saturatedQueue/4)))
	c.level.Store(math.Float64bits(level))
	if now.Sub(c.regulator.shedAt) > linger {
		c.log.Info("gateway no longer saturated")
		c.regulator = nil
	}
	return level > allShed
}

// Close stops probing.
func (c *Controller) Close() {
	c.stop()
	c.probing.Wait()
}
