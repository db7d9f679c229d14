package graph

import (
	"context"
	"slices"
	"sync"
	"time"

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
		groups := make([]mergeGroup, 0, 4)
		for _, state := range ready {
			switch {
			case state.field.Def.Capabilities().MergesFields:
				groups = s.addToGroups(groups, state)
			case s.waitsForMoreParents(state):
				s.hold(state)
			default:
				s.dispatch(state)
				progress = true
			}
		}
		progress = s.dispatchGroups(groups) || progress
	}
}

// waitsForMoreParents reports whether a batch should be held back, because a call above it is still in flight.
func (s *scheduler) waitsForMoreParents(state *fieldState) bool {
	f := state.field
	if batched := f.Def.Batch != nil || f.Traits.ManyParents && !f.Traits.Eager; !batched || !s.mayHold(state) {
		return false
	}
	for n := state.ready[0].parent; n.field != nil; n = n.parent {
		if (n.field.Calls || n.field.From != nil) && s.tree.state(n.field).waiting > 0 {
			return true
		}
	}
	return false
}

// mayHold reports whether none of some fields has been held back for as long as it may be.
func (s *scheduler) mayHold(states ...*fieldState) bool {
	return !s.deadlines.passed && !slices.ContainsFunc(states, func(state *fieldState) bool {
		return !state.since.IsZero() && s.deadlines.now.Sub(state.since) >= batchWait
	})
}

func (s *scheduler) hold(states ...*fieldState) {
	for _, state := range states {
		state.since = earlier(state.since, s.deadlines.now)
		s.tree.ready = s.memory.stateLists.append(s.tree.ready, state)
	}
}

// dispatch makes one step of the ready positions of some fields. Those differ only if their source merges fields.
func (s *scheduler) dispatch(states ...*fieldState) {
	f, nodes := states[0].field, states[0].ready
	for i, state := range states {
		if i > 0 {
			nodes = append(s.memory.nodeLists.grow(nodes, len(state.ready)), state.ready...)
		}
		state.ready, state.since = nil, time.Time{}
	}
	if nodes = slices.DeleteFunc(nodes, func(n *node) bool { return !n.waiting }); len(nodes) == 0 {
		return
	}
	st, err := s.newStep(states, nodes)
	if err == nil {
		nodes = st.nodes
	}
	switch {
	case err != nil:
		for _, n := range nodes {
			s.tree.resolve(n, value.Fail(err))
		}
	case len(nodes) == 0:
	case f.Def.Batch != nil:
		st.dispatchBatches()
	case f.Traits.ManyParents:
		waiters := s.memory.waiters.take(len(nodes))
		for i, n := range nodes {
			waiters[i] = waiter{node: n, item: i}
		}
		st.ask(st.input(0, len(nodes)), waiters...)
	default:
		st.askForEach()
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
