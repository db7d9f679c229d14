package resilience

import (
	"math"
	"time"
)

const (
	// trendSamples is how many in-order answers show a trend, and steerSamples how many show what a limit has done.
	trendSamples = 6
	steerSamples = 4
	// Calls that are sent this close together may arrive in any order, so they all count as in order.
	burstCalls = 32
	burstTime  = 10 * time.Millisecond
	// minBacklog is the fewest calls that can be called a queue.
	minBacklog = 32
	// usualMemory is how slowly a field's usual latency follows a rise.
	usualMemory = 30 * time.Second
	// futileAfter is how long shedding may leave the delay unchanged before it is given up.
	futileAfter = 3 * time.Second
)

// queueDetector notices a service that queues calls, and then holds its queue short.
//
// It samples only in-order answers: those that come before the answer to any later call.
// Without a queue these are the quickest calls, however much latency varies. In a queue no
// call overtakes another, so their delay beyond the field's usual latency is time spent queueing.
type queueDetector struct {
	limiter
	// target is the delay that is tolerated under a limit, and horizon the delay
	// that must be in sight before there is one. Like all times here, they are in seconds.
	target, horizon float64
	usual           map[string]*usualLatency

	newest sendRecord // of the newest call answered
	span   span
	// level is the delay after its last marked change, and rises counts the rises in a row.
	level float64
	rises int
	// stuck is the first of a run of cuts that have not moved the delay.
	stuck struct {
		at    time.Time
		delay float64
		cuts  int
	}
}

type usualLatency struct {
	seconds float64
	at      time.Time
}

// span is a run of in-order answers.
type span struct {
	from     sample
	samples  int
	answers  float64
	minDelay float64
}

func newQueueDetector(deadline time.Duration) queueDetector {
	deadline = max(deadline, 500*time.Millisecond) // Shorter delays are lost in noise.
	return queueDetector{
		target:  deadline.Seconds() / 15,
		horizon: deadline.Seconds() / 2,
		usual:   map[string]*usualLatency{},
	}
}

func (q *queueDetector) answered(r sample, field string) {
	q.span.answers++
	latency := r.now.Sub(r.at).Seconds()
	switch {
	case r.number > q.newest.number:
		q.newest = r.sendRecord
	case q.isInOrder(r.sendRecord):
		r.sendRecord = q.newest
	default:
		return
	}
	usual := q.learn(field, latency, r.now)
	delay := latency - usual

	if q.span.from.number == 0 {
		q.begin(r)
		return
	}
	if q.isOn() && r.number <= q.since {
		return
	}
	q.span.samples++
	q.span.minDelay = min(q.span.minDelay, delay)
	elapsed := r.now.Sub(q.span.from.now).Seconds()
	switch {
	case q.isOn() && q.span.samples >= steerSamples && elapsed >= q.target:
		q.steer(r, q.span.minDelay, q.span.answers/elapsed)
	case !q.isOn() && q.span.samples >= trendSamples && elapsed >= q.target/2:
		q.watch(r, usual, delay, elapsed)
	default:
		return
	}
	q.begin(r)
}

// isInOrder reports whether no call that was sent after t has been answered.
func (q *queueDetector) isInOrder(t sendRecord) bool {
	return q.newest.number-t.number < burstCalls && q.newest.at.Sub(t.at) < burstTime
}

func (q *queueDetector) begin(r sample) { q.span = span{from: r, minDelay: math.Inf(1)} }

// learn returns a field's usual latency, which falls quickly, and rises slowly and only without a limit.
func (q *queueDetector) learn(field string, latency float64, now time.Time) float64 {
	u := q.usual[field]
	switch {
	case u == nil:
		u = &usualLatency{seconds: latency}
		q.usual[field] = u
	case latency < u.seconds:
		u.seconds += (latency - u.seconds) / 4
	case !q.isOn():
		u.seconds += (latency - u.seconds) * min(1, float64(now.Sub(u.at))/float64(usualMemory))
	}
	u.at = now
	return u.seconds
}

// watch sets a limit once the delay keeps rising, and a call sent now would wait
// beyond the horizon. A service that has merely become slower shows one rise.
func (q *queueDetector) watch(r sample, usual, delay, elapsed float64) {
	switch step := q.target / 4; {
	case delay < q.target/2 || delay < q.level-step:
		q.level, q.rises = delay, 0
	case delay > q.level+step:
		q.level = delay
		q.rises++
	}
	if q.rises < 2 || delay < q.target || r.sentSince() < minBacklog {
		return
	}
	// The service works through the calls at some rate, counted both in calls and in
	// their times of sending. A burst alone misleads the first count, not the second.
	rate := max(float64(r.number-q.span.from.number), q.span.answers) / elapsed
	pace := max(r.at.Sub(q.span.from.at).Seconds(), 0) / elapsed
	if expected := min(float64(r.sentSince())/rate, (usual+delay)/pace); expected-usual > q.horizon {
		q.set(rate*(usual+q.target*3/4), r)
		q.rises, q.stuck.cuts = 0, 0
	}
}

// steer moves the limit by the calls that the service answers in the time by which the delay is off.
func (q *queueDetector) steer(r sample, delay, throughput float64) {
	room := throughput * (q.target*3/4 - delay)
	switch {
	case delay > q.target && q.isFutile(r.now, delay):
		q.limit = 0
		clear(q.usual)
	case delay > q.target:
		q.set(max(q.limit+room, q.limit/2), r)
	case q.isBinding():
		q.stuck.cuts = 0
		q.set(q.limit+max(room, q.limit/20, 1), r)
	}
}

// isFutile reports whether cuts have long left the delay where it was: the service has
// become slower for reasons of its own, and non-core calls may as well come back.
func (q *queueDetector) isFutile(now time.Time, delay float64) bool {
	if q.stuck.cuts == 0 || math.Abs(delay-q.stuck.delay) > q.target {
		q.stuck.at, q.stuck.delay, q.stuck.cuts = now, delay, 0
	}
	q.stuck.cuts++
	return q.stuck.cuts > 3 && now.Sub(q.stuck.at) > futileAfter
}
