// Package admission notices that the gateway itself is saturated, and decides which requests it can afford.
package admission

import (
	"context"
	"log/slog"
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
	// The gateway is saturated once, for saturatedFor on end, work has waited
	// saturatedWait for a processor behind at least saturatedQueue new requests.
	saturatedWait  = 200 * time.Millisecond
	saturatedQueue = 200
	saturatedFor   = time.Second
	// From then on the pressure rises while the wait is above targetWait, and falls
	// while it is below, until it has been at zero for saturationLinger.
	targetWait       = 50 * time.Millisecond
	saturationLinger = 10 * time.Second

	// Pressure up to allShed is the share of requests that lose their non-core data.
	// What is beyond it is the share that is refused. Pressure passes allShed, up or
	// down, only after a push of saturatedFor: a verdict shows in the wait late, and
	// swings around that point would refuse requests that shedding could serve.
	allShed     = 100
	maxPressure = 195
)

// Controller senses that the gateway itself is saturated.
//
// A probe goes to the back of the runtime's queue, and counts the time and the new
// requests that pass before its turn comes. Requests that wait for a slow service
// are not in that queue, and a few busy clients, or a busy machine, put few new requests in it.
type Controller struct {
	pressure atomic.Int32
	arrivals atomic.Int64

	log     *slog.Logger
	stop    context.CancelFunc
	probing sync.WaitGroup
	// waiting is the probe while it is in the queue.
	waiting atomic.Pointer[probe]

	mu sync.Mutex
	// pressedAt is zero unless the gateway is saturated.
	queuedSince, pressedAt time.Time
	// probedAt is the time of the last reading, and queuedAt that of the last above targetWait.
	probedAt, queuedAt time.Time
	// push is how far the pressure has come through allShed, from 0 below to saturatedFor above.
	push time.Duration
}

type probe struct {
	start    time.Time
	arrivals int64
}

// New starts probing, until [Controller.Close].
func New(log *slog.Logger) *Controller {
	ctx, stop := context.WithCancel(context.Background())
	a := &Controller{log: log, stop: stop}
	a.probing.Go(func() { wait.Every(ctx, probeEvery, a.probe) })
	return a
}

// Admit judges one request. Call it before any work on the request.
func (a *Controller) Admit() Verdict {
	if arrivals := a.arrivals.Add(1); arrivals%saturatedQueue == 0 {
		// The longer the queue, the later the probe reports, so do not wait for it.
		if p := a.waiting.Load(); p != nil && arrivals-p.arrivals >= saturatedQueue && time.Since(p.start) >= saturatedWait {
			a.adjust(p.start, time.Since(p.start), arrivals-p.arrivals)
		}
	}
	pressure := a.pressure.Load()
	if pressure == 0 {
		return Serve
	}
	switch lot := rand.Int32N(allShed); {
	case lot < pressure-allShed:
		return Refuse
	case lot < pressure:
		return Shed
	}
	return Serve
}

func (a *Controller) probe() {
	p := &probe{start: time.Now(), arrivals: a.arrivals.Load()}
	a.waiting.Store(p)
	runtime.Gosched()
	a.waiting.Store(nil)
	a.adjust(p.start, time.Since(p.start), a.arrivals.Load()-p.arrivals)
}

func (a *Controller) adjust(start time.Time, wait time.Duration, queued int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := start.Add(wait)
	if a.pressedAt.IsZero() {
		if wait < saturatedWait || queued < saturatedQueue {
			a.queuedSince = time.Time{}
			return
		}
		if a.queuedSince.IsZero() {
			a.queuedSince = now
		}
		if now.Sub(a.queuedSince) < saturatedFor {
			return
		}
		a.log.Warn("gateway saturated; shedding non-core data, then requests", "wait", wait)
		a.pressedAt, a.queuedSince = now, time.Time{}
	}

	pressure := a.nextPressure(now, wait, queued)
	a.pressure.Store(pressure)
	if pressure > 0 {
		a.pressedAt = now
	} else if now.Sub(a.pressedAt) > saturationLinger {
		a.log.Info("gateway no longer saturated")
		a.pressedAt = time.Time{}
	}
}

// nextPressure rises with the wait. It falls slowly at first, to stay near what
// the gateway can bear, and faster the longer that nothing has queued.
func (a *Controller) nextPressure(now time.Time, wait time.Duration, queued int64) int32 {
	was, push := a.pressure.Load(), now.Sub(a.probedAt)
	a.probedAt = now
	next := was
	if wait > targetWait && queued >= saturatedQueue/4 {
		next += int32(min(4*wait/targetWait, allShed/2))
		a.queuedAt = now
	} else {
		next -= 1 + int32(min(2*now.Sub(a.queuedAt)/time.Second, allShed))
		push = -push
	}
	switch {
	case was == allShed:
		if a.push += push; a.push >= 0 && a.push <= saturatedFor {
			return allShed
		}
	case was < allShed && next >= allShed:
		a.push = 0
		return allShed
	case was > allShed && next <= allShed:
		a.push = saturatedFor / 2 // so that one burst does not bring the refusals back
		return allShed
	}
	return max(0, min(next, maxPressure))
}

// Close stops probing.
func (a *Controller) Close() {
	a.stop()
	a.probing.Wait()
}
