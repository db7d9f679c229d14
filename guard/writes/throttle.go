package writes

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/mainstay/mainstay/resolvers"
)

const (
	// After an unclear failure nothing is sent for minHold, which doubles with each further one up to maxHold.
	minHold, maxHold = 2 * time.Second, 5 * time.Minute
	// A service that has taken no write for trustFor gets them stagger apart, so that
	// the first can fail before the others are out.
	trustFor, stagger = time.Second, 250 * time.Millisecond
)

// throttle paces this process's queued writes to one service. Each write that fails
// unclearly is one for an operator to settle, so few may be spent on finding out whether an outage is over.
type throttle struct {
	healthChecks singleflight.Group

	mu sync.Mutex
	// hold is the last pause, and 0 while the service is thought well. Writes go one at a time while it is set.
	hold time.Duration
	// holds counts the pauses. The result of a write that started before the last one says nothing new.
	holds int
	// notBefore is when the next write may start, and moved is closed when a result changes it.
	notBefore time.Time
	moved     chan struct{}
	lastTaken time.Time
	unhealthy bool
}

func (o *Operations) throttleOf(service string) *throttle {
	t, _ := o.throttles.LoadOrStore(service, &throttle{moved: make(chan struct{})})
	return t.(*throttle)
}

// sendResult is what one turn at the throttle showed of its service.
type sendResult uint8

const (
	// sendSkipped: the write was not sent, for a reason that has nothing to do with the service.
	sendSkipped sendResult = iota
	// sendHarmless: the service failed, but did not take the write, or can safely be sent it again.
	sendHarmless
	// sendAnswered: the service took the write, or refused it as a working service does.
	sendAnswered
	// sendUnclear: the write is now UNKNOWN.
	sendUnclear
	// sendUnhealthy: the health check failed, so nothing was sent.
	sendUnhealthy
)

// wait waits until a write may start, and returns nil if ctx ends first. Otherwise the
// caller must pass its result to done, which returns any pause that this begins.
func (t *throttle) wait(ctx context.Context) (done func(sendResult) time.Duration) {
	for ctx.Err() == nil {
		t.mu.Lock()
		left, moved, holds := time.Until(t.notBefore), t.moved, t.holds
		if left <= 0 {
			if t.hold > 0 {
				t.notBefore = time.Now().Add(maxHold) // until its result is in
			} else if time.Since(t.lastTaken) > trustFor {
				t.notBefore = time.Now().Add(stagger)
			}
			t.mu.Unlock()
			return func(result sendResult) time.Duration { return t.record(holds, result) }
		}
		t.mu.Unlock()
		select {
		case <-moved:
		case <-time.After(left):
		case <-ctx.Done():
		}
	}
	return nil
}

func (t *throttle) record(holds int, result sendResult) (begun time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if holds != t.holds || result == sendSkipped && t.hold == 0 {
		return 0
	}
	now, pause := time.Now(), stagger
	t.lastTaken = time.Time{}
	switch result {
	case sendAnswered:
		t.hold, t.lastTaken, pause = 0, now, 0
	case sendUnclear:
		t.hold, t.holds = min(max(2*t.hold, minHold), maxHold), t.holds+1
		pause, begun = t.hold, t.hold
	case sendUnhealthy: // the health check has seen the outage, and will see it end
		if t.hold, pause = 0, time.Second; !t.unhealthy {
			begun = pause
		}
	}
	t.unhealthy, t.notBefore = result == sendUnhealthy, now.Add(pause)
	close(t.moved)
	t.moved = make(chan struct{})
	return begun
}

// checkHealth asks the service's `health`, if it has one. Workers that ask at the same time share one request.
func (t *throttle) checkHealth(ctx context.Context, call *resolvers.Call) error {
	checker, ok := call.Resolver.(resolvers.HealthChecker)
	if !ok {
		return nil
	}
	_, err, _ := t.healthChecks.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(ctx, call.Timeout)
		defer cancel()
		if err := checker.CheckHealth(ctx); err != nil {
			return nil, err
		}
		return nil, nil
	})
	return err
}

// sendResultOf says what the answer to a queued write shows of its service.
func (w *write) sendResultOf(got answer) sendResult {
	switch failure := got.failure(); {
	case failure == nil || failure.Delivery == resolvers.Accepted || failure.Delivery == resolvers.Refused && !failure.IsOutage():
		return sendAnswered
	case failure.NotTaken() || w.deduplicates:
		return sendHarmless
	}
	return sendUnclear
}
