package resilience

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// minLimit always leaves room for a call or two, which show when the service has recovered.
	minLimit = 2
	// limitLinger is how long a limit stays after the last call that it turned away.
	limitLinger = 10 * time.Second
)

var errShed = errors.New("the service is overloaded, so its non-core calls are shed")

// shedder keeps non-core calls from overloading a service whose capacity nobody has stated.
//
// A service shows overload in one of two ways, and there is a detector for each: it
// queues calls, or it loses them. Until one has seen that, there is no limit at all.
// Then non-core calls are sent only while the calls in flight, of both kinds, are
// fewer than the detector's limit. Core calls are never shed.
//
// failsafe-go's adaptive limiter does not fit: it always has a limit, which a burst
// on a healthy service runs into, and it moves that by a few calls a second.
type shedder struct {
	deadline time.Duration
	log      *slog.Logger
	// core and nonCore count the calls in flight.
	core, nonCore atomic.Int64
	// sent numbers the calls; answers and losses count how they ended.
	sent, answers, losses atomic.Int64
	// active is set while either detector has a limit.
	active atomic.Bool
	// proven is the calls in flight beyond which a surge begins.
	proven atomic.Int64

	mu    sync.Mutex
	queue queueDetector
	loss  lossDetector
	surge surge
	// onset is the number of the last call sent before shedding began.
	onset int64
}

// sendRecord holds the time at which a call was sent, and the shedder's counters at that time.
type sendRecord struct {
	at                      time.Time
	number, answers, losses int64
}

// sample is what is known when a call ends.
type sample struct {
	sendRecord
	now time.Time
	// latest is the number of the newest call.
	latest int64
	// inFlight includes this call.
	inFlight float64
}

// sentSince counts the calls sent after this one.
func (r sample) sentSince() int64 { return r.latest - r.number }

func newShedder(deadline time.Duration, log *slog.Logger) *shedder {
	s := &shedder{deadline: deadline, log: log, queue: newQueueDetector(deadline)}
	s.proven.Store(minProven)
	return s
}

// admits reports whether a non-core call may be sent, and still leave room for reserve more.
func (s *shedder) admits(now time.Time, reserve int) bool {
	if !s.active.Load() {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh(now)
	inFlight := s.inFlight() + float64(reserve)
	return s.queue.admits(inFlight, now) && s.loss.admits(inFlight, now)
}

func (s *shedder) acquire(core bool, now time.Time) sendRecord {
	s.counter(core).Add(1)
	return sendRecord{at: now, number: s.sent.Add(1), answers: s.answers.Load(), losses: s.losses.Load()}
}

func (s *shedder) release(core bool) { s.counter(core).Add(-1) }

// answered takes note of a success, and reports whether shedding begins with it.
// wasLost says that an earlier attempt of the same call was lost.
func (s *shedder) answered(t sendRecord, now time.Time, field string, wasLost bool) (began bool) {
	s.answers.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.sample(t, now)
	if wasLost {
		s.loss.confirmedAt = now
	}
	s.endSurge(r)
	s.queue.answered(r, field)
	s.loss.answered(r, s.losses.Load()-t.losses)
	was := s.active.Load()
	if !was && s.loss.isOn() && !s.queue.isOn() {
		s.queue.set(s.loss.limit, r) // Kept short, a service's queue never overflows again.
	}
	s.refresh(r.now)
	return !was && s.active.Load()
}

// loss is how a service failed to answer a call that it might have answered under less load.
type loss uint8

const (
	timedOut loss = iota
	// rejected is a status such as 503, which the call's own input may have caused.
	rejected
	// rejectedByLoad is one that the input did not cause.
	rejectedByLoad
)

// lost takes note of a loss. It reports whether non-core load explains it, in which case no breaker should open for it.
func (s *shedder) lost(t sendRecord, now time.Time, core bool, how loss) (explained bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.sample(t, now)
	// A timeout is only a slow call, unless the service fell behind while it lasted, and answered no later call.
	answers := s.answers.Load() - t.answers
	if fellBehind := 2*answers < r.sentSince() && s.queue.isInOrder(t); how != timedOut {
		s.losses.Add(1)
		s.loss.lost(r, r.inFlight, how == rejectedByLoad)
	} else if fellBehind && (s.loss.isOn() || !s.queue.isOn()) {
		s.losses.Add(1)
		s.loss.lost(r, float64(answers), true)
	}
	s.refresh(now)
	return s.active.Load() && t.number <= s.onset || core && s.nonCore.Load() > s.core.Load()
}

// limit returns the limit in force, or 0.
func (s *shedder) limit() int {
	if !s.active.Load() {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh(time.Now())
	if s.queue.isOn() && s.loss.isOn() {
		return int(min(s.queue.limit, s.loss.limit))
	}
	return int(max(s.queue.limit, s.loss.limit))
}

// refresh lifts limits that are no longer needed, and publishes the state.
func (s *shedder) refresh(now time.Time) {
	s.queue.expire(now)
	s.loss.expire(now)
	active := s.queue.isOn() || s.loss.isOn()
	if active == s.active.Load() {
		return
	}
	s.active.Store(active)
	if active {
		s.onset, s.surge = s.sent.Load(), surge{}
		s.proven.Store(minProven)
		s.log.Warn("service overloaded; shedding its non-core calls")
	} else {
		s.log.Info("no longer shedding")
	}
}

func (s *shedder) sample(t sendRecord, now time.Time) sample {
	return sample{sendRecord: t, now: now, latest: s.sent.Load(), inFlight: s.inFlight()}
}

func (s *shedder) inFlight() float64 { return float64(s.core.Load() + s.nonCore.Load()) }

func (s *shedder) counter(core bool) *atomic.Int64 {
	if core {
		return &s.core
	}
	return &s.nonCore
}

// limiter is the limit on calls in flight that a detector sets. The zero limiter is off, and admits everything.
type limiter struct {
	limit float64
	// setAt is when the limit was set, and since the number of the last call sent by
	// then. Only later calls can show what the limit does.
	setAt time.Time
	since int64
	// rejectedAt is when the limit last turned a call away.
	rejectedAt time.Time
}

func (l *limiter) isOn() bool { return l.limit > 0 }

func (l *limiter) set(limit float64, r sample) {
	if !l.isOn() {
		l.rejectedAt = r.now
	}
	l.limit, l.setAt, l.since = max(limit, minLimit), r.now, r.latest
}

// isBinding reports whether the limit has turned a call away since it was set.
func (l *limiter) isBinding() bool { return !l.rejectedAt.Before(l.setAt) }

func (l *limiter) admits(inFlight float64, now time.Time) bool {
	if !l.isOn() || inFlight+1 <= l.limit {
		return true
	}
	l.rejectedAt = now
	return false
}

func (l *limiter) expire(now time.Time) {
	if l.isOn() && now.Sub(l.rejectedAt) > limitLinger {
		l.limit = 0
	}
}
