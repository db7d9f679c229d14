package graph

import (
	"slices"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// step is one field for all the parents that are known at one moment. It turns
// them into as few calls as it can. Once made, it does not change.
type step struct {
	x       *execution
	field   *plan.Field
	args    value.Value
	locals  *sync.Map
	nodes   []*node
	parents []value.Value
	places  []int
}

// advance turns queued positions into calls. None starts yet, so that every field that wants a call can join it first.
func (x *execution) advance() {
	for progress := true; progress && x.fatal == nil; {
		progress = false
		queued := x.queued
		x.queued = nil
		for _, state := range queued {
			if x.holds(state) {
				x.queued = x.slabs.stateLists.append(x.queued, state)
				continue
			}
			nodes := slices.DeleteFunc(state.parents, func(n *node) bool { return !n.waiting })
			state.parents, progress = nil, true
			x.dispatch(state.field, nodes)
		}
	}
}

// holds reports whether a batch should wait for more parents: it may while a
// call above it is still out, but not for long.
func (x *execution) holds(state *fieldState) bool {
	f := state.field
	batched := f.Def.Batch != nil || f.Traits.ManyParents && !f.Traits.Eager
	if !batched || x.late || x.now.Sub(state.since) >= batchWait {
		return false
	}
	for n := state.parents[0].parent; n.field != nil; n = n.parent {
		if n.field.Resolver != nil && x.state(n.field).waiting > 0 {
			return true
		}
	}
	return false
}

func (x *execution) dispatch(f *plan.Field, nodes []*node) {
	if len(nodes) == 0 {
		return
	}
	s, err := x.newStep(f, nodes)
	switch {
	case err != nil:
		for _, n := range nodes {
			x.settle(n, value.Fail(err))
		}
	case f.Def.Batch != nil:
		s.dispatchBatches()
	case f.Traits.ManyParents:
		waiters := x.slabs.waiters.take(len(nodes))
		for i, n := range nodes {
			waiters[i] = waiter{node: n, item: i}
		}
		s.ask(s.input(0, len(nodes)), waiters...)
	default:
		for i, n := range nodes {
			s.ask(s.input(i, i+1), waiter{node: n})
		}
	}
}

func (x *execution) newStep(f *plan.Field, nodes []*node) (*step, error) {
	if f.Def.Auth != nil {
		if err := x.authorize(f.Def.Auth); err != nil {
			return nil, err
		}
	}
	if x.locals == nil && f.Def.Capabilities().MayOverrun {
		x.Retain()
		x.locals = new(sync.Map)
	}
	s := x.slabs.steps.hold(step{x: x, field: f, args: x.args(f), locals: x.locals, nodes: nodes})
	if err := s.args.Err(); err != nil {
		return nil, err
	}
	s.parents, s.places = x.slabs.parents.take(len(nodes)), x.slabs.places.take(len(nodes))
	for i, n := range nodes {
		s.parents[i], s.places[i] = n.parent.value, i
	}
	return s, nil
}

// input returns the input for some of the step's parents.
func (s *step) input(from, to int) resolvers.Input {
	return resolvers.Input{
		Caller:        s.x.caller,
		Args:          s.args,
		Parents:       s.parents[from:to:to],
		Info:          s,
		ParentIndexes: s.places[from:to:to],
		Core:          s.field.Core,
	}
}

func (s *step) prepare(in resolvers.Input) (request resolvers.Request, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			request, err = nil, resolvers.Panicked(recovered)
		}
	}()
	if request, err = s.field.Resolver.Prepare(in); err != nil {
		return nil, err
	}
	return request, nil
}

func (s *step) call(in resolvers.Input, request resolvers.Request) resolvers.Call {
	f := s.field
	return resolvers.Call{
		Field:    f.Def,
		Resolver: f.Resolver,
		Input:    in,
		Request:  request,
		Core:     f.Core,
		Timeout:  f.Def.TimeoutFor(f.Core),
		Fresh:    s.x.op.Kind() == ast.Mutation,
	}
}

// ask prepares one request and gets its waiters their values.
func (s *step) ask(in resolvers.Input, waiters ...waiter) {
	if s.x.fatal != nil {
		return
	}
	request, err := s.prepare(in)
	if request != nil {
		s.x.board(s, in, request, waiters)
		return
	}
	v := resolvers.ValueWithoutCall(s.field.Def, err)
	for _, w := range waiters {
		s.x.answer(w, v)
	}
}
