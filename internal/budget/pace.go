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
	time.Sleep(b.pool.processors.ReserveN(time.Now(), int(worked/time.Microsecond)).Delay())
	if b.unpolled += worked; b.unpolled >= pollEvery {
		b.unpolled = 0
		wait.ForPoll()
	}
}

// Pacer returns a function for long work outside any execution to call at each small step. Once that work is heavy, it pauses.
func (b *Budget) Pacer() (step func()) {
	steps, since, total := 0, time.Now(), time.Duration(0)
	return func() {
		if steps++; steps%stepsPerReading != 0 {
			return
		}
		took := time.Since(since)
		if total += took; total > freeWork {
			b.pause(min(took, maxWorkSlice))
		} else {
			b.Pace(since) // which alone would not do, since a budget that renews forgets it at once
		}
		since = time.Now()
	}
}

// AwaitTurn pauses if the request is heavy already. Call it before work that many of a request's goroutines may be about to do at once.
func (m *Meter) AwaitTurn() {
	if m.record(work, 0, true) > int64(freeWork) {
		m.account.budget.pause(pollEvery)
	}
}
