package admission

import (
	"log/slog"
	"math"
	"testing"
	"time"
)

// processor plays a gateway that takes fullCost for a page, and less for the other verdicts.
type processor struct {
	admission Controller
	now       time.Time
	// queued counts the requests that wait for their turn.
	queued float64
}

const fullCost = 200 * time.Microsecond

// offer runs the probe against open-loop load, and returns the verdicts given and the longest wait.
func (p *processor) offer(timesCapacity float64, length time.Duration) (verdicts [3]int, longest time.Duration) {
	costs := [...]time.Duration{Serve: fullCost, Shed: fullCost / 2, Refuse: fullCost / 10}
	pass := func(d time.Duration) {
		p.now = p.now.Add(d)
		p.queued += timesCapacity * float64(d) / float64(fullCost)
	}
	serve := func() {
		verdict := p.admission.Admit()
		verdicts[verdict]++
		p.queued--
		pass(costs[verdict])
	}
	for end := p.now.Add(length); p.now.Before(end); {
		start, queued := p.now, int(p.queued)
		p.admission.waiting.Store(&probe{start: start, arrivals: p.admission.arrivals.Load()})
		for range queued {
			serve()
		}
		p.admission.waiting.Store(nil)
		p.admission.adjust(p.now, p.now.Sub(start), int64(queued))
		longest = max(longest, p.now.Sub(start))
		for p.now.Sub(start) < probeEvery {
			if p.queued >= 1 {
				serve()
			} else {
				pass(fullCost / 10)
			}
		}
	}
	return verdicts, longest
}

func newProcessor() *processor {
	p := &processor{now: time.Unix(1, 0)}
	p.admission.log, p.admission.now = slog.New(slog.DiscardHandler), func() time.Time { return p.now }
	return p
}

func TestSaturationShedsBeforeItRefuses(t *testing.T) {
	p := newProcessor()
	if verdicts, _ := p.offer(0.9, 10*time.Second); verdicts[Shed]+verdicts[Refuse] > 0 {
		t.Errorf("busy: %v", verdicts)
	}
	p.offer(1.4, 10*time.Second)
	if verdicts, wait := p.offer(1.4, 10*time.Second); verdicts[Shed] == 0 || verdicts[Refuse] > 0 || wait > 200*time.Millisecond {
		t.Errorf("when shedding is enough: %v, waits of %v", verdicts, wait)
	}
	p.offer(4, 10*time.Second)
	if verdicts, wait := p.offer(4, 10*time.Second); verdicts[Serve] > 0 || verdicts[Shed] < 50_000 || wait > 400*time.Millisecond {
		t.Errorf("when it is not: %v, waits of %v", verdicts, wait)
	}
	p.offer(0.5, 5*time.Second)
	if verdicts, _ := p.offer(0.5, time.Second); verdicts[Shed]+verdicts[Refuse] > 0 {
		t.Errorf("afterwards: %v", verdicts)
	}
}

func TestSaturationSettles(t *testing.T) {
	for _, times := range []float64{2.5, 3.5, 6} {
		p := newProcessor()
		p.offer(times, 15*time.Second)
		// What is left of a second after every request has cost a refusal goes to core-only pages.
		best := (1 - times/10) / (fullCost/2 - fullCost/10).Seconds()
		for second := range 10 {
			if verdicts, wait := p.offer(times, time.Second); float64(verdicts[Shed]) < 0.8*best || wait > maxWait+50*time.Millisecond {
				t.Errorf("at %g times, in second %d: %v of %.0f, waits of %v", times, second, verdicts, best, wait)
			}
		}
	}
}

func TestNoisyProbesDoNotHoldTheLevel(t *testing.T) {
	p := newProcessor()
	probe := func(readings int, isQueued func(i int) bool) float64 {
		for i := range readings {
			wait, queued := time.Millisecond, int64(1)
			if isQueued(i) {
				wait, queued = 210*time.Millisecond, 400
			}
			p.admission.adjust(p.now, wait, queued)
			p.now = p.now.Add(max(wait, probeEvery))
		}
		return math.Float64frombits(p.admission.level.Load())
	}
	probe(7, func(int) bool { return true })
	if level := probe(59, func(i int) bool { return i%4 != 3 }); level <= allShed {
		t.Errorf("with a rare calm moment, the level is only %.2f", level)
	}
	if level := probe(600, func(i int) bool { return i%18 == 0 }); level > allShed/4 {
		t.Errorf("with a rare queue, the level is still %.2f", level)
	}
}

func TestWhatIsNotSaturation(t *testing.T) {
	type probe struct {
		wait   time.Duration
		queued int64
	}
	for name, probes := range map[string][]probe{
		"32 clients with heavy pages":      {{400 * time.Millisecond, 32}},
		"many requests, each served soon":  {{20 * time.Millisecond, 5000}},
		"a machine that stalls repeatedly": {{2 * time.Second, 3000}, {time.Millisecond, 3}},
	} {
		p := newProcessor()
		for i := range 100 {
			next := probes[i%len(probes)]
			p.admission.adjust(p.now, next.wait, next.queued)
			p.now = p.now.Add(max(next.wait, probeEvery))
			if p.admission.regulator != nil {
				t.Fatalf("%s was taken for saturation", name)
			}
		}
	}
}
