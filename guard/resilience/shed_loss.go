package resilience

import "time"

const (
	// lossMemory is about how many outcomes the share of losses is taken over.
	lossMemory = 64
	// lossAlarm is the share of losses that sets a limit.
	lossAlarm = 0.2
	// lossCut is what a loss leaves of the limit.
	lossCut = 0.8
	// The limit holds for lossHold after a cut, since finding the ceiling again costs
	// a call or two. Then it rises every lossRound, ever faster.
	lossHold  = 3 * time.Second
	lossRound = 250 * time.Millisecond
	// lossLease is how long a limit at its floor, or the finding that none helps, is trusted.
	lossLease = 30 * time.Second
)

// lossGauge notices a service that turns calls away (429, 503, 504), or lets them time
// out, while it still answers others. One that answers none is the breaker's business.
type lossGauge struct {
	valve
	// share is the recent share of losses.
	share float64
	// fit is the most calls that the service coped with at the last loss.
	fit float64
	// began is when the gauge last set a limit. Cuts stop at floor: losses that go on there are not ours to cure.
	began  time.Time
	floor  float64
	growth float64
	// trial counts outcomes at the floor.
	trial struct{ outcomes, losses float64 }
	// tolerated is a share of losses that shedding did not cure.
	tolerated float64
	// outcomes counts up to lossMemory, so that the first few weigh more.
	outcomes float64
}

// answered takes note of a success, during which lossesMeanwhile other calls were lost.
func (g *lossGauge) answered(r reading, lossesMeanwhile int64) {
	g.count(r, 0)
	if !g.isOn() {
		if g.share > g.tolerated+lossAlarm && lossesMeanwhile > 0 && g.fit >= minLimit {
			g.set(g.fit*lossCut, r)
			g.began, g.floor, g.growth = r.now, max(g.limit/2, minLimit), 0
			g.trial.outcomes, g.trial.losses = 0, 0
		}
		return
	}
	wait := lossRound
	if g.growth == 0 {
		wait = lossHold
	}
	if r.number > g.since && g.isTight() && r.now.Sub(g.changed) >= wait {
		g.growth = min(max(2*g.growth, 0.02), 1)
		g.set(g.limit*(1+g.growth), r)
	}
}

func (g *lossGauge) lost(r reading, fit float64) {
	g.fit = fit
	g.count(r, 1)
	if g.isOn() && r.number > g.since {
		g.growth = 0
		g.set(max(min(g.limit, fit)*lossCut, g.floor), r)
	}
}

// count takes note of an outcome, and lifts a limit that does not help.
func (g *lossGauge) count(r reading, loss float64) {
	g.outcomes = min(g.outcomes+1, lossMemory)
	g.share += (loss - g.share) / max(g.outcomes, lossMemory/2)

	atFloor := g.isOn() && g.limit <= g.floor
	if (atFloor || !g.isOn() && g.tolerated > 0) && r.now.Sub(g.began) > lossLease {
		g.limit, g.tolerated = 0, 0
		return
	}
	if !atFloor || r.sent.Before(g.began) {
		return
	}
	g.trial.outcomes++
	g.trial.losses += loss
	if g.trial.outcomes == lossMemory {
		if share := g.trial.losses / lossMemory; share > lossAlarm/2 {
			g.limit, g.tolerated = 0, share
		}
		g.trial.outcomes, g.trial.losses = 0, 0
	}
}
