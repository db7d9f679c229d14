package telemetry

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// outcome is how a call or a request ended, as an index into outcomeNames. The
// set is closed, so that no service or client can add to the metrics' labels.
type outcome uint8

const (
	ok outcome = iota
	// shared is a call that the cache, or another request's call, answered.
	shared
	// late is a call that succeeded, but so slowly that the response was sent without it.
	late
	// degraded is a request that went without some data because of an outage.
	degraded
	// abandoned is a request whose client went before it had ended, or a call that succeeded when it was no longer wanted.
	abandoned
	// other stands for every code that is not the gateway's own.
	other
)

var outcomeNames = [...]resolvers.Code{
	ok: "OK", shared: "SHARED", late: "LATE", degraded: "DEGRADED", abandoned: "ABANDONED", other: "OTHER",
	resolvers.Timeout, resolvers.Deadline, resolvers.Unavailable, resolvers.UpstreamError,
	resolvers.BadUpstreamData, resolvers.CircuitOpen, resolvers.Overloaded, resolvers.SwitchedOff,
	resolvers.Unauthenticated, resolvers.Forbidden, resolvers.NotFound, resolvers.Conflict, resolvers.BadUserInput,
	resolvers.IdempotencyKeyRequired, resolvers.IdempotencyKeyReused, resolvers.InProgress,
	resolvers.OutcomeUnknown, resolvers.LimitExceeded, resolvers.Internal,
}

const outcomes = len(outcomeNames)

func outcomeOf(code resolvers.Code) outcome {
	for o := other + 1; int(o) < outcomes; o++ {
		if outcomeNames[o] == code {
			return o
		}
	}
	return other
}

func (o outcome) String() string { return string(outcomeNames[o]) }

// isServerFault reports whether the outcome is the fault of a service or of the gateway, and not of the client.
func (o outcome) isServerFault() bool {
	code := outcomeNames[o]
	return o == late || o == degraded || code.IsOutage() || code == resolvers.Internal || code == resolvers.OutcomeUnknown
}

const ms = time.Millisecond

// bounds are the upper ends of the latency buckets. One more bucket holds the rest.
var bounds = [...]time.Duration{
	1 * ms, 2 * ms, 5 * ms, 10 * ms, 20 * ms, 35 * ms, 50 * ms, 75 * ms, 100 * ms, 150 * ms, 200 * ms,
	300 * ms, 500 * ms, 750 * ms, 1000 * ms, 1500 * ms, 2000 * ms, 3000 * ms, 5000 * ms, 10000 * ms,
}

const buckets = len(bounds) + 1

// series counts calls or requests of one kind, without locks or allocation.
type series struct {
	outcomes [outcomes]atomic.Uint64
	buckets  [buckets]atomic.Uint64
	micros   atomic.Int64
}

func (s *series) count(o outcome) { s.outcomes[o].Add(1) }

func (s *series) time(latency time.Duration) {
	bucket, _ := slices.BinarySearch(bounds[:], latency)
	s.buckets[bucket].Add(1)
	s.micros.Add(latency.Microseconds())
}

func (s *series) read() (t tally) {
	for i := range s.outcomes {
		t.outcomes[i] = s.outcomes[i].Load()
	}
	for i := range s.buckets {
		t.buckets[i] = s.buckets[i].Load()
	}
	return t
}

// tally is a series' counts at one moment, or their change between two.
type tally struct {
	outcomes [outcomes]uint64
	buckets  [buckets]uint64
}

func (t tally) plus(u tally) tally  { return t.combine(u, func(a, b uint64) uint64 { return a + b }) }
func (t tally) minus(u tally) tally { return t.combine(u, func(a, b uint64) uint64 { return a - b }) }

func (t tally) combine(u tally, op func(a, b uint64) uint64) tally {
	for i := range t.outcomes {
		t.outcomes[i] = op(t.outcomes[i], u.outcomes[i])
	}
	for i := range t.buckets {
		t.buckets[i] = op(t.buckets[i], u.buckets[i])
	}
	return t
}

func (t tally) totals() (all, faults uint64) {
	for o, n := range t.outcomes {
		all += n
		if outcome(o).isServerFault() {
			faults += n
		}
	}
	return all, faults
}

// quantile estimates a latency as Prometheus does, by a straight line across its bucket. It is 0 when nothing was timed.
func (t tally) quantile(q float64) time.Duration {
	var timed uint64
	for _, n := range t.buckets {
		timed += n
	}
	if timed == 0 {
		return 0
	}
	rank := q * float64(timed)
	var lower time.Duration
	for i, upper := range bounds {
		n := float64(t.buckets[i])
		if rank <= n {
			return lower + time.Duration(float64(upper-lower)*rank/n)
		}
		rank, lower = rank-n, upper
	}
	return lower
}
