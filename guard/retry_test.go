package guard_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

func fail(err *resolvers.Error) handler {
	return func(context.Context, resolvers.Input) (*resolvers.Reply, error) { return nil, err }
}

func TestWhatIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		first handler
		hits  int64
	}{
		"500":           {status(500), 2},
		"429":           {status(429), 2},
		"no connection": {fail(resolvers.Wrap(resolvers.Unavailable, nil)), 2},
		"404":           {status(404), 1},
		"302":           {status(302), 1},
		"501":           {status(501), 1},
		"bad data":      {fail(resolvers.Wrap(resolvers.BadUpstreamData, nil)), 1},
		"panic":         {panics, 1},
	} {
		run(t, func(r *rig) {
			r.serve(inTurn(c.first, answerAfter(0)))
			expect(r, name+" succeeds", r.send(r.call(core)).code == ok, c.hits == 2)
			expect(r, name+" hits", r.hits.Load(), c.hits)
		})
	}
}

func TestRetriesFollowTheSettingWithJitter(t *testing.T) {
	pauses := map[time.Duration]bool{}
	for range 5 {
		run(t, func(r *rig) {
			r.reload(func(s *config.Service) { s.Retries = 2 })
			r.serve(status(500))
			o := r.send(r.call(core))
			expect(r, "code", o.code, resolvers.UpstreamError)
			expect(r, "hits", r.hits.Load(), 3)
			expect(r, "paused 50 ms and 100 ms, give or take", o.took >= 100*ms && o.took <= 200*ms, true)
			pauses[o.took] = true
		})
	}
	if len(pauses) == 1 {
		t.Error("every call paused alike")
	}
}

func TestRetryAfter(t *testing.T) {
	run(t, func(r *rig) {
		busy := fail(&resolvers.Error{Code: resolvers.UpstreamError, Status: 503, RetryAfter: 2 * time.Second})
		r.serve(inTurn(busy, answerAfter(0), busy))
		if o := r.send(r.call(core)); o.code != ok || o.took < 2*time.Second || o.took > 2100*ms {
			t.Errorf("with time to wait: %+v", o)
		}
		if o := r.send(r.call(nonCore)); o.code != resolvers.UpstreamError || o.took != 0 {
			t.Errorf("with no time to wait: %+v", o)
		}
	})
}

func TestTimeoutCoversRetries(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(inTurn(status(500), answerAfter(time.Minute)))
		o := r.send(r.call(nonCore))
		expect(r, "code", o.code, resolvers.Timeout)
		expect(r, "time", o.took, time.Second)
	})
}

func TestNoRetryOnceAbandoned(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(status(500))
		call := r.call(core)
		wait := r.start(call) // It is now pausing.
		abandon(call)
		expect(r, "code", wait().code, resolvers.UpstreamError)
		expect(r, "hits", r.hits.Load(), 1)
	})
}

func TestRetryDoesNotRepeatOnAnOpenBreaker(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(func(s *config.Service) { s.Retries, s.Breaker.MinCalls = 3, 1 })
		r.serve(status(500))
		expect(r, "the call that opens it", r.send(r.call(core)).code, resolvers.UpstreamError)
		o := r.send(r.call(core))
		expect(r, "the next", o.code, resolvers.CircuitOpen)
		expect(r, "its time", o.took, 0)
		expect(r, "hits", r.hits.Load(), 1)
	})
}

func TestBudgetBoundsVolume(t *testing.T) {
	for name, service := range map[string]handler{"retries": status(500), "hedges": answerAfter(time.Minute)} {
		run(t, func(r *rig) {
			r.reload(func(s *config.Service) { s.Retries, s.Breaker.MinCalls = 3, 1_000_000 })
			r.field.Hedge = 100 * ms
			r.serve(service)
			r.repeat(1000, nonCore)
			if hits := r.hits.Load(); hits < 1050 || hits > 1100 {
				t.Errorf("with %s, 1000 calls in a row became %d", name, hits)
			}
		})
	}
}

func TestOneClientCannotUseUpTheRetries(t *testing.T) {
	type sender func(n int) func(*resolvers.Input)
	for name, c := range map[string]struct{ greedy, other sender }{
		"one connection at a shared address": {
			greedy: func(int) func(*resolvers.Input) { return from("proxy", "greedy") },
			other:  func(n int) func(*resolvers.Input) { return from("proxy", "other"+strconv.Itoa(n)) },
		},
		"many connections at its own": {
			greedy: func(n int) func(*resolvers.Input) { return from("greedy", strconv.Itoa(n)) },
			other:  func(n int) func(*resolvers.Input) { return from("other"+strconv.Itoa(n), "other"+strconv.Itoa(n)) },
		},
	} {
		run(t, func(r *rig) {
			r.reload(func(s *config.Service) { s.Breaker.MinCalls = 1_000_000 })
			for round := range 10 {
				r.serve(status(500))
				for n := range 100 {
					r.send(r.call(nonCore, r.newID, c.greedy(100*round+n)))
				}
				r.serve(inTurn(status(500), answerAfter(ms)))
				expect(r, "beside "+name+", a call that failed once", r.send(r.call(nonCore, r.newID, c.other(round))).code, "")
			}
		})
	}
}

func TestHedge(t *testing.T) {
	failAfter := func(d time.Duration, code int) handler {
		return func(ctx context.Context, in resolvers.Input) (*resolvers.Reply, error) {
			time.Sleep(d)
			return status(code)(ctx, in)
		}
	}
	for name, c := range map[string]struct {
		first, second handler
		code          resolvers.Code
		took          time.Duration
		hits          int64
	}{
		"quick":              {answerAfter(50 * ms), nil, ok, 50 * ms, 1},
		"the second wins":    {answerAfter(900 * ms), answerAfter(20 * ms), ok, 120 * ms, 2},
		"the first wins":     {answerAfter(150 * ms), answerAfter(900 * ms), ok, 150 * ms, 2},
		"the second fails":   {answerAfter(500 * ms), status(500), ok, 500 * ms, 2},
		"the second panics":  {answerAfter(500 * ms), panics, ok, 500 * ms, 2},
		"the first fails":    {failAfter(150*ms, 500), answerAfter(200 * ms), ok, 300 * ms, 2},
		"both fail":          {failAfter(150*ms, 500), failAfter(200*ms, 502), resolvers.UpstreamError, 300 * ms, 2},
		"a refusal is final": {failAfter(150*ms, 404), answerAfter(900 * ms), resolvers.NotFound, 150 * ms, 2},
		"an early failure":   {status(500), nil, resolvers.UpstreamError, 0, 1},
		"neither is in time": {answerAfter(time.Minute), answerAfter(time.Minute), resolvers.Timeout, time.Second, 2},
	} {
		run(t, func(r *rig) {
			r.reload(noRetries)
			r.field.Hedge = 100 * ms
			r.serve(inTurn(c.first, c.second))
			o := r.send(r.call(nonCore))
			expect(r, name+": code", o.code, c.code)
			expect(r, name+": time", o.took, c.took)
			time.Sleep(ms)
			expect(r, name+": hits", r.hits.Load(), c.hits)
			expect(r, name+": left in flight", r.state().NonCore.InFlight, 0)
		})
	}
}

func TestHedgesThatWinAreFreeAndLosersAreNoFailures(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Hedge = 10 * ms
		for range 50 {
			r.serve(inTurn(answerAfter(time.Minute), answerAfter(0)))
			expect(r, "outcome", r.send(r.call(nonCore)), outcome{text: `""`, took: 10 * ms})
		}
	})
}
