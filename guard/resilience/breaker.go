package resilience

import (
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go/circuitbreaker"

	"github.com/mainstay/mainstay/internal/config"
)

const (
	// breakerWindow is the time over which a breaker measures the failure rate.
	breakerWindow = 10 * time.Second
	// minPause is the shortest time between two answers that counts as a pause.
	minPause = 100 * time.Millisecond
	// minRequests is from how many client requests unconfirmed failures must come, at the default minCalls.
	minRequests = 5
	// earlyTrialOdds is the chance, as one in so many, that a call becomes a trial before openFor is over, when
	// many inputs have failed. Otherwise a client that keeps sending bad input could take every trial, and hold the breaker open.
	earlyTrialOdds = 20
)

// breaker stops calls to a failing service or field. Its [breakers] guards it with a lock.
//
// Bad input can make a healthy service fail, and one client can send any amount of it. So a
// breaker opens only when confirmed failures reach the failure rate, or when failures of any
// kind go on while nobody gets an answer. It then stops only calls that resemble those that failed.
type breaker struct {
	settings config.Breaker
	// circuit holds the state and the time for which it is open, and measures the rate of confirmed failures.
	circuit circuitbreaker.CircuitBreaker[any]
	// openedAt is zero while the breaker is closed.
	openedAt time.Time
	// trial is the request whose calls are let through to test the service, or nil.
	trial *trial

	// streak is the failures since the last answer, and confirmed the recent confirmed ones.
	streak, confirmed failures
	// streakIsOutage is set while the streak is reason enough to stop calls.
	streakIsOutage bool
	// answeredAt is the time of the last answer, give or take minPause, and usualPause the average time between two.
	answeredAt time.Time
	usualPause time.Duration
}

// trial belongs to a whole request, so that the first page after an outage has all its data.
type trial struct {
	requestID uint64
	calls     int
}

// newBreaker returns a closed breaker, which counts itself in open whenever it is not.
func newBreaker(settings config.Breaker, open *atomic.Int32, log *slog.Logger) *breaker {
	b := &breaker{settings: settings}
	b.circuit = circuitbreaker.NewBuilder[any]().
		WithFailureRateThreshold(settings.FailureRate, uint(settings.MinCalls), breakerWindow).
		WithDelay(settings.OpenFor).
		OnStateChanged(func(change circuitbreaker.StateChangedEvent) {
			if change.OldState == circuitbreaker.ClosedState {
				b.openedAt = time.Now()
				open.Add(1)
				log.Warn("breaker opened", "failures", max(b.streak.count, b.confirmed.count))
			} else if change.NewState == circuitbreaker.ClosedState {
				b.openedAt, b.trial, b.confirmed = time.Time{}, nil, failures{}
				open.Add(-1)
				log.Info("breaker closed")
			}
		}).
		Build()
	return b
}

func (b *breaker) isClosed() bool { return b.openedAt.IsZero() }

// stops reports whether a call may be sent only as a trial.
func (b *breaker) stops(f fingerprint, answeredBefore bool) bool {
	return !b.isClosed() && (b.confirmed.resemble(f) || b.streakIsOutage && !answeredBefore && b.streak.resemble(f))
}

// joinTrial returns the trial as part of which a stopped call may be sent, or nil.
func (b *breaker) joinTrial(f fingerprint, requestID uint64, isWrite bool) *trial {
	switch {
	case b.trial != nil && b.trial.requestID == requestID:
	case b.circuit.RemainingDelay() == 0 && (b.trial == nil || b.circuit.IsOpen()):
		b.circuit.HalfOpen()
		b.trial = &trial{requestID: requestID}
	case b.trial != nil, !b.streak.inputsVary() && !b.confirmed.inputsVary(), rand.N(earlyTrialOdds) > 0:
		return nil
	case isWrite && b.confirmed.resemble(f):
		return nil // It would very likely end with an unknown outcome.
	default:
		b.trial = &trial{requestID: requestID}
	}
	b.trial.calls++
	return b.trial
}

// leaveTrial ends one call of a trial. When the last one fails, the breaker stays open for another openFor.
func (b *breaker) leaveTrial(t *trial, failed bool) {
	if t.calls--; t != b.trial || t.calls > 0 {
		return
	}
	if b.trial = nil; failed {
		b.circuit.Open()
	}
}

// recordAnswer takes note that the service answered a call that was admitted at the given time.
func (b *breaker) recordAnswer(admitted, now time.Time) {
	if b.streak.count > 0 {
		b.streak, b.streakIsOutage = failures{}, false
	}
	switch pause := now.Sub(b.answeredAt); {
	case b.usualPause == 0:
		b.answeredAt, b.usualPause = now, minPause
	case pause >= minPause:
		// One long pause, such as a night or an outage, must not move the average far.
		b.answeredAt, b.usualPause = now, b.usualPause+(min(pause, 2*b.silence())-b.usualPause)/8
	}
	if b.isClosed() {
		b.circuit.RecordSuccess()
	} else if admitted.After(b.openedAt) { // A slow call from before the outage shows nothing about it.
		b.circuit.Close()
	}
}

// recordFailure takes note of a failure. isAlive says that the service has answered some call, to any of its fields.
func (b *breaker) recordFailure(f failure, isAlive bool) {
	limit := min(maxDistinct, b.settings.MinCalls-1)
	b.streak.add(f, limit)
	if b.answeredAt.IsZero() && isAlive {
		b.answeredAt = f.at
	}
	if f.confirmed {
		if b.isClosed() && f.at.Sub(b.confirmed.since) > breakerWindow {
			b.confirmed = failures{}
		}
		if b.confirmed.add(f, limit); b.isClosed() {
			b.circuit.RecordFailure()
		}
	}
	if b.streakIsOutage = b.isOutage(f.at); b.streakIsOutage && b.isClosed() {
		b.circuit.Open()
	}
}

// isOutage reports whether the streak is too long to be one client's bad input among good calls.
func (b *breaker) isOutage(now time.Time) bool {
	s, calls := &b.streak, b.settings.MinCalls
	isSlowStreak := float64(s.count) >= b.settings.FailureRate*float64(calls) && now.Sub(s.since) >= b.minSilence()/2
	if s.count < calls && !isSlowStreak || len(s.requests.values) < min(minRequests, calls/4) {
		return false
	}
	// A few inputs that fail over and over, where nothing has ever been answered, can be stopped at once.
	return now.Sub(b.answeredAt) >= b.silence() || b.usualPause == 0 && !s.inputsVary()
}

// minSilence is the time in which a total outage brings steady traffic to the failure rate.
func (b *breaker) minSilence() time.Duration {
	return time.Duration(b.settings.FailureRate * float64(breakerWindow))
}

// silence returns for how long there must have been no answer. With little traffic, it is longer than chance would make a pause.
func (b *breaker) silence() time.Duration {
	return max(b.minSilence(), time.Duration(b.settings.FailureRate*float64(b.settings.MinCalls)*float64(b.usualPause)))
}
