package resilience

import (
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

// rememberPerPause is how many answered requests of one field are remembered in each minPause. More would only cost time.
const rememberPerPause = 16

// breakers holds a service's breakers for its core calls, or for its non-core ones: one for the
// service, which notices an outage sooner, and one for each field, which may fail while the others work.
type breakers struct {
	settings config.Breaker
	log      *slog.Logger
	// answered holds, for each request that was answered, how many of its failures still count as confirmed.
	answered *answeredRequests
	// failuresByAddress limits how many of one client address's failures count as confirmed.
	failuresByAddress clientCounts
	// isAlive is set once the service has answered a call, core or not.
	isAlive *atomic.Bool
	// open counts the breakers that are not closed. It spares healthy calls a lock.
	open atomic.Int32

	mu      sync.Mutex
	service *breaker
	fields  map[string]*fieldBreaker
}

type fieldBreaker struct {
	*breaker
	// remembered counts the requests that were remembered since answeredAt last moved.
	remembered int
}

// permit lets one call be sent. It must be given back, to one of the record methods or to release.
type permit struct {
	admitted time.Time
	// trial is set for a call that tests the open breaker tested.
	tested *breaker
	trial  *trial
}

func newBreakers(settings config.Breaker, answered *answeredRequests, isAlive *atomic.Bool, log *slog.Logger) *breakers {
	bs := &breakers{settings: settings, log: log, answered: answered, isAlive: isAlive, fields: map[string]*fieldBreaker{}}
	bs.failuresByAddress.period = breakerWindow
	bs.service = newBreaker(settings, &bs.open, log)
	return bs
}

func (bs *breakers) field(call *resolvers.Call) *fieldBreaker {
	name := call.Field.Coordinate
	b := bs.fields[name]
	if b == nil {
		b = &fieldBreaker{breaker: newBreaker(bs.settings, &bs.open, bs.log.With("field", name))}
		bs.fields[name] = b
	}
	return b
}

func (bs *breakers) acquire(call *resolvers.Call, now time.Time) (p permit, ok bool) {
	if p.admitted = now; bs.open.Load() == 0 {
		return p, true
	}
	f := fingerprintOf(call)
	answeredBefore := bs.answered.get(f.request()) > 0
	bs.mu.Lock()
	defer bs.mu.Unlock()
	for _, b := range [...]*breaker{bs.service, bs.field(call).breaker} {
		if b.stops(f, answeredBefore) {
			p.tested, p.trial = b, b.joinTrial(f, requestIDOf(call), call.Field.IsWrite())
			return p, p.trial != nil
		}
	}
	return p, true
}

// isClosedFor reports whether both of a call's breakers are closed.
func (bs *breakers) isClosedFor(call *resolvers.Call) bool {
	if bs.open.Load() == 0 {
		return true
	}
	bs.mu.Lock()
	defer bs.mu.Unlock()
	return bs.service.isClosed() && bs.field(call).isClosed()
}

// release gives back the permit of a call that showed nothing about the service.
func (bs *breakers) release(p permit) {
	if p.trial != nil {
		bs.mu.Lock()
		defer bs.mu.Unlock()
		p.tested.leaveTrial(p.trial, false)
	}
}

// recordAnswer takes note of a call that the service answered, if only with a refusal.
func (bs *breakers) recordAnswer(call *resolvers.Call, p permit, now time.Time) {
	if !bs.isAlive.Load() {
		bs.isAlive.Store(true)
	}
	bs.mu.Lock()
	field, wasClosed := bs.field(call), bs.service.isClosed()
	if now.Sub(field.answeredAt) >= minPause {
		field.remembered = 0
	}
	field.remembered++
	// A write may well fail because the same one succeeded before.
	remember := field.remembered <= rememberPerPause && !call.Field.IsWrite()
	field.recordAnswer(p.admitted, now)
	if bs.service.recordAnswer(p.admitted, now); !wasClosed && bs.service.isClosed() {
		bs.closeAll() // A field that still fails has kept its streak, and opens again at its next failure.
	}
	bs.mu.Unlock()
	bs.release(p)
	if remember {
		bs.answered.set(fingerprintOf(call).request(), bs.settings.MinCalls)
	}
}

// recordFailure takes note of a call that met an outage.
func (bs *breakers) recordFailure(call *resolvers.Call, p permit, err *resolvers.Error, now time.Time) {
	f := failure{fingerprint: fingerprintOf(call), requestID: requestIDOf(call), at: now}
	isUnreachable := err.Code == resolvers.Unavailable && err.Delivery == resolvers.Unsent
	f.confirmed = isUnreachable || bs.takeAnswer(f.fingerprint) || bs.isAmongFirst(call.Input.Caller.Address, now)
	bs.mu.Lock()
	defer bs.mu.Unlock()
	bs.service.recordFailure(f, bs.isAlive.Load())
	bs.field(call).recordFailure(f, bs.isAlive.Load())
	if p.trial != nil {
		p.tested.leaveTrial(p.trial, true)
	}
}

// wasAnswered reports whether the service has answered the same request before.
func (bs *breakers) wasAnswered(call *resolvers.Call) bool {
	return bs.answered.get(fingerprintOf(call).request()) > 0
}

// takeAnswer is wasAnswered for a failure. One answer confirms only minCalls failures, since the data behind it may have changed.
func (bs *breakers) takeAnswer(f fingerprint) bool {
	left := bs.answered.get(f.request())
	if left > 0 {
		bs.answered.set(f.request(), left-1)
	}
	return left > 0
}

// isAmongFirst counts a failure against a client address, and reports whether that address
// has had too few to open a breaker alone. Failures of many addresses are the service's doing.
func (bs *breakers) isAmongFirst(address string, now time.Time) bool {
	count := bs.failuresByAddress.add(hash(address), now)
	// A breaker's window overlaps two periods.
	return float64(2*count) < bs.settings.FailureRate*float64(bs.settings.MinCalls)
}

func (bs *breakers) closeAll() {
	bs.service.circuit.Close()
	for _, b := range bs.fields {
		b.circuit.Close()
	}
}

func (bs *breakers) reset() {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	bs.closeAll()
}

// state returns that of the service's breaker or, while that is closed, of a field's that is not.
func (bs *breakers) state() string {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	shown := bs.service
	for _, b := range bs.fields {
		if shown.isClosed() {
			shown = b.breaker
		}
	}
	return shown.circuit.State().String()
}

// requestIDOf identifies the client's request, which may hold many operations. A call without one stands alone.
func requestIDOf(call *resolvers.Call) uint64 {
	if id := call.Input.Caller.RequestID; id != "" {
		return hash(id)
	}
	return rand.Uint64()
}
