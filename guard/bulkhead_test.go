package guard_test

import (
	"testing"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

func fourSlots(s *config.Service) { s.MaxConcurrent = 4 }

func TestNonCoreGetsHalfAndNeverQueues(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(fourSlots)
		r.serve(answerAfter(500 * ms))
		r.start(r.call(nonCore))
		r.start(r.call(nonCore))
		for range 30 {
			o := r.send(r.call(nonCore))
			expect(r, "code", o.code, resolvers.Overloaded)
			expect(r, "wait", o.took, 0)
			expect(r, "delivery", o.err.Delivery, resolvers.Unsent)
		}
		expect(r, "breaker", r.state().NonCore.Breaker, "closed")

		r.start(r.call(core))
		second, third := r.start(r.call(core)), r.start(r.call(core))
		expect(r, "core in flight", r.state().Core.InFlight, 2)
		expect(r, "second core call", second().took, 500*ms)
		expect(r, "third core call, which queued", third().took, time.Second)
		expect(r, "pace", r.guard.MaxInFlight(r.field), 1)
	})
}

func TestAbandonedCallsMakeWayForCore(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(fourSlots)
		r.serve(answerAfter(8 * time.Second))
		var abandoned []func() outcome
		for range 4 {
			call := r.call(core)
			abandoned = append(abandoned, r.start(call))
			abandon(call)
		}
		r.serve(answerAfter(0))
		if o := r.send(r.call(core)); o.code != ok || o.took > 100*ms {
			t.Errorf("a live core call ended %+v", o)
		}
		expect(r, "non-core, whose half they hold", r.send(r.call(nonCore)).code, resolvers.Overloaded)
		ranOn := 0
		for _, wait := range abandoned {
			if wait().code == ok {
				ranOn++
			}
		}
		expect(r, "abandoned calls that ran on", ranOn, 2)
	})
}

func TestQueuedCallIsNotSentOnceAbandoned(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(func(s *config.Service) { s.MaxConcurrent = 1 })
		r.serve(answerAfter(time.Second))
		r.start(r.call(core))
		call := r.call(core)
		queued := r.start(call)
		abandon(call)
		expect(r, "code", queued().code, resolvers.Overloaded)
		expect(r, "hits", r.hits.Load(), 1)
	})
}

func TestWritesAreNeverCutShort(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(func(s *config.Service) { s.MaxConcurrent = 2 })
		r.field.Root = ast.Mutation
		r.serve(answerAfter(8 * time.Second))
		var running []func() outcome
		for range 2 {
			call := r.call(core)
			running = append(running, r.start(call))
			abandon(call)
		}
		late := r.send(r.call(core))
		expect(r, "delivery of one with little time left", late.err.Delivery, resolvers.Unsent)
		for _, wait := range running {
			expect(r, "a write whose client has gone", wait().code, ok)
		}
	})
}

func TestTimeSpentQueueingOpensNoBreaker(t *testing.T) {
	run(t, func(r *rig) {
		r.reload(func(s *config.Service) { s.MaxConcurrent = 30 })
		r.serve(answerAfter(6 * time.Second))
		for range 200 {
			r.start(r.call(core))
		}
		r.running.Wait()
		expect(r, "breaker", r.state().Core.Breaker, "closed")
		expect(r, "in flight", r.state().Core.InFlight, 0)
	})
}
