package harness

import (
	"context"
	"fmt"
	"math"
	"time"
)

// participant is a contender in the race on one workload. After an error it takes no further part.
type participant struct {
	Contender
	client  *client
	samples []sample
	memory  Memory
	err     error
}

// race starts each contender afresh, so that its peak memory is this workload's,
// and has them take turns, so that a change in the machine's speed touches all alike.
func (c *Comparison) race(ctx context.Context, lab *Lab, w *Workload) []*participant {
	length := time.Duration(c.seconds * float64(time.Second))
	var participants []*participant
	for _, contender := range w.Contenders {
		gateway, err := contender.Start(ctx, lab)
		e := &participant{Contender: contender, err: err}
		if err == nil {
			defer gateway.Stop()
			e.client = newClient(w, gateway)
		}
		participants = append(participants, e)
	}
	each := func(step func(*participant) error) {
		for _, e := range participants {
			if e.err == nil {
				e.err = step(e)
			}
		}
	}

	each(func(e *participant) error { return e.checkOne(ctx) })
	each(func(e *participant) error { return e.warmUp(ctx) })
	for range c.rounds {
		each(func(e *participant) error { return e.round(ctx, length) })
	}
	each(func(e *participant) error {
		if !c.profile || e.Name != Ours {
			return nil
		}
		return e.saveProfiles(ctx, lab, length)
	})
	return participants
}

// checkOne sends one request alone, which must get the right answer by the right number of calls.
func (e *participant) checkOne(ctx context.Context) error {
	s, err := e.client.run(ctx, 1, 0)
	if err != nil {
		return fmt.Errorf("%w\nits log: %s", err, e.client.gateway.Log())
	}
	return e.checkCalls(s)
}

func (e *participant) checkCalls(s sample) error {
	if w := e.client.workload; w.Calls > 0 && s.calls != float64(w.Calls) {
		return fmt.Errorf("%v upstream calls per request, not %d", s.calls, w.Calls)
	}
	return nil
}

// warmUp loads the gateway until it has had time to compile itself,
// and two steps in a row make its requests no cheaper.
func (e *participant) warmUp(ctx context.Context) error {
	const step = 500 * time.Millisecond
	best, sinceBest := math.Inf(1), 0
	for ran := time.Duration(0); ran < e.compiles || sinceBest < 2; {
		s, err := e.client.run(ctx, e.client.workload.connections(), step)
		if err != nil {
			return err
		}
		if sinceBest++; s.cpu < 0.93*best {
			best, sinceBest = s.cpu, 0
		}
		if ran, err = e.client.gateway.CPU(); err != nil {
			return err
		}
	}
	return nil
}

// round takes one sample. Ours must make every call under load too. A peer that
// merges different callers' calls only gains by it, and the report shows that.
func (e *participant) round(ctx context.Context, length time.Duration) error {
	s, err := e.client.run(ctx, e.client.workload.connections(), length)
	if err != nil {
		return err
	}
	memory, err := e.client.gateway.Memory()
	memory.Own = max(memory.Own, e.memory.Own)
	e.samples, e.memory = append(e.samples, s), memory
	if err != nil || e.Name != Ours || e.client.workload.Shared {
		return err
	}
	return e.checkCalls(s)
}

func (e *participant) result() result {
	median := func(of func(sample) float64) float64 {
		var values []float64
		for _, s := range e.samples {
			values = append(values, of(s))
		}
		return Quantile(values, 0.5)
	}
	return result{contender: e.Name, memory: e.memory, sample: sample{
		cpu:       median(func(s sample) float64 { return s.cpu }),
		perSecond: median(func(s sample) float64 { return s.perSecond }),
		p99:       median(func(s sample) float64 { return s.p99 }),
		calls:     median(func(s sample) float64 { return s.calls }),
	}}
}
