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
	// valveLinger is how long a limit outlasts the last call that it turned away.
	valveLinger = 10 * time.Second
)

var errShed = errors.New("the service is overloaded, so its non-core calls are shed")

// shedder keeps non-core calls from overloading a service whose capacity nobody has stated.
//
// A service shows overload in one of two ways, and there is a gauge for each: it
// queues calls, or it loses them. Until one has seen that, there is no limit at all.
// Then non-core calls are sent only while the calls in flight, of both kinds, are
// fewer than the gauge's limit. Core calls are never shed.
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
	// active is set while either gauge has a limit.
	active atomic.Bool

	mu    sync.Mutex
	queue queueGauge
	loss  lossGauge
	// onset is the number of the last call sent before shedding began.
	onset int64
}

// ticket records where a call stood among the others when it was sent.
type ticket struct {
	sent                    time.Time
	number, answers, losses int64
}

// reading is what is known when a call ends.
type reading struct {
	ticket
	now time.Time
	// latest is the number of the newest call.
	latest int64
	// inFlight includes this call.
	inFlight float64
}

// behind counts the calls sent after this one.
func (r reading) behind() int64 { return r.latest - r.number }

func newShedder(deadline time.Duration, log *slog.Logger) *shedder {
	return &shedder{deadline: deadline, log: log, queue: newQueueGauge(deadline)}
}

// admits reports whether a non-core call may be sent.
func (s *shedder) admits(now time.Time) bool {
	if !s.active.Load() {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.review(now)
	inFlight := s.inFlight()
	return s.queue.admits(inFlight, now) && s.loss.admits(inFlight, now)
}

func (s *shedder) enter(core bool, now time.Time) ticket {
	s.counter(core).Add(1)
	return ticket{sent: now, number: s.sent.Add(1), answers: s.answers.Load(), losses: s.losses.Load()}
}

func (s *shedder) leave(core bool) { s.counter(core).Add(-1) }

// answered takes note of a success, and reports whether shedding begins with it.
func (s *shedder) answered(t ticket, field string) (began bool) {
	s.answers.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.read(t)
	s.queue.answered(r, field)
	s.loss.answered(r, s.losses.Load()-t.losses)
	was := s.active.Load()
	if !was && s.loss.isOn() && !s.queue.isOn() {
		s.queue.set(s.loss.limit, r) // Kept short, a service's queue never overflows again.
	}
	s.review(r.now)
	return !was && s.active.Load()
}

// lost takes note of a call that timed out or was turned away as one too many. It
// reports whether non-core load explains that, in which case no breaker should open for it.
func (s *shedder) lost(t ticket, core, isTimeout bool) (explained bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.read(t)
	// A timeout is only a slow call, unless the service fell behind while it lasted.
	answers := s.answers.Load() - t.answers
	if fellBehind := 2*answers < r.behind(); !isTimeout {
		s.losses.Add(1)
		s.loss.lost(r, r.inFlight)
	} else if fellBehind && (s.loss.isOn() || !s.queue.isOn()) {
		s.losses.Add(1)
		s.loss.lost(r, float64(answers))
	}
	s.review(r.now)
	return s.active.Load() && t.number <= s.onset || core && s.nonCore.Load() > s.core.Load()
}

// limit returns the limit in force, or 0.
func (s *shedder) limit() int {
	if !s.active.Load() {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.review(time.Now())
	if s.queue.isOn() && s.loss.isOn() {
		return int(min(s.queue.limit, s.loss.limit))
	}
	return int(max(s.queue.limit, s.loss.limit))
}

// review lifts limits that are no longer needed, and publishes the state.
func (s *shedder) review(now time.Time) {
	s.queue.lapse(now)
	s.loss.lapse(now)
	active := s.queue.isOn() || s.loss.isOn()
	if active == s.active.Load() {
		return
	}
	s.active.Store(active)
	if active {
		s.onset = s.sent.Load()
		s.log.Warn("service overloaded; shedding its non-core calls")
	} else {
		s.log.Info("no longer shedding")
	}
}

func (s *shedder) read(t ticket) reading {
	return reading{ticket: t, now: t.sent.Add(time.Since(t.sent)), latest: s.sent.Load(), inFlight: s.inFlight()}
}

func (s *shedder) inFlight() float64 { return float64(s.core.Load() + s.nonCore.Load()) }

func (s *shedder) counter(core bool) *atomic.Int64 {
	if core {
		return &s.core
	}
	return &s.nonCore
}

// valve is the limit that a gauge sets. The zero valve is off, and admits everything.
type valve struct {
	limit float64
	// changed is when the limit was set, and since the number of the last call sent by
	// then. Only later calls can show what the limit does.
	changed time.Time
	since   int64
	// pinched is when the limit last turned a call away.
	pinched time.Time
}

func (v *valve) isOn() bool { return v.limit > 0 }

func (v *valve) set(limit float64, r reading) {
	if !v.isOn() {
		v.pinched = r.now
	}
	v.limit, v.changed, v.since = max(limit, minLimit), r.now, r.latest
}

// isTight reports whether the limit has turned a call away since it was set.
func (v *valve) isTight() bool { return !v.pinched.Before(v.changed) }

func (v *valve) admits(inFlight float64, now time.Time) bool {
	if !v.isOn() || inFlight+1 <= v.limit {
		return true
	}
	v.pinched = now
	return false
}

func (v *valve) lapse(now time.Time) {
	if v.isOn() && now.Sub(v.pinched) > valveLinger {
		v.limit = 0
	}
}
