package guard_test

import (
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// These tests offer open-loop load to simulated services, on virtual time and under default settings.

var seeds = flag.Uint64("seeds", 1, "how many random seeds each simulation runs with")

// dice is a seeded source of chance, safe for concurrent use.
type dice struct {
	mu sync.Mutex
	r  *rand.Rand
}

func (d *dice) uniform() float64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return 1 - d.r.Float64()
}

func (d *dice) exponential() float64 { return -math.Log(d.uniform()) }

func (d *dice) normal() float64 {
	return math.Sqrt(2*d.exponential()) * math.Cos(2*math.Pi*d.uniform())
}

func scale(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) * by) }

func simulate(t *testing.T, name string, test func(r *rig, d *dice)) {
	t.Helper()
	for seed := range *seeds {
		t.Run(fmt.Sprintf("%s/%d", name, seed), func(t *testing.T) {
			run(t, func(r *rig) { test(r, &dice{r: rand.New(rand.NewPCG(seed, 1))}) })
		})
	}
}

// tally counts the calls of one kind.
type tally struct{ offered, onTime, shed atomic.Int64 }

func (t *tally) served() float64 { return float64(t.onTime.Load()) / float64(t.offered.Load()) }

// offer sends calls at random moments for a time, a share of them core.
func (r *rig) offer(d *dice, perSecond, coreShare float64, length time.Duration) (cores, nonCores *tally) {
	cores, nonCores = &tally{}, &tally{}
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(scale(time.Second, d.exponential()/perSecond)) {
		if d.uniform() <= coreShare {
			r.count(r.call(core, r.newID), cores)
		} else {
			r.count(r.call(nonCore, r.newID), nonCores)
		}
	}
	return cores, nonCores
}

func (r *rig) count(call *resolvers.Call, t *tally) {
	t.offered.Add(1)
	r.running.Go(func() {
		switch o := r.send(call); {
		case o.code == ok && o.took <= r.cfg.Deadline:
			t.onTime.Add(1)
		case o.code == resolvers.Overloaded, o.code == resolvers.CircuitOpen:
			t.shed.Add(1)
		}
	})
}

// pool is a service with a fixed number of workers, which takes calls in order.
type pool struct {
	workers int
	work    time.Duration
	// uneven makes the work of a call exponentially distributed.
	uneven bool
	// room bounds the queue, beyond which a call gets 503. With 0 there is no bound, and
	// the service works through every call, even those whose sender has gone.
	room int

	mu     sync.Mutex
	freeAt []time.Time
	held   int
	// busy is the work done for calls that arrived between from and to, and were answered.
	busy     time.Duration
	from, to time.Time
}

func (p *pool) capacity() float64 { return float64(p.workers) / p.work.Seconds() }

func (p *pool) handler(d *dice) handler {
	p.freeAt = make([]time.Time, p.workers)
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
		done, accepted := p.take(d)
		if !accepted {
			return status(http.StatusServiceUnavailable)(ctx, in)
		}
		return answerAfter(time.Until(done))(ctx, in)
	}
}

func (p *pool) take(d *dice) (done time.Time, accepted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.room > 0 && p.held >= p.workers+p.room {
		return done, false
	}
	work := p.work
	if p.uneven {
		work = scale(work, d.exponential())
	}
	worker := 0
	for i, at := range p.freeAt {
		if at.Before(p.freeAt[worker]) {
			worker = i
		}
	}
	begin := time.Now()
	if p.freeAt[worker].After(begin) {
		begin = p.freeAt[worker]
	}
	if begin.After(p.from) && begin.Before(p.to) {
		p.busy += work
	}
	p.freeAt[worker] = begin.Add(work)
	p.held++
	time.AfterFunc(time.Until(p.freeAt[worker]), func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.held--
	})
	return p.freeAt[worker], true
}

const settling, measured = 5 * time.Second, 6 * time.Second

func TestCoreOutlastsOverload(t *testing.T) {
	for _, shape := range []*pool{
		{workers: 8, work: 20 * ms},
		{workers: 1, work: 5 * ms},
		{workers: 4, work: 50 * ms},
		{workers: 30, work: 100 * ms},
		{workers: 8, work: 20 * ms, uneven: true},
		{workers: 20, work: 80 * ms, uneven: true},
		{workers: 8, work: 20 * ms, room: 16},
		{workers: 10, work: 40 * ms, room: 50, uneven: true},
	} {
		// The greater load meets a gateway that has never called the service.
		for times, warm := range map[float64]time.Duration{4: 2 * time.Second, 10: 0} {
			name := fmt.Sprintf("%dx%v,uneven=%t,room=%d,load=%gx,warm=%v", shape.workers, shape.work, shape.uneven, shape.room, times, warm)
			simulate(t, name, func(r *rig, d *dice) {
				p := &pool{workers: shape.workers, work: shape.work, uneven: shape.uneven, room: shape.room}
				p.from = time.Now().Add(warm + settling)
				p.to = p.from.Add(measured)
				r.serve(p.handler(d))
				r.offer(d, p.capacity()/2, 0.5, warm)
				r.offer(d, times*p.capacity(), 0.5/times, settling)
				cores, _ := r.offer(d, times*p.capacity(), 0.5/times, measured)
				r.expectCoped(p, cores)
			})
		}
	}
}

func TestCoreOutlastsOverloadFromItsFirstSecond(t *testing.T) {
	for _, shape := range []*pool{{workers: 4, work: 20 * ms}, {workers: 20, work: 150 * ms}, {workers: 40, work: 400 * ms}} {
		for _, times := range []float64{4, 10} {
			simulate(t, fmt.Sprintf("%dx%v,load=%gx", shape.workers, shape.work, times), func(r *rig, d *dice) {
				p := &pool{workers: shape.workers, work: shape.work}
				r.serve(p.handler(d))
				r.offer(d, p.capacity()/2, 1, 3*time.Second)
				cores, _ := r.offer(d, times*p.capacity(), 0.5/times, 10*time.Second)
				r.running.Wait()
				if cores.served() < 0.96 {
					r.tb.Errorf("%.1f%% of core calls were on time", 100*cores.served())
				}
			})
		}
	}
}

func TestSurgeCostsAHealthyServiceNoData(t *testing.T) {
	for _, latency := range []time.Duration{5 * ms, 100 * ms, 400 * ms, 600 * ms, 950 * ms} {
		simulate(t, latency.String(), func(r *rig, d *dice) {
			r.serve(answerAfter(latency))
			r.offer(d, 10, 0, 3*time.Second)
			_, burst := r.offer(d, 8000, 0, 100*ms)
			time.Sleep(time.Second)
			_, steady := r.offer(d, 800, 0, 2*time.Second)
			r.running.Wait()
			expect(r, "served", burst.served()+steady.served(), 2)
		})
	}
}

// A page sends its calls in a bunch, and they reach the service in any order.
func TestCoreOutlastsOverloadInBunches(t *testing.T) {
	for _, shape := range []*pool{{workers: 4, work: 40 * ms}, {workers: 2, work: 10 * ms}, {workers: 20, work: 50 * ms}} {
		for _, calls := range []int{8, 20} {
			simulate(t, fmt.Sprintf("%dx%v,calls=%d", shape.workers, shape.work, calls), func(r *rig, d *dice) {
				p := &pool{workers: shape.workers, work: shape.work, from: time.Now().Add(settling)}
				p.to = p.from.Add(measured)
				service := p.handler(d)
				r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
					time.Sleep(scale(2*ms, d.uniform()))
					return service(ctx, in)
				})
				cores, others := &tally{}, &tally{}
				for ; time.Now().Before(p.to); time.Sleep(scale(time.Second, 2/p.capacity())) {
					if time.Now().Before(p.from) {
						r.count(r.call(core, r.newID), others)
					} else {
						r.count(r.call(core, r.newID), cores)
					}
					for range calls - 1 {
						r.count(r.call(nonCore, r.newID), others)
					}
				}
				r.expectCoped(p, cores)
			})
		}
	}
}

func (r *rig) expectCoped(p *pool, cores *tally) {
	r.tb.Helper()
	r.running.Wait()
	busy := p.busy.Seconds() / measured.Seconds() / float64(p.workers)
	// A run has only a few hundred core calls, so the share that may be missed is rounded up.
	if offered := cores.offered.Load(); offered-cores.onTime.Load() > 1+offered/1000 || busy < 0.8 {
		r.tb.Errorf("%.2f%% of core calls were on time, and the service was %.0f%% busy", 100*cores.served(), 100*busy)
	}
}

func TestMildOverloadIsShedToo(t *testing.T) {
	for _, room := range []int{0, 16} {
		simulate(t, fmt.Sprint("room=", room), func(r *rig, d *dice) {
			p := &pool{workers: 8, work: 20 * ms, room: room}
			r.serve(p.handler(d))
			r.offer(d, 1.4*p.capacity(), 0.35, 5*time.Second)
			cores, nonCores := r.offer(d, 1.4*p.capacity(), 0.35, 40*time.Second)
			r.running.Wait()
			if cores.served() < 0.998 || nonCores.served() < 0.45 {
				r.tb.Errorf("served %.4f of core and %.2f of non-core calls", cores.served(), nonCores.served())
			}
		})
	}
}

func TestNonCoreComesBack(t *testing.T) {
	for name, recovered := range map[string]time.Duration{"more capacity": 20 * ms, "slower, but with no queue": 400 * ms} {
		for _, room := range []int{0, 16} {
			simulate(t, fmt.Sprint(name, ",room=", room), func(r *rig, d *dice) {
				r.serve((&pool{workers: 4, work: 20 * ms, room: room}).handler(d))
				r.offer(d, 800, 0.125, 7*time.Second)
				expect(r, "shedding", r.state().Shedding, true)
				r.serve(answerAfter(recovered))
				r.offer(d, 800, 0.125, 8*time.Second)
				_, nonCores := r.offer(d, 800, 0.125, 2*time.Second)
				r.running.Wait()
				if nonCores.served() < 0.98 {
					r.tb.Errorf("served %.2f of non-core calls", nonCores.served())
				}
				time.Sleep(11 * time.Second)
				expect(r, "shedding", r.state().Shedding, false)
			})
		}
	}
}

func TestHealthyServiceHasNothingShed(t *testing.T) {
	for name, latency := range map[string]func(d *dice, second float64) time.Duration{
		"steady":      func(*dice, float64) time.Duration { return 200 * ms },
		"uniform":     func(d *dice, _ float64) time.Duration { return scale(900*ms, d.uniform()) },
		"bell":        func(d *dice, _ float64) time.Duration { return max(ms, 450*ms+scale(150*ms, d.normal())) },
		"heavy tail":  func(d *dice, _ float64) time.Duration { return scale(100*ms, math.Exp(1.3*d.normal())) },
		"mostly slow": func(d *dice, _ float64) time.Duration { return 2*ms + scale(600*ms, math.Ceil(d.uniform()-0.1)) },
		"in steps": func(d *dice, s float64) time.Duration {
			return 5*ms + scale(500*ms, float64(int(s/3)%2)*(0.5+d.uniform()/2))
		},
		"in waves": func(_ *dice, s float64) time.Duration { return 305*ms + scale(300*ms, math.Sin(s)) },
	} {
		simulate(t, name, func(r *rig, d *dice) {
			start := time.Now()
			r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
				return answerAfter(latency(d, time.Since(start).Seconds()))(ctx, in)
			})
			var tallies []*tally
			for _, rate := range []float64{1000, 20, 20, 1200, 200, 5, 0, 100, 1200} {
				if rate == 0 {
					burst := &tally{}
					for range 900 {
						r.count(r.call(nonCore, r.newID), burst)
					}
					tallies = append(tallies, burst)
					continue
				}
				cores, nonCores := r.offer(d, rate, 0.2, 2*time.Second)
				tallies = append(tallies, cores, nonCores)
			}
			r.running.Wait()
			for i, t := range tallies {
				expect(r, fmt.Sprint("shed in tally ", i), t.shed.Load(), 0)
			}
		})
	}
}

func TestBurstThatDrainsInTimeIsNotShed(t *testing.T) {
	simulate(t, "burst", func(r *rig, d *dice) {
		r.serve((&pool{workers: 8, work: 20 * ms}).handler(d))
		r.offer(d, 100, 0.5, time.Second)
		_, burst := r.offer(d, 20_000, 0, 10*ms)
		_, after := r.offer(d, 100, 0.5, 2*time.Second)
		r.running.Wait()
		expect(r, "shed", burst.shed.Load()+after.shed.Load(), 0)
	})
}

func TestFailingServiceGetsFewExtraCalls(t *testing.T) {
	for _, code := range []int{500, 503} {
		for _, failing := range []float64{0.3, 0.45, 1} {
			simulate(t, fmt.Sprint(code, " at ", failing), func(r *rig, d *dice) {
				r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
					time.Sleep(20 * ms)
					if d.uniform() <= failing {
						return status(code)(ctx, in)
					}
					return answerAfter(0)(ctx, in)
				})
				cores, nonCores := r.offer(d, 300, 0.5, 20*time.Second)
				r.running.Wait()
				offered := cores.offered.Load() + nonCores.offered.Load()
				if hits := r.hits.Load(); hits*10 > offered*11 {
					r.tb.Errorf("%d calls became %d", offered, hits)
				}
				// Shedding cannot cure this, so it must not go on.
				if failing == 0.3 && nonCores.served() < 0.5 {
					r.tb.Errorf("served %.2f of non-core calls", nonCores.served())
				}
			})
		}
	}
}
