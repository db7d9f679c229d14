package resilience

import (
	"context"
	"slices"
	"time"

	"github.com/mainstay/mainstay/internal/wait"
)

const (
	// minProven is the calls in flight that any service is trusted with. It lets one page through undelayed.
	minProven = maxPerOperation + 8
	// surgePoll is how often a call that is held back looks whether it may go.
	surgePoll = 10 * time.Millisecond
	// surgeProbes is how many connections may each send one call during a surge. One that is answered
	// shows that the calls before it are only slow, as one client's may be, and not in a queue.
	surgeProbes = 4
	// minSurgeAnswers is how many answers during a surge show a service that works, and is not down.
	minSurgeAnswers = 8
	// latencyMargin is how much longer than usual a call may take without showing a queue.
	latencyMargin = 1.2
)

// surge is a rise of the calls in flight beyond what a service has proved that it can answer in time.
//
// The detectors learn from answers, and a slow service that is suddenly offered far too much has
// seconds of backlog before its first one. So during a surge non-core calls are held back, for about
// one call's time. If the calls sent before it are answered by then, the service has proved more, and
// the others go. If they are stuck in a queue, shedding begins.
type surge struct {
	// start is zero unless a surge is going on. Its number is that of the last call sent before it.
	start    sendRecord
	inFlight float64
	// probed holds the connections that have sent a call since.
	probed []string
}

// holdBack delays a non-core call during a surge, though never for so long that it could not be answered in time.
func (s *shedder) holdBack(ctx context.Context, call *guardedCall, now time.Time) time.Time {
	for s.inFlight() >= float64(s.proven.Load()) && s.mustHold(call, now) && wait.For(ctx, surgePoll) {
		now = time.Now()
	}
	return now
}

func (s *shedder) mustHold(call *guardedCall, now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	usual := s.queue.usual[call.Field.Coordinate]
	if usual == nil || s.active.Load() {
		return false
	}
	if s.surge.start.at.IsZero() {
		s.surge = surge{start: sendRecord{at: now, number: s.sent.Load(), answers: s.answers.Load()}, inFlight: s.inFlight()}
	}
	if connection := call.Input.Caller.Connection; len(s.surge.probed) < surgeProbes && !slices.Contains(s.surge.probed, connection) {
		s.surge.probed = append(s.surge.probed, connection)
		return false
	}
	needed, lasted := time.Duration(latencyMargin*usual.seconds*float64(time.Second)), now.Sub(s.surge.start.at)
	if lasted < max(needed, s.deadline/3) {
		return call.due().Sub(now) > needed+surgePoll
	}
	if answers := s.answers.Load() - s.surge.start.answers; answers >= minSurgeAnswers && lasted < 2*max(needed, s.deadline/3) {
		s.queue.set(float64(answers)/lasted.Seconds()*(usual.seconds+s.queue.target), s.sample(s.surge.start, now))
		s.refresh(now)
	}
	return false
}

// endSurge takes an answer. If it is to one of the last calls before a surge, its latency shows how fast the service works.
func (s *shedder) endSurge(r sample) {
	if s.surge.start.at.IsZero() || r.number < s.surge.start.number-burstCalls/4 {
		return
	}
	rate := s.surge.inFlight / max(r.now.Sub(r.at), time.Millisecond).Seconds()
	s.proven.Store(max(s.proven.Load(), int64(rate*s.deadline.Seconds()*0.8)))
	s.surge = surge{}
}
