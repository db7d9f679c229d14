package admission

import "time"

const (
	// targetWait is the wait for a processor that shedding aims at. A queue this long rarely runs dry by chance.
	targetWait = 100 * time.Millisecond
	// maxWait is a wait that calls for all the shedding at once.
	maxWait = 500 * time.Millisecond
	// smoothing is the time over which waits are averaged.
	smoothing = 200 * time.Millisecond

	// A second's change of the wait moves the shed share by changeGain, and each second by which it is off target by
	// errorGain a second. A verdict shows in the wait only some 200 ms later, so higher gains would make the share swing.
	changeGain = 1.5
	errorGain  = 1.0
	// refusalWait is the wait beyond the target that divides the share of requests that are served by e.
	refusalWait = 200 * time.Millisecond

	// allShed is the level at which every request loses its non-core data. See [regulator.update].
	allShed = 1.0
)

// regulator keeps the queue for the processors short but not empty, so that they do all the useful work that they can.
//
// A proportional-integral controller finds the share of requests that must lose their non-core data.
// Refusals follow the present wait alone. With no memory they stop as soon as the queue
// is short, and so never leave a processor idle because of an overload that has passed.
type regulator struct {
	shed float64
	// wait is the smoothed wait, in seconds, as of updatedAt.
	wait      float64
	updatedAt time.Time
	// shedAt is when a request last had to be shed, servedAt when many were last served
	// whole, and queuedAt when the wait was last at half its target.
	shedAt, servedAt, queuedAt time.Time
}

func newRegulator(now time.Time) *regulator {
	return &regulator{updatedAt: now.Add(-smoothing), shedAt: now, servedAt: now, queuedAt: now}
}

// update takes a wait and returns the level. Up to allShed, that is the share of requests
// to shed. Beyond it, the share to serve at all is e to the power of allShed - level.
func (r *regulator) update(now time.Time, latest time.Duration) (level float64) {
	wait, target := min(latest, maxWait).Seconds(), targetWait.Seconds()
	elapsed := min(max(now.Sub(r.updatedAt), 0), maxWait).Seconds()
	change := (wait - r.wait) * elapsed / (elapsed + smoothing.Seconds())
	if r.wait, r.updatedAt = r.wait+change, now; r.wait >= target/2 {
		r.queuedAt = now
	}
	// An empty queue does not say how much room there is, so the share falls ever faster while it lasts.
	idle := now.Sub(r.queuedAt).Seconds()
	r.shed = max(0, min(allShed, r.shed+changeGain*change+(errorGain*(r.wait-target)-idle/4)*elapsed))
	if latest >= maxWait {
		r.shed = allShed
	}
	if r.shed > 0 {
		r.shedAt = now
	}
	if r.shed < allShed/2 {
		r.servedAt = now
	}
	// Shedding gets its chance before any request is refused.
	if excess := min(wait, r.wait) - target; excess > 0 && r.shed > allShed*3/4 && now.Sub(r.servedAt) >= saturatedFor {
		return allShed + excess/refusalWait.Seconds()
	}
	return r.shed
}
