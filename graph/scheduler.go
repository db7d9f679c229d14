package graph

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// batchWait is how long a batch waits for parents that are still on their way.
const batchWait = 10 * time.Millisecond

// scheduler makes the calls that a tree waits for. A field's ready positions
// become a step, a step becomes pending calls, and those run from queues.
type scheduler struct {
	memory    *memory
	tree      *tree
	deadlines *deadlines
	guard     resolvers.Guard
	// ctx has the request's values, and never ends.
	ctx    context.Context
	locals *sync.Map // made for the first call that may want it

	// calls lists every call so far. Those from firstNew on are not in a queue yet.
	calls    []*pendingCall
	firstNew int
	queues   []*queue
	// timeoutAt is a time before which no waiter times out.
	timeoutAt time.Time
}

// enqueueReady turns ready positions into pending calls. None runs yet, so that
// every field that wants a call can join it first.
func (s *scheduler) enqueueReady() {
	t := s.tree
	for progress := true; progress && t.fatal == nil; {
		progress = false
		ready := t.ready
		t.ready = nil
		for _, state := range ready {
			if s.waitsForMoreParents(state) {
				t.ready = s.memory.stateLists.append(t.ready, state)
				continue
			}
			nodes := slices.DeleteFunc(state.ready, func(n *node) bool { return !n.waiting })
			state.ready, state.since, progress = nil, time.Time{}, true
			s.dispatch(state.field, nodes)
		}
	}
}

// waitsForMoreParents reports whether a batch should be held back: it may be while
// a call above it is still in flight, but not for long.
func (s *scheduler) waitsForMoreParents(state *fieldState) bool {
	f, now := state.field, s.deadlines.now
	if batched := f.Def.Batch != nil || f.Traits.ManyParents && !f.Traits.Eager; !batched || s.deadlines.passed {
		return false
	}
	if state.since = earlier(state.since, now); now.Sub(state.since) >= batchWait {
		return false
	}
	for n := state.ready[0].parent; n.field != nil; n = n.parent {
		if n.field.Resolver != nil && s.tree.state(n.field).waiting > 0 {
			return true
		}
	}
	return false
}

func (s *scheduler) dispatch(f *plan.Field, nodes []*node) {
	if len(nodes) == 0 {
		return
	}
	st, err := s.newStep(f, nodes)
	switch {
	case err != nil:
		for _, n := range nodes {
			s.tree.resolve(n, value.Fail(err))
		}
	case f.Def.Batch != nil:
		st.dispatchBatches()
	case f.Traits.ManyParents:
		waiters := s.memory.waiters.take(len(nodes))
		for i, n := range nodes {
			waiters[i] = waiter{node: n, item: i}
		}
		st.ask(st.input(0, len(nodes)), waiters...)
	default:
		for i, n := range nodes {
			st.ask(st.input(i, i+1), waiter{node: n})
		}
	}
}

// nextDue returns when a call next times out, or a batch has waited long enough.
func (s *scheduler) nextDue() time.Time {
	due := s.timeoutAt
	for _, state := range s.tree.ready {
		due = earlier(due, state.since.Add(batchWait))
	}
	return due
}

// applyCompletions gives the tree all that the calls have posted.
func (s *scheduler) applyCompletions() {
	for _, c := range s.memory.inbox.take() {
		if c.call != nil {
			s.complete(c.call)
		} else {
			s.tree.resolve(c.node, c.value)
		}
	}
}

// forgetCalls keeps later calls from sharing anything with earlier ones.
func (s *scheduler) forgetCalls() {
	s.locals = nil
	s.memory.forgetKeys()
}

// abandonCalls tells the guards that nobody wants the answers that are still to come.
func (s *scheduler) abandonCalls() {
	for _, c := range s.calls {
		if c.state != completed {
			c.abandoned.Store(true)
		}
	}
}
