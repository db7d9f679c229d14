package budget

import (
	"time"

	"github.com/mainstay/mainstay/internal/wait"
)

const (
	// freeWork is how long a request runs before it is paced.
	freeWork = 10 * time.Millisecond
	// maxWorkSlice is the most that one stretch of work counts as.
	maxWorkSlice = 4 * time.Millisecond
	// A call's goroutine mostly waits, so the clock cannot measure its work. These are about what a call and a byte of its reply take.
	workPerCall, workPerByte = 40 * time.Microsecond, time.Nanosecond
	// pollEvery is how much a heavy request works before it lets Go look for network events.
	pollEvery = 500 * time.Microsecond
	// stepsPerReading is how many steps a [Budget.Pacer] counts between readings of the clock.
	stepsPerReading = 128
)

// pause makes a heavy request wait its turn after some work.
func (b *Budget) pause(worked time.Duration) {
	b.pacing.Lock()
	defer b.pacing.Unlock()
	start := time.Now()
	defer func() { b.paused.Add(int64(time.Since(start))) }()
	time.Sleep(b.pool.processors.ReserveN(start, int(worked/time.Microsecond)).Delay())
	if b.unpolled += worked; b.unpolled >= pollEvery {
		b.unpolled = 0
		wait.ForPoll()
	}
}

// Pacer returns a function for long work outside any execution to call at each small step. Once that work is heavy, it pauses.
func (b *Budget) Pacer() (pace func()) {
	// A budget that renews keeps no record of work outside its executions, so the total is kept here too.
	steps, since, total := 0, time.Now(), time.Duration(0)
	return func() {
		if steps++; steps%stepsPerReading != 0 {
			return
		}
		took := min(time.Since(since), maxWorkSlice)
		if total += took; total > freeWork {
			b.pause(took)
		} else {
			b.WorkSince(since)
		}
		since = time.Now()
	}
}

// PauseIfHeavy lets others run first if the request is heavy already. Call it before work that many of its goroutines may be about to do at once.
func (m *Meter) PauseIfHeavy() {
	if m.record(work, 0, true) > int64(freeWork) {
		m.account.budget.pause(pollEvery)
	}
}

// Paused returns for how long the request has paused so far.
func (m *Meter) Paused() time.Duration {
	if m == nil {
		return 0
	}
	return time.Duration(m.account.budget.paused.Load())
}
