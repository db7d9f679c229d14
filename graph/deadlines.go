package graph

import "time"

// Grace is how long non-core data may take after core data is complete, however late that is.
const Grace = 100 * time.Millisecond

// deadlines decide when the initial response stops waiting. Here a zero time means never.
type deadlines struct {
	page, core time.Duration
	// now is read once for each turn of the execution's loop.
	now time.Time
	// start is what the deadlines count from. It is zero while a write is in flight.
	start    time.Time
	coreDone time.Time
	passed   bool
}

func (d *deadlines) restart() { d.start, d.coreDone, d.passed = d.now, time.Time{}, false }
func (d *deadlines) suspend() { d.start = time.Time{} }

// cutoff returns the deadline that is in force for what the tree still waits for.
func (d *deadlines) cutoff(t *tree) time.Time {
	switch {
	case d.start.IsZero() || t.initial.waiting == 0:
		return time.Time{}
	case t.coreWaiting > 0:
		return d.start.Add(d.core)
	case d.coreDone.IsZero():
		d.coreDone = d.now
	}
	return d.start.Add(max(d.page, d.coreDone.Sub(d.start)+Grace))
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func isDue(at, now time.Time) bool { return !at.IsZero() && !now.Before(at) }

// alarm is an execution's only timer.
type alarm struct {
	timer *time.Timer
	at    time.Time
}

// set has the alarm wake an inbox. It leaves an earlier time alone, so most operations set it once.
func (a *alarm) set(due time.Time, in *inbox) {
	if earlier(a.at, due).Equal(a.at) {
		return
	}
	if a.at = due; a.timer == nil {
		a.timer = time.AfterFunc(time.Until(due), in.wake)
	} else {
		a.timer.Reset(time.Until(due))
	}
}

// rang reports whether the alarm's time has come, and then clears it.
func (a *alarm) rang(now time.Time) bool {
	due := isDue(a.at, now)
	if due {
		a.at = time.Time{}
	}
	return due
}

func (a *alarm) stop() {
	if !a.at.IsZero() {
		a.at = time.Time{}
		a.timer.Stop()
	}
}
