package guard_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

func noRetries(s *config.Service) { s.Retries = 0 }

func (r *rig) trip(isCore bool) {
	r.reload(noRetries)
	r.serve(status(500))
	r.repeat(20, isCore)
}

func TestBreakerHasHystrixDefaults(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(noRetries)
		r.repeat(1, nonCore)
		r.serve(status(500))
		r.repeat(9, nonCore)
		r.serve(answerAfter(0))
		r.repeat(1, nonCore)
		time.Sleep(11 * time.Second) // They leave the window.
		r.repeat(10, nonCore)
		r.serve(status(500))
		r.repeat(9, nonCore)
		expect(r, "20th call", r.send(r.call(nonCore)).code, resolvers.UpstreamError)
		expect(r, "21st call", r.send(r.call(nonCore)).code, resolvers.CircuitOpen)
		expect(r, "core call", r.send(r.call(core)).code, resolvers.UpstreamError)

		time.Sleep(5*time.Second - ms)
		expect(r, "just before the trial", r.send(r.call(nonCore)).code, resolvers.CircuitOpen)
		time.Sleep(ms)
		expect(r, "failed trial", r.send(r.call(nonCore)).code, resolvers.UpstreamError)
		expect(r, "state", r.state().NonCore.Breaker, "open")

		time.Sleep(5 * time.Second)
		r.serve(answerAfter(100 * ms))
		trial := r.start(r.call(nonCore))
		expect(r, "beside the trial", r.send(r.call(nonCore)).code, resolvers.CircuitOpen)
		expect(r, "state", r.state().NonCore.Breaker, "half-open")
		expect(r, "trial", trial().code, ok)
		expect(r, "state", r.state().NonCore.Breaker, "closed")
	})
}

func TestRefusalsAndDisconnectsOpenNoBreaker(t *testing.T) {
	run(t, func(r *rig) {
		for _, code := range []int{400, 401, 403, 404, 409, http.StatusTooManyRequests} {
			r.serve(status(code))
			for range 30 {
				r.send(r.call(core, as("a")))
			}
			expect(r, http.StatusText(code), r.state().Core.Breaker, "closed")
		}
		time.Sleep(11 * time.Second)
		r.serve(answerAfter(100 * ms))
		for range 30 {
			call := r.call(core)
			wait := r.start(call)
			abandon(call)
			expect(r, "abandoned call", wait().code, ok)
		}
	})
}

func TestSourceThatIgnoresItsDeadlineOpensTheBreaker(t *testing.T) {
	run(t, func(r *rig) {
		r.field.Source = &schema.Go{}
		r.serve(ignoreDeadline(50 * time.Second))
		for range 20 {
			r.start(r.call(nonCore))
		}
		time.Sleep(time.Second + ms)
		expect(r, "code", r.send(r.call(nonCore)).code, resolvers.CircuitOpen)
		expect(r, "slots held", r.state().NonCore.InFlight, 20)

		time.Sleep(5 * time.Second)
		r.start(r.call(nonCore)) // The trial hangs too, and must not be the last.
		r.serve(answerAfter(0))
		time.Sleep(7 * time.Second)
		expect(r, "next trial", r.send(r.call(nonCore)).code, ok)
	})
}

func TestOnlyTheTrialDecides(t *testing.T) {
	run(t, func(r *rig) {
		r.serve(answerAfter(6 * time.Second))
		old := r.start(r.call(core))
		r.trip(core)
		time.Sleep(5 * time.Second)
		r.serve(answerAfter(3 * time.Second))
		r.start(r.call(core))
		old()
		expect(r, "state", r.state().Core.Breaker, "half-open")
	})
}

func TestPanickingTrialDoesNotStick(t *testing.T) {
	run(t, func(r *rig) {
		r.trip(core)
		time.Sleep(5 * time.Second)
		r.serve(inTurn(panics, answerAfter(0)))
		r.send(r.call(core))
		time.Sleep(5 * time.Second)
		expect(r, "code", r.send(r.call(core)).code, ok)
	})
}

func TestBreakerOutlivesAReload(t *testing.T) {
	run(t, func(r *rig) {
		r.trip(core)
		r.reload(func(s *config.Service) { s.MaxConcurrent = 5 })
		expect(r, "same breaker settings", r.state().Core.Breaker, "open")
		r.reload(func(s *config.Service) { s.Breaker.MinCalls = 2 })
		expect(r, "new breaker settings", r.state().Core.Breaker, "closed")
		r.repeat(2, core)
		expect(r, "after two failures", r.state().Core.Breaker, "open")
	})
}

func TestFieldWithoutAServiceHasItsOwnBreaker(t *testing.T) {
	run(t, func(r *rig) {
		use := func(coordinate string) {
			r.field = newField(coordinate)
			r.field.Service = ""
		}
		r.serve(func(context.Context, resolvers.Input) (*resolvers.Reply, error) {
			return &resolvers.Reply{Items: []value.Value{value.Fail(resolvers.Wrap(resolvers.Timeout, nil))}}, nil
		})
		use("Query.a")
		r.repeat(20, core)
		r.reload(noRetries)
		use("Query.a")
		expect(r, "the failing field", r.send(r.call(core)).code, resolvers.CircuitOpen)
		expect(r, "name", r.state().Name, "Query.a")
		use("Query.b")
		expect(r, "another field", r.send(r.call(core)).code, ok)
	})
}
