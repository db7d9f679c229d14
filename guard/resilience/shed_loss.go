package resilience

import "time"

const (
	// lossMemory is about how many outcomes the share of losses is taken over.
	lossMemory = 64
	// lossThreshold is the share of losses that sets a limit.
	lossThreshold = 0.2
	// lossCut is what a loss leaves of the limit.
	lossCut = 0.8
	// The limit holds for lossHold after a cut, since finding the capacity again costs
	// a call or two. Then it rises every lossRound, ever faster.
	lossHold  = 3 * time.Second
	lossRound = 250 * time.Millisecond
	// lossReview is how long a limit at its floor, or the finding that none helps, is trusted.
	lossReview = 30 * time.Second
)

// lossDetector notices a service that turns calls away (429, 503, 504), or lets them time
// out, while it still answers others. One that answers none is the breaker's business.
type lossDetector struct {
	limiter
	// share is the recent share of losses.
	share float64
	// capacity is the number of calls that the service was handling at the last loss.
	capacity float64
	// confirmedAt is when a loss last proved to be caused by load. Without one, they may all be one client's bad input.
	confirmedAt time.Time
	// began is when the detector last set a limit. Cuts stop at floor: losses that go on there are not caused by load.
	began  time.Time
	floor  float64
	growth float64
	// atFloor counts outcomes while the limit is at the floor.
	atFloor struct{ outcomes, losses float64 }
	// tolerated is a share of losses that shedding did not reduce.
	tolerated float64
	// outcomes counts up to lossMemory, so that the first few weigh more.
	outcomes float64
}

// answered takes note of a success, during which lossesMeanwhile other calls were lost.
func (d *lossDetector) answered(r sample, lossesMeanwhile int64) {
	d.count(r, 0)
	if !d.isOn() {
		if d.share > d.tolerated+lossThreshold && lossesMeanwhile > 0 && d.capacity >= minLimit && r.now.Sub(d.confirmedAt) < lossHold {
			d.set(d.capacity*lossCut, r)
			d.began, d.floor, d.growth = r.now, max(d.limit/2, minLimit), 0
			d.atFloor.outcomes, d.atFloor.losses = 0, 0
		}
		return
	}
	wait := lossRound
	if d.growth == 0 {
		wait = lossHold
	}
	if r.number > d.since && d.isBinding() && r.now.Sub(d.setAt) >= wait {
		d.growth = min(max(2*d.growth, 0.02), 1)
		d.set(d.limit*(1+d.growth), r)
	}
}

func (d *lossDetector) lost(r sample, capacity float64, confirmed bool) {
	if d.capacity = capacity; confirmed {
		d.confirmedAt = r.now
	}
	d.count(r, 1)
	if d.isOn() && r.number > d.since {
		d.growth = 0
		d.set(max(min(d.limit, capacity)*lossCut, d.floor), r)
	}
}

// count takes note of an outcome, and lifts a limit that does not help.
func (d *lossDetector) count(r sample, loss float64) {
	d.outcomes = min(d.outcomes+1, lossMemory)
	d.share += (loss - d.share) / max(d.outcomes, lossMemory/2)

	atFloor := d.isOn() && d.limit <= d.floor
	if (atFloor || !d.isOn() && d.tolerated > 0) && r.now.Sub(d.began) > lossReview {
		d.limit, d.tolerated = 0, 0
		return
	}
	if !atFloor || r.at.Before(d.began) {
		return
	}
	d.atFloor.outcomes++
	d.atFloor.losses += loss
	if d.atFloor.outcomes == lossMemory {
		if share := d.atFloor.losses / lossMemory; share > lossThreshold/2 {
			d.limit, d.tolerated = 0, share
		}
		d.atFloor.outcomes, d.atFloor.losses = 0, 0
	}
}
