package policy

import "time"

const (
	// lossMemory is about how many outcomes the share of losses is taken over.
	lossMemory = 64
	// lossAlarm is the share of losses that sets a limit.
	lossAlarm = 0.2
	// lossCut is what a loss leaves of the limit.
	lossCut = 0.8
	// lossRound is the least time between two rises of the limit.
	lossRound = 250 * time.Millisecond
	// lossLease is how long a limit, or the finding that none helps, stands before it is put to the test again.
	lossLease = 30 * time.Second
)

// lossGauge notices a service that turns calls away (429, 503, 504), or lets them time
// out, while it still answers others. One that answers none is the breaker's business.
// Each loss then cuts the limit, and calm lets it grow, ever faster.
type lossGauge struct {
	valve
	share float64
	// fit is the most calls that the service coped with at the last loss.
	fit float64
	// first is the limit as it was set at began.
	first  float64
	began  time.Time
	growth float64
	// trial counts outcomes under a limit that is far below the first.
	trial struct{ outcomes, losses float64 }
	// tolerated is a share of losses that shedding did not cure.
	tolerated float64
}

// answered takes note of a success, during which lossesMeanwhile other calls were lost.
func (g *lossGauge) answered(r reading, lossesMeanwhile int64) {
	g.count(r, 0)
	switch {
	case !g.isOn():
		if g.share > g.tolerated+lossAlarm && lossesMeanwhile > 0 && g.fit >= minLimit {
			g.set(g.fit*lossCut, r)
			g.first, g.began, g.growth = g.limit, r.now, 0
			g.trial.outcomes, g.trial.losses = 0, 0
		}
	case r.number > g.since && g.isTight() && r.now.Sub(g.changed) >= lossRound:
		g.growth = min(max(2*g.growth, 0.02), 1)
		g.set(g.limit*(1+g.growth), r)
	}
}

func (g *lossGauge) lost(r reading, fit float64) {
	g.fit = fit
	g.count(r, 1)
	if g.isOn() && r.number > g.since {
		g.growth = 0
		g.set(min(g.limit, fit)*lossCut, r)
	}
}

// count takes note of an outcome, and lifts a limit that has not helped or has had its time.
func (g *lossGauge) count(r reading, loss float64) {
	g.share += (loss - g.share) / lossMemory
	if (g.isOn() || g.tolerated > 0) && r.now.Sub(g.began) > lossLease {
		g.limit, g.tolerated = 0, 0
	}
	if !g.isOn() || g.limit > max(g.first/2, minLimit) || r.sent.Before(g.began) {
		return
	}
	g.trial.outcomes++
	g.trial.losses += loss
	if g.trial.outcomes < lossMemory {
		return
	}
	if share := g.trial.losses / g.trial.outcomes; share > lossAlarm/2 {
		g.limit, g.tolerated = 0, share
	}
	g.trial.outcomes, g.trial.losses = 0, 0
}
