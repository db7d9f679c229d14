package graph

import (
	"slices"

	"github.com/mainstay/mainstay/graph/plan"
)

// The fetches of different places in a plan share one call when they go to the same
// subgraph on the same terms. Each is held back, for batchWait at most, while a call
// is in flight whose reply will bring more of its kind.

// mergeGroup is the ready fields that can share a call.
type mergeGroup struct {
	plan.Successor
	initial bool
	states  []*fieldState
}

func (s *scheduler) addToGroups(groups []mergeGroup, state *fieldState) []mergeGroup {
	f := state.field
	kind, initial := plan.Successor{Def: f.Def, Core: f.Core}, slices.Contains(f.Parts, nil)
	at := slices.IndexFunc(groups, func(g mergeGroup) bool { return g.Successor == kind && g.initial == initial })
	if at < 0 {
		at, groups = len(groups), append(groups, mergeGroup{Successor: kind, initial: initial})
	}
	groups[at].states = s.memory.stateLists.append(groups[at].states, state)
	return groups
}

// dispatchGroups makes a step of each group that is not held back, and reports whether it made any.
func (s *scheduler) dispatchGroups(groups []mergeGroup) (progress bool) {
	for i, g := range groups {
		if s.mayHold(g.states...) && s.expectsMore(g.Successor, groups[i+1:]) {
			s.hold(g.states...)
		} else {
			s.dispatch(g.states...)
			progress = true
		}
	}
	return progress
}

// expectsMore reports whether a pending call, or one that is about to be made, leads to more fetches of a kind.
func (s *scheduler) expectsMore(kind plan.Successor, next []mergeGroup) bool {
	leads := func(state *fieldState) bool { return slices.Contains(state.field.Successors, kind) }
	return slices.ContainsFunc(next, func(g mergeGroup) bool { return slices.ContainsFunc(g.states, leads) }) ||
		slices.ContainsFunc(s.calls, func(c *pendingCall) bool {
			// A call that has already taken longer than the wait is no reason to begin one.
			isRecent := c.state == queued || c.state == running && s.deadlines.now.Sub(c.started) < batchWait
			return isRecent && slices.ContainsFunc(c.step.states, leads)
		})
}
