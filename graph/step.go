package graph

import (
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// step is one field for all the parents that are known at one moment. It turns
// them into as few calls as it can. Once made, it does not change.
type step struct {
	*scheduler
	// field is that of the first of states.
	field   *plan.Field
	states  []*fieldState
	args    value.Value
	locals  *sync.Map
	nodes   []*node
	parents []value.Value
	indexes []int
	// ownArgs takes the place of args for a lookup, whose arguments differ for each parent.
	ownArgs []value.Value
}

func (s *scheduler) newStep(states []*fieldState, nodes []*node) (*step, error) {
	f := states[0].field
	if err := s.tree.caller.Authorize(f.Auth); err != nil {
		return nil, err
	}
	if cut := s.tree.writesCut; cut != nil && f.Def.IsWrite() {
		return nil, cut
	}
	s.tree.readHeaders = s.tree.readHeaders || f.Def.ReadsHeaders
	if s.locals == nil && f.Def.Capabilities().MayOverrun {
		s.memory.retain() // for good: nothing tells when such a source is done with its input
		s.locals = new(sync.Map)
	}
	st := s.memory.steps.hold(step{scheduler: s, field: f, args: s.tree.args(f), locals: s.locals, nodes: nodes})
	if err := st.args.Err(); err != nil {
		return nil, err
	}
	st.states = s.memory.stateLists.take(len(states))
	copy(st.states, states)
	switch {
	case f.Inputs != nil:
		st.nodes, st.parents = s.tree.inputsOf(nodes)
	case f.IsLookup:
		st.parents, st.ownArgs = s.tree.lookupInputs(nodes)
	default:
		st.parents = s.memory.values.take(len(nodes))
		for i, n := range nodes {
			st.parents[i] = n.parent.value
		}
	}
	st.indexes = s.memory.indexes.take(len(st.nodes))
	for i := range st.indexes {
		st.indexes[i] = i
	}
	return st, nil
}

// input returns the input for some of the step's parents.
func (s *step) input(from, to int) resolvers.Input {
	return resolvers.Input{
		Caller:        s.tree.caller,
		Args:          s.argsOf(from),
		Parents:       s.parents[from:to:to],
		Info:          s,
		ParentIndexes: s.indexes[from:to:to],
		Core:          s.field.Core,
		Meter:         s.meter(),
	}
}

func (s *step) argsOf(parent int) value.Value {
	if s.ownArgs != nil {
		return s.ownArgs[parent]
	}
	return s.args
}

// meter returns nil for a write, which nothing may stop once it is sent.
func (s *step) meter() *budget.Meter {
	if s.field.Def.IsWrite() {
		return nil
	}
	return s.tree.account.Meter(s.field.Core)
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
		Timeout:  f.Timeout(),
		Fresh:    s.tree.op.Kind() == ast.Mutation,
	}
}

// askForEach gives each parent a request. Parents that agree in all that it reads of them, such as
// posts with one author, get the same one, which shows on the `nested` row of scripts/bench.
func (s *step) askForEach() {
	var prepared table[string, resolvers.Request]
	for i, n := range s.nodes {
		reads, in := s.readsOfParent(i), s.input(i, i+1)
		if request := prepared[string(reads)]; request != nil {
			s.askWith(request, in, waiter{node: n})
			continue
		}
		key := string(reads)
		if request := s.ask(in, waiter{node: n}); key != "" {
			prepared.put(key, request)
		}
	}
}

// readsOfParent returns the text of all that a request reads of a parent, or nil if that is unknown or not worth comparing.
// It is valid until the tree next changes.
func (s *step) readsOfParent(i int) []byte {
	if len(s.nodes) == 1 {
		return nil
	}
	text := s.memory.text[:0]
	for _, name := range s.field.Traits.ParentMembers {
		member := s.parents[i].Get(name)
		if member.Native() != nil || member.IsLarge() {
			return nil
		}
		text = append(member.AppendJSON(text), ',')
	}
	s.memory.text = text
	return text
}

// ask prepares one request and gets its waiters their values. It returns the request, or nil if none was needed.
func (s *step) ask(in resolvers.Input, waiters ...waiter) resolvers.Request {
	return s.askWith(nil, in, waiters...)
}

// askWith is [step.ask], which prepares no request if it is given one.
func (s *step) askWith(request resolvers.Request, in resolvers.Input, waiters ...waiter) resolvers.Request {
	var err error
	if refusal := s.tree.allocate(len(waiters)*bytesPerWaiter, s.field.Core); refusal != nil {
		request, err = nil, refusal
	} else if request == nil {
		request, err = s.prepare(in)
	}
	if request != nil {
		s.enqueue(in, request, waiters)
		return request
	}
	v := resolvers.ValueWithoutCall(s.field.Def, err)
	for _, w := range waiters {
		s.answer(w, v)
	}
	return nil
}
