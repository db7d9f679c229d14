package guard_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

func TestTimeout(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(answerAfter(time.Minute))
		o := r.send(r.call(nonCore))
		expect(r, "code", o.code, resolvers.Timeout)
		expect(r, "time", o.took, time.Second)
		expect(r, "hits", r.hits.Load(), 1)
	})
}

func TestSourceGetsAnOrdinaryContext(t *testing.T) {
	run(t, func(r *rig) {
		type key struct{}
		var kept context.Context
		r.serve(func(ctx context.Context, _ resolvers.Input) (*resolvers.Reply, error) {
			kept = ctx
			deadline, _ := ctx.Deadline()
			expect(r, "time left", time.Until(deadline), time.Second)
			child, cancel := context.WithCancel(ctx)
			defer cancel()
			expect(r, "value", child.Value(key{}), "v")
			<-child.Done()
			expect(r, "error", child.Err(), context.DeadlineExceeded)
			return nil, child.Err()
		})
		_, err := r.guard.Send(context.WithValue(context.Background(), key{}, "v"), r.call(nonCore))
		expect(r, "code", resolvers.AsError(err).Code, resolvers.Timeout)

		r.serve(func(ctx context.Context, _ resolvers.Input) (*resolvers.Reply, error) {
			kept = ctx
			return &resolvers.Reply{}, nil
		})
		r.send(r.call(core))
		expect(r, "after the call", kept.Err(), context.Canceled)
	})
}

func TestPanicCostsOneCall(t *testing.T) {
	for _, hedge := range []time.Duration{0, 10 * ms} {
		run(t, func(r *rig) {
			r.reload(func(s *config.Service) { s.MaxConcurrent = 1 })
			r.field.Hedge = hedge
			r.serve(inTurn(panics, answerAfter(0)))
			o := r.send(r.call(core))
			expect(r, "code", o.code, resolvers.Internal)
			expect(r, "leak", strings.Contains(o.err.Public(), "secret"), false)
			expect(r, "next call", r.send(r.call(core)).code, ok)
		})
	}
}

func TestWriteIsSentOnceAndNeverShared(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Root, r.field.Hedge, r.field.Cache = ast.Mutation, ms, &schema.Cache{TTL: time.Hour, StaleIfError: time.Hour}
		r.serve(answerAfter(100 * ms))
		first, second := r.start(r.call(core)), r.start(r.call(core))
		first()
		second()
		r.serve(status(http.StatusServiceUnavailable))
		call := r.call(core)
		o := r.send(call)
		expect(r, "delivery", o.err.Delivery, resolvers.Unclear)
		expect(r, "hits", r.hits.Load(), 3)
		_, stale := r.guard.Stale(call, 0)
		expect(r, "stale", stale, false)

		time.Sleep(5 * time.Second)
		r.repeat(20, core)
		o = r.send(r.call(core))
		expect(r, "code", o.code, resolvers.CircuitOpen)
		expect(r, "delivery when rejected", o.err.Delivery, resolvers.Unsent)
	})
}

func TestLateAnswerStandsOnlyForAWrite(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(ignoreDeadline(11 * time.Second))
		expect(r, "read", r.send(r.call(core)).code, resolvers.Timeout)
		r.field.Root = ast.Mutation
		expect(r, "write", r.send(r.call(core)).code, ok)
	})
}

func TestDrillsTouchNobodyElse(t *testing.T) {
	drilled := func(target string, stall time.Duration) func(*resolvers.Input) {
		return func(in *resolvers.Input) { in.Caller.Drills = []resolvers.Drill{{Target: target, Stall: stall}} }
	}
	run(t, func(r *rig) {
		r.field.Cache = &schema.Cache{TTL: time.Minute, StaleIfError: time.Hour}
		expect(r, "another target", r.send(r.call(nonCore, drilled("other", 0))).code, ok)
		for range 30 {
			call := r.call(nonCore, drilled("shop", 0))
			expect(r, "failed", r.send(call).code, resolvers.UpstreamError)
			_, stale := r.guard.Stale(call, 0)
			expect(r, "stale", stale, true)
		}
		stalled := r.start(r.call(nonCore, drilled("Product.reviews", time.Hour)))
		expect(r, "bystander", r.send(r.call(nonCore)), outcome{text: `""`})
		expect(r, "stalled", stalled().code, resolvers.Timeout)
		expect(r, "stalled for", stalled().took, time.Second)
		expect(r, "delayed", r.send(r.call(nonCore, drilled("shop", 300*ms))), outcome{text: `""`, took: 300 * ms})
		expect(r, "breaker", r.state().NonCore.Breaker, "closed")
		expect(r, "hits", r.hits.Load(), 1)
	})
}

func TestAttemptsAreCountedForTheCallThatMadeThem(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Cache, r.field.Batch = &schema.Cache{TTL: time.Minute}, &schema.Batch{Max: 10, Window: ms}
		r.serve(inTurn(status(500), answerAfter(0)))
		for _, want := range []int32{2, 0} {
			ctx, attempts := guard.WithAttempts(context.Background())
			_, err := r.guard.Send(ctx, r.call(core, keys(`[1]`)))
			expect(r, "error", err, nil)
			expect(r, "attempts", attempts.Load(), want)
		}
	})
}

func TestMemoryIsHeldOnlyWhileItIsUsed(t *testing.T) {
	retained := func(call *resolvers.Call) int32 { return call.Owner.(*page).retained.Load() }
	run(t, func(r *rig) {
		r.field.Hedge, r.field.Cache = 10*ms, &schema.Cache{}
		r.serve(inTurn(ignoreDeadline(500*ms), answerAfter(10*ms)))
		first, second := r.call(nonCore), r.call(nonCore)
		wait := r.start(first)
		r.send(second)
		wait()
		expect(r, "held for the hedge's loser", retained(first) > 0, true)
		time.Sleep(time.Second)
		expect(r, "held afterwards", retained(first)+retained(second), 0)

		r.field.Batch = &schema.Batch{Max: 10, Window: ms}
		first, second = r.call(core, keys(`[1]`)), r.call(core, keys(`[2]`))
		r.start(first)
		r.send(second)
		expect(r, "held by the items of a merged call", retained(first) > 0, true)
		expect(r, "held by a key that was merged", retained(second), 0)
	})
}

func TestCancellationEndsOnlyItsOwnCall(t *testing.T) {
	for name, arrange := range map[string]func(r *rig, call *resolvers.Call){
		"sending":                func(*rig, *resolvers.Call) {},
		"hedged":                 func(r *rig, _ *resolvers.Call) { r.field.Hedge = ms },
		"pausing before a retry": func(r *rig, _ *resolvers.Call) { r.serve(inTurn(status(500), answerAfter(100*ms))) },
		"stalled by a drill": func(_ *rig, call *resolvers.Call) {
			call.Input.Caller.Drills = []resolvers.Drill{{Target: "shop", Stall: time.Second}}
		},
		"making a shared call": func(r *rig, _ *resolvers.Call) { r.field.Cache = &schema.Cache{} },
		"waiting for a shared call": func(r *rig, _ *resolvers.Call) {
			r.field.Cache = &schema.Cache{}
			r.start(r.call(core, keys(`[1]`)))
		},
		"in a merged batch": func(r *rig, _ *resolvers.Call) { r.field.Batch = &schema.Batch{Max: 10, Window: ms} },
	} {
		run(t, func(r *rig) {
			r.serve(answerAfter(100 * ms))
			call := r.call(core, keys(`[1]`))
			arrange(r, call)
			ctx, cancel := context.WithCancel(context.Background())
			time.AfterFunc(10*ms, cancel)
			r.running.Go(func() {
				start := time.Now()
				_, err := r.guard.Send(ctx, call)
				expect(r, name+": outage", resolvers.AsError(err).IsOutage(), true)
				expect(r, name+": time", time.Since(start), 10*ms)
			})
			synctest.Wait()
			expect(r, name+": another request", r.send(r.call(core, keys(`[1]`))).text, `":1"`)
		})
	}
}

func TestSubscribe(t *testing.T) {
	run(t, func(r *rig) {
		open := func() (resolvers.Events, resolvers.Code) {
			events, err := r.guard.Subscribe(context.Background(), r.call(core))
			if coded, failed := errors.AsType[*resolvers.Error](err); failed {
				return nil, coded.Code
			}
			return events, ok
		}
		events, _ := open()
		n := 0
		for range events {
			if n++; n == 30 {
				break
			}
		}
		expect(r, "events, long past the timeout", n, 30)

		for _, step := range []struct {
			service handler
			times   int
			want    resolvers.Code
		}{
			{panics, 1, resolvers.Internal},
			{answerAfter(time.Minute), 1, resolvers.Timeout},
			{status(500), 19, resolvers.UpstreamError},
			{answerAfter(0), 1, resolvers.CircuitOpen},
		} {
			r.serve(step.service)
			for range step.times {
				_, code := open()
				expect(r, "code", code, step.want)
			}
		}
		synctest.Wait()
	})
}

func benchmark(b *testing.B, prepare func(r *rig)) {
	r := newRig(b, nil)
	reply := &resolvers.Reply{}
	r.serve(func(context.Context, resolvers.Input) (*resolvers.Reply, error) { return reply, nil })
	prepare(r)
	call := r.call(nonCore, as("Bearer 0123456789abcdef0123456789abcdef"))
	b.ReportAllocs()
	for b.Loop() {
		if err := r.guard.Admit(call.Input.Caller, call.Field, call.Core); err != nil {
			b.Fatal(err)
		}
		if _, err := r.guard.Send(context.Background(), call); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkHealthyCall(b *testing.B) { benchmark(b, func(*rig) {}) }

func BenchmarkCacheHit(b *testing.B) {
	benchmark(b, func(r *rig) { r.field.Cache = &schema.Cache{TTL: time.Hour} })
}

func BenchmarkSharableCall(b *testing.B) {
	benchmark(b, func(r *rig) { r.field.Cache = &schema.Cache{} })
}
