package admission

import (
	"log/slog"
	"testing"
	"time"
)

// processor plays a gateway that takes fullCost for a page, and less for the other verdicts.
type processor struct {
	admission Controller
	now       time.Time
	// queued counts the requests that wait for their turn.
	queued int
}

const fullCost = 200 * time.Microsecond

// offer runs the probe against open-loop load, and returns the verdicts given and the longest wait.
func (p *processor) offer(timesCapacity float64, length time.Duration) (verdicts [3]int, longest time.Duration) {
	costs := [...]time.Duration{Serve: fullCost, Shed: fullCost / 2, Refuse: fullCost / 10}
	// work serves n requests, or for at most limit, while new ones arrive.
	work := func(n int, limit time.Duration) (took time.Duration) {
		for ; n > 0 && took < limit; n-- {
			verdict := p.admission.Admit()
			verdicts[verdict]++
			took += costs[verdict]
			p.queued--
		}
		return took
	}
	pass := func(d time.Duration) {
		p.now = p.now.Add(d)
		p.queued += int(timesCapacity * float64(d/fullCost))
	}
	for end := p.now.Add(length); p.now.Before(end); {
		start, queued := p.now, p.queued
		wait := work(queued, time.Hour)
		pass(wait)
		p.admission.adjust(start, wait, int64(queued))
		longest = max(longest, wait)
		if idle := probeEvery - wait; idle > 0 {
			pass(idle)
			work(p.queued, idle)
		}
	}
	return verdicts, longest
}

func newProcessor() *processor {
	return &processor{admission: Controller{log: slog.New(slog.DiscardHandler)}, now: time.Unix(1, 0)}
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
	if verdicts, wait := p.offer(4, 10*time.Second); verdicts[Serve] > 0 || verdicts[Shed] < 50_000 || wait > 200*time.Millisecond {
		t.Errorf("when it is not: %v, waits of %v", verdicts, wait)
	}
	p.offer(0.5, 5*time.Second)
	if verdicts, _ := p.offer(0.5, time.Second); verdicts[Shed]+verdicts[Refuse] > 0 {
		t.Errorf("afterwards: %v", verdicts)
	}
}

func TestNoisyProbesDoNotHoldThePressure(t *testing.T) {
	p := newProcessor()
	probe := func(readings int, isQueued func(i int) bool) int32 {
		for i := range readings {
			wait, queued := time.Millisecond, int64(1)
			if isQueued(i) {
				wait, queued = 210*time.Millisecond, 400
			}
			p.admission.adjust(p.now, wait, queued)
			p.now = p.now.Add(max(wait, probeEvery))
		}
		return p.admission.pressure.Load()
	}
	probe(7, func(int) bool { return true })
	if pressure := probe(60, func(i int) bool { return i%4 != 3 }); pressure <= allShed {
		t.Errorf("with a rare calm moment, the pressure is only %d", pressure)
	}
	if pressure := probe(600, func(i int) bool { return i%18 == 0 }); pressure > allShed/4 {
		t.Errorf("with a rare queue, the pressure is still %d", pressure)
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
			if p.admission.pressure.Load() != 0 {
				t.Fatalf("%s was taken for saturation", name)
			}
		}
	}
}
