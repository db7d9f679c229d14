package resilience

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"

	"github.com/mainstay/mainstay/internal/config"
)

// breakerWindow is the time over which a breaker counts failures.
const breakerWindow = 10 * time.Second

// health is what one attempt has shown about a service.
type health uint8

const (
	healthy health = iota
	failing
	unknown
)

// generation counts a breaker's changes of state. An outcome counts only in the generation in
// which its call began, so a slow call from before an outage is not taken for the trial.
type generation uint64

// breaker stops calls to a failing service, and lets one through now and then as a trial.
type breaker struct {
	mu         sync.Mutex
	circuit    circuitbreaker.CircuitBreaker[any]
	generation generation
	// tripped is set from the opening until the closing. It spares healthy calls the locks.
	tripped atomic.Bool
}

func newBreaker(settings config.Breaker, log *slog.Logger) *breaker {
	b := &breaker{}
	b.circuit = circuitbreaker.NewBuilder[any]().
		WithFailureRateThreshold(settings.FailureRate, uint(settings.MinCalls), breakerWindow).
		WithDelay(settings.OpenFor).
		WithSuccessThreshold(1).
		OnStateChanged(func(change circuitbreaker.StateChangedEvent) {
			b.generation++ // Every change happens under mu.
			b.tripped.Store(change.NewState != circuitbreaker.ClosedState)
			if change.OldState == circuitbreaker.ClosedState {
				log.Warn("breaker opened", "calls", change.Metrics().Executions(), "failures", change.Metrics().Failures())
			} else if change.NewState == circuitbreaker.ClosedState {
				log.Info("breaker closed")
			}
		}).
		Build()
	return b
}

// isOpen reports whether a call would surely be refused, without taking the trial's permit.
func (b *breaker) isOpen() bool { return b.tripped.Load() && b.circuit.RemainingDelay() > 0 }

// acquire asks for a permit, which must be given back through release.
func (b *breaker) acquire() (generation, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ok := !b.tripped.Load() || b.circuit.TryAcquirePermit()
	return b.generation, ok
}

func (b *breaker) release(began generation, h health) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case began != b.generation:
	case h == healthy:
		b.circuit.RecordSuccess()
	case h == failing, b.tripped.Load(): // A trial that shows nothing must still end.
		b.circuit.RecordFailure()
	}
}

func (b *breaker) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.circuit.Close()
}

func (b *breaker) state() string { return b.circuit.State().String() }
