// Package plan works out, once for each operation, all that does not depend on
// the data: which fields merge, which are core, and which cost a call.
//
// A plan is shared between requests. It grows only where an interface or a union
// meets a concrete type for the first time.
package plan

import (
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Plan is the plan of one operation, for one state of its conditions.
type Plan struct {
	Root *Object
	// Shareable is set when the operation makes calls, all of them have @cache, and
	// it depends on its caller only through claims and forwarded headers.
	Shareable bool
	// Err is set when the operation cannot run at all.
	Err *resolvers.Error

	planner     *Planner
	conditions  value.Value
	incremental bool
	routing     Routing
	// pace is nil once the plan is shared, when one request's pause would hold up the others.
	pace func()

	mu     sync.Mutex // held while the plan grows
	shapes map[shapeKey]*Shape
	ids    int
	size   atomic.Int64
	// returning holds the answers of [Plan.returnsHeaders].
	returning map[ast.Selection]bool
	// These serve a plan over a supergraph.
	origins map[string]*origins
	costs   map[costKey]cost
	work    int
}

// Size returns the number of fields planned so far.
func (p *Plan) Size() int { return int(p.size.Load()) }

// Object is the selection on one object type.
type Object struct {
	Def    *schema.Object
	Fields []*Field
	// Hidden lists the fetches that Fields come from, and the fields that those and others wait for.
	Hidden []*Field
	// Slots is the number of Fields that are tracked. The first CoreSlots of those are core.
	Slots, CoreSlots int
	// Defers lists the fragments deferred at this object, outer ones first.
	Defers []*Defer

	// Err is set when the selection could not be planned.
	Err *resolvers.Error

	// asked holds, for each origin of the object, the fields that it is asked for.
	asked        [][]*resolvers.Selection
	firstFetches []Successor
}

// Field is one response key of an object.
type Field struct {
	resolvers.Selection
	// Label is the response key as it starts a JSON member: `"key":`.
	Label string
	Type  *Type
	Core  bool
	// BeginsNonCore is set for a non-core field whose parent is core.
	BeginsNonCore bool

	// Auth is the rule that the caller must meet, or nil.
	Auth *schema.Auth

	// A field is filled by a call to Resolver if Calls is set, or else by Compute, or else it is
	// its parent's member Name, which a service may spell as SnakeName.
	Calls           bool
	Resolver        resolvers.Resolver
	Traits          resolvers.Traits
	Compute         Compute
	Name, SnakeName string

	// From is the hidden field whose value holds this one, in the place of the parent's value.
	From *Field
	// Inputs, unless it is nil, takes the parent's place for Resolver or Compute.
	Inputs *Inputs
	Copies []*Copy
	// CopyOf is set, counting from 1, for the hidden field that stands for one of its parent's Copies.
	CopyOf int
	// Narrows is set for the __typename of a [Shape.Probe].
	Narrows    bool
	Successors []Successor

	// Lookups is set for a subgraph's _entities, and IsLookup for the field of one of its items.
	Lookups  *Lookups
	IsLookup bool

	// Args holds the arguments when they use no variable. Otherwise it does not Exist.
	Args value.Value
	// ID numbers, from 0, the fields that are tracked or whose arguments vary.
	ID int
	// Slot is the field's place among its object's tracked fields, or Untracked.
	// A field is tracked when rendering it takes more than its parent's value: a
	// call, something deferred, or a tracked field beneath it.
	Slot int

	// Parts lists the deferred fragments that select the field; nil stands for the initial response.
	Parts  []*Defer
	Stream *Stream
}

// Timeout returns how long the field waits for its call.
func (f *Field) Timeout() time.Duration { return f.Def.TimeoutFor(f.Core) }

// Untracked is the [Field.Slot] of a field that is rendered straight from its parent's value.
const Untracked = -1

// Compute gives a field's value without a call.
type Compute func(caller *resolvers.Caller, meter *budget.Meter, parent, args value.Value) value.Value

// Type is a position's type. Exactly one of Elem, Leaf and Shape is set.
type Type struct {
	NonNull bool
	// OnFailure is the rule of null propagation, for the renderer and all that foresees its work.
	OnFailure Recovery
	Elem      *Type
	Leaf      *coerce.Serializer
	Shape     *Shape
	// Tracked is set when a value of this type may hold tracked fields.
	Tracked bool
}

// Recovery says what becomes of a position that has failed, or that null has reached from beneath.
type Recovery uint8

// The recoveries.
const (
	// Propagate makes the position above fail too.
	Propagate Recovery = iota
	// Null makes the position null.
	Null
	// Fallback gives it the field's @fallback in an outage, and otherwise null.
	Fallback
)

// Named returns the type inside any lists.
func (t *Type) Named() *Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// Defer is one use of @defer.
type Defer struct {
	Label string
	// Parent is the deferred fragment that encloses this one, or nil.
	Parent *Defer
}

// Stream is one use of @stream.
type Stream struct {
	Label     string
	directive *ast.Directive
}

// InitialCount returns how many items go with the list itself.
func (s *Stream) InitialCount(variables value.Value) value.Value {
	count := s.directive.Arguments.ForName("initialCount")
	switch {
	case count == nil:
		return value.Value{}
	case count.Value.Kind == ast.Variable:
		return variables.Get(count.Value.Raw)
	}
	return value.FromJSON([]byte(count.Value.Raw))
}

// Shape is the selection on an object type, an interface or a union.
type Shape struct {
	Def *ast.Definition
	// Object is the selection when Def is an object type. Otherwise see [Shape.For].
	Object *Object
	// Probe is set when a value does not say its type. It is loaded first, to find that out.
	Probe *Object

	plan     *Plan
	sets     []scopedSet
	ancestry ancestry
	concrete sync.Map // type name → *Object
}

// IsHidden reports whether the client never sees the shape's values.
func (s *Shape) IsHidden() bool { return s.ancestry.hidden }

// Objects implements [resolvers.SelectionSet].
func (s *Shape) Objects() iter.Seq2[*schema.Object, []*resolvers.Selection] {
	return func(yield func(*schema.Object, []*resolvers.Selection) bool) {
		for object := range s.Possible() {
			fields := make([]*resolvers.Selection, len(object.Fields))
			for i, f := range object.Fields {
				fields[i] = &f.Selection
			}
			if !yield(object.Def, fields) {
				return
			}
		}
	}
}

// Possible yields the selection on each object type that a value may have.
func (s *Shape) Possible() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		if s.Object != nil {
			yield(s.Object)
			return
		}
		for _, def := range s.plan.possibleTypes(s.Def, s.ancestry.origins) {
			if object := s.For(def.Name); object != nil && !yield(object) {
				return
			}
		}
	}
}

// For returns the selection on one possible type of an interface or a union, or
// nil when the name is not one.
func (s *Shape) For(typeName string) *Object {
	if known, ok := s.concrete.Load(typeName); ok {
		object, _ := known.(*Object)
		return object
	}
	def := s.plan.planner.objects[typeName]
	if def == nil || def.Def.Kind != ast.Object || def.Inaccessible && !s.ancestry.hidden || !s.plan.applies(s.Def.Name, def.Def) {
		return nil
	}
	s.plan.mu.Lock()
	defer s.plan.mu.Unlock()
	known, ok := s.concrete.Load(typeName)
	if !ok {
		above := s.ancestry
		above.contested = s.isContested(typeName)
		known = s.plan.object(def, s.sets, above)
		s.concrete.Store(typeName, known)
	}
	object, _ := known.(*Object)
	return object
}
