package guard_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

// In these tests one client sends bad input, or too much. Unless they say otherwise, nothing tells it from the others.

// badID returns the input of the nth bad call.
func badID(n int) func(*resolvers.Input) { return id(-1 - n) }

// onBadID answers in 20 ms, and leaves a negative id to bad.
func onBadID(bad handler) handler {
	return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
		if in.Parents[0].String()[0] == '-' {
			return bad(ctx, in)
		}
		return answerAfter(20*ms)(ctx, in)
	}
}

// flood sends calls at an even rate, in the background.
func (r *rig) flood(perSecond int, length time.Duration, call func(n int) *resolvers.Call) {
	r.running.Go(func() {
		for n := range perSecond * int(length/time.Second) {
			r.running.Go(func() { r.send(call(n)) })
			time.Sleep(time.Second / time.Duration(perSecond))
		}
	})
}

// untilOpen sends calls at an even rate, and returns how long it took for one to meet an open breaker.
func (r *rig) untilOpen(perSecond float64, call func() *resolvers.Call) time.Duration {
	var open atomic.Bool
	start := time.Now()
	for !open.Load() && time.Since(start) < 5*time.Minute {
		r.running.Go(func() {
			if r.send(call()).code == resolvers.CircuitOpen {
				open.Store(true)
			}
		})
		time.Sleep(scale(time.Second, 1/perSecond))
	}
	return time.Since(start)
}

func TestBadInputCostsOthersNothing(t *testing.T) {
	for name, bad := range map[string]handler{
		"500": status(500), "503": status(503), "hang": answerAfter(time.Minute),
		"reset": fail(resolvers.Wrap(resolvers.Unavailable, nil)),
	} {
		for _, rates := range [][2]int{{40, 1}, {40, 200}, {1, 100}} {
			for _, root := range []ast.Operation{"", ast.Mutation} {
				simulate(t, fmt.Sprint(name, rates, root), func(r *rig, d *dice) {
					coreShare := 0.5
					if r.field.Root = root; root != "" {
						coreShare = 1
					}
					r.serve(onBadID(bad))
					r.offer(d, float64(rates[0]), coreShare, 30*time.Second)
					r.flood(rates[1], 20*time.Second, func(n int) *resolvers.Call {
						return r.call(root != "" || n%2 == 0, badID(n), as(fmt.Sprint("made up ", n)))
					})
					cores, nonCores := r.offer(d, float64(rates[0]), coreShare, 25*time.Second)
					r.running.Wait()
					expect(r, "good calls lost", cores.offered.Load()+nonCores.offered.Load()-cores.onTime.Load()-nonCores.onTime.Load(), 0)
				})
			}
		}
	}
}

// With no answer to go by, only what the failures have in common tells bad input from an outage.
func TestBadInputOnAServiceThatHasAnsweredNobody(t *testing.T) {
	for name, bad := range map[string]func(r *rig, n int) *resolvers.Call{
		"one request":    func(r *rig, n int) *resolvers.Call { return r.call(core, badID(n), inRequest("a")) },
		"one input":      func(r *rig, n int) *resolvers.Call { return r.call(core, badID(0), as(fmt.Sprint(n))) },
		"one credential": func(r *rig, n int) *resolvers.Call { return r.call(core, badID(n), as("a")) },
		"one connection": func(r *rig, n int) *resolvers.Call { return r.call(core, badID(n), as(fmt.Sprint(n)), from("", "a")) },
		"one address": func(r *rig, n int) *resolvers.Call {
			return r.call(core, badID(n), as(fmt.Sprint(n)), from("a", fmt.Sprint(n)))
		},
		"one field": func(r *rig, n int) *resolvers.Call {
			call := r.call(core, badID(n), as(fmt.Sprint(n)))
			call.Field = newField("Query.html")
			return call
		},
	} {
		run(t, func(r *rig) {
			r.serve(onBadID(status(500)))
			for n := range 200 {
				r.send(bad(r, n))
				time.Sleep(100 * ms)
			}
			expect(r, name, r.send(r.call(core, id(1))).code, ok)
		})
	}
}

func TestBadInputCannotHoldABreakerOpen(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(onBadID(status(500)))
		r.flood(200, 30*time.Second, func(n int) *resolvers.Call { return r.call(core, badID(n)) })
		time.Sleep(time.Second)
		expect(r, "breaker", r.state().Core.Breaker, "open")
		for r.send(r.call(core, r.newID)).code != ok && r.ids.Load() < 1000 {
			time.Sleep(25 * ms)
		}
		expect(r, "breaker", r.state().Core.Breaker, "closed")
		expect(r, "closed by a good call, before the flood ended", r.ids.Load() < 1000, true)
	})
}

func TestRequestThatWasAnsweredPassesAnOpenBreaker(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(onBadID(status(500)))
		r.send(r.call(core, id(1)))
		r.flood(20, 8*time.Second, func(n int) *resolvers.Call { return r.call(core, badID(n)) })
		time.Sleep(7 * time.Second)
		expect(r, "breaker", r.state().Core.Breaker, "open")
		expect(r, "code", r.send(r.call(core, id(1))).code, ok)
	})
}

func TestInputThatStopsWorkingStopsNoOther(t *testing.T) {
	run(t, func(r *rig) {
		r.send(r.call(core, badID(0)))
		r.serve(onBadID(status(500)))
		for n := range 200 {
			r.send(r.call(core, badID(n%2*n)))
			if n%50 == 49 {
				expect(r, "code", r.send(r.call(core, r.newID)).code, ok)
			}
		}
	})
}

func TestOutageIsNoticed(t *testing.T) {
	down := fail(&resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent})
	for name, c := range map[string]struct {
		outage    handler
		perSecond float64
		healthy   time.Duration
		within    time.Duration // with room for three calls that chance lets through as early trials
	}{
		"500":                        {status(500), 100, 20 * time.Second, 5100 * ms},
		"hang":                       {answerAfter(time.Minute), 100, 20 * time.Second, 6100 * ms},
		"500 from the start":         {status(500), 100, 0, 300 * ms},
		"no connection, soon after":  {down, 100, time.Second, 1100 * ms},
		"500, three calls a second":  {status(500), 3, 20 * time.Second, 7 * time.Second},
		"one timeout after another":  {answerAfter(time.Minute), 1, 20 * time.Second, 13 * time.Second},
		"timeouts from the start":    {answerAfter(time.Minute), 1, 0, 13 * time.Second},
		"a call every three seconds": {status(500), 1.0 / 3, 3 * time.Minute, 49 * time.Second},
	} {
		for _, fields := range []int64{1, 4} {
			run(t, func(r *rig) {
				call := func() *resolvers.Call {
					call := r.call(nonCore, r.newID)
					call.Field = newField(fmt.Sprint("Query.f", r.ids.Load()%fields))
					return call
				}
				for range int(c.healthy.Seconds() * c.perSecond) {
					time.Sleep(scale(time.Second, 1/c.perSecond))
					r.send(call())
				}
				r.serve(c.outage)
				if took := r.untilOpen(c.perSecond, call); took > c.within {
					t.Errorf("%s, %d fields: noticed after %v", name, fields, took)
				}
			})
		}
	}
}

func TestPartialOutageIsNoticed(t *testing.T) {
	for name, caller := range map[string]func(r *rig) func(*resolvers.Input){
		"many addresses": func(r *rig) func(*resolvers.Input) {
			return func(in *resolvers.Input) { r.newID(in); from(fmt.Sprint(r.ids.Load()), "")(in) }
		},
		"inputs that were answered": func(r *rig) func(*resolvers.Input) { return id(int(r.ids.Add(1) % 50)) },
	} {
		simulate(t, name, func(r *rig, d *dice) {
			call := func() *resolvers.Call { return r.call(nonCore, caller(r)) }
			for range 1000 {
				time.Sleep(10 * ms)
				r.send(call())
			}
			r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
				if d.uniform() < 0.8 {
					return status(500)(ctx, in)
				}
				return answerAfter(0)(ctx, in)
			})
			if took := r.untilOpen(100, call); took > 7*time.Second {
				r.tb.Errorf("noticed after %v", took)
			}
		})
	}
}

func TestFailingFieldIsStoppedAlone(t *testing.T) {
	simulate(t, "", func(r *rig, d *dice) {
		r.serve(onBadID(answerAfter(time.Minute)))
		r.flood(10, 20*time.Second, func(int) *resolvers.Call { return r.call(nonCore, r.newID) })
		time.Sleep(time.Second)
		broken := newField("Query.broken")
		took := r.untilOpen(100, func() *resolvers.Call {
			call := r.call(nonCore, badID(int(r.ids.Add(1))))
			call.Field = broken
			return call
		})
		expect(r, "noticed in time", took < 6100*ms, true)
		_, others := r.offer(d, 40, 0, 5*time.Second)
		r.running.Wait()
		expect(r, "other calls served", others.served(), 1)
	})
}

func TestFirstPageAfterAnOutageIsWhole(t *testing.T) {
	for _, root := range []ast.Operation{"", ast.Mutation} {
		run(t, func(r *rig) {
			page := func(requestID string) (answered int) {
				var calls []func() outcome
				for n := range 6 {
					call := r.call(n%2 == 0 || root != "", id(n), inRequest(requestID))
					call.Field = newField(fmt.Sprint("Query.f", n%3))
					call.Field.Root = root
					calls = append(calls, r.start(call))
				}
				for _, wait := range calls {
					if wait().code == ok {
						answered++
					}
				}
				return answered
			}
			r.serve(status(500))
			for n := range 30 {
				page(fmt.Sprint(n))
			}
			r.serve(answerAfter(20 * ms))
			expect(r, "calls answered while open", page("early"), 0)
			time.Sleep(5 * time.Second)
			expect(r, "calls of the first page", page("first"), 6)
			expect(r, "calls of the second", page("second"), 6)
		})
	}
}

func TestOneClientCannotHoldTheSlots(t *testing.T) {
	for name, client := range map[string]func(n int) func(*resolvers.Input){
		"one connection of the others' address": func(int) func(*resolvers.Input) { return from("proxy", "greedy") },
		"many connections of its own address":   func(n int) func(*resolvers.Input) { return from("greedy", fmt.Sprint(n)) },
	} {
		for _, kinds := range [][]bool{{core}, {nonCore}, {nonCore, core}} {
			run(t, func(r *rig) {
				r.reload(func(s *config.Service) { s.MaxConcurrent = 512 })
				r.serve(onBadID(answerAfter(900 * ms)))
				for n := range 1000 {
					r.start(r.call(kinds[n%len(kinds)], badID(n), client(n)))
				}
				for range 3 {
					var others []func() outcome
					for n := range 20 {
						others = append(others, r.start(r.call(n%2 == 0, r.newID, from("proxy", fmt.Sprint(n)))))
					}
					for _, wait := range others {
						if o := wait(); o.code != ok || o.took > 50*ms { // The first may be held back for one call's time.
							t.Errorf("%s, core %v: %+v", name, kinds, o)
						}
					}
					time.Sleep(time.Second)
				}
			})
		}
	}
}

func TestOneClientsSlowCallsStartNoShedding(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(onBadID(answerAfter(900 * ms)))
		r.send(r.call(nonCore, r.newID))
		for n := range 600 {
			r.start(r.call(nonCore, badID(n), from("proxy", "greedy")))
		}
		for range 100 {
			expect(r, "another's call", r.send(r.call(nonCore, r.newID, from("proxy", "other"))), outcome{text: `""`, took: 20 * ms})
		}
	})
}

func TestCallsBeyondAShareWaitTheirTurn(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(func(s *config.Service) { s.MaxConcurrent = 128 })
		r.serve(answerAfter(50 * ms))
		var calls []func() outcome
		for n := range 300 {
			calls = append(calls, r.start(r.call(n%2 == 0, r.newID, from("a", "a"))))
		}
		for _, wait := range calls {
			expect(r, "code", wait().code, ok)
		}
		expect(r, "left in flight", r.state().Core.InFlight+r.state().NonCore.InFlight, 0)
	})
}

func TestOverloadingClientLosesItsOwnDataFirst(t *testing.T) {
	simulate(t, "", func(r *rig, d *dice) {
		r.serve((&pool{workers: 8, work: 20 * ms}).handler(d))
		r.flood(1600, 9*time.Second, func(int) *resolvers.Call { return r.call(nonCore, r.newID, from("proxy", "greedy")) })
		time.Sleep(5 * time.Second)
		others := &tally{}
		for n := range 160 {
			r.count(r.call(nonCore, r.newID, from("proxy", fmt.Sprint(n))), others)
			time.Sleep(25 * ms)
		}
		r.running.Wait()
		expect(r, "others' non-core calls served", others.served(), 1)
	})
}

func TestATimeoutThatARequestsOwnPausesExplainOpensNoBreaker(t *testing.T) {
	for _, heavy := range []bool{false, true} {
		run(t, func(r *rig) {
			r.serve(func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
				for heavy && ctx.Err() == nil {
					in.Meter.Received(4 << 20)
				}
				return nil, pause(ctx, time.Hour)
			})
			pool, opened := budget.NewPool(1<<40), false
			for range 30 {
				var b budget.Budget
				var account budget.Account
				b.Init(pool, budget.Limits{})
				account.Open(&b)
				call := r.call(nonCore, r.newID, func(in *resolvers.Input) { in.Meter = account.Meter(nonCore) })
				opened = opened || r.send(call).code == resolvers.CircuitOpen
			}
			expect(r, "the breaker opened", opened, !heavy)
		})
	}
}
