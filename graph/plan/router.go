package plan

import (
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxNesting bounds a chain of keys and @requires, which in a faulty supergraph could be a loop.
const maxNesting = 24

// router decides where each field of one object comes from. It first routes them all,
// which may turn a fetch core, and only then plans what is beneath them.
type router struct {
	*Plan
	object    *Object
	above     ancestry
	suppliers []*supplier
	// parts lists the deferred fragments that the object itself belongs to.
	parts   []*Defer
	groups  []*group
	routes  []*route
	fetches []*fetch
}

// route is a field, the client's or a hidden one, and where it comes from.
type route struct {
	*Field
	group *group
	// isInput is set for a field that the router has added, for others to wait for.
	isInput bool
	// supplies has the field's value first, and then any copies.
	supplies []supply
	// inputs is what a field with a source of the gateway's own reads of its parent.
	inputs []*route
}

type supply struct {
	*supplier
	// fetch is nil when the field is in the object's own value.
	fetch *fetch
	// optional is set for a copy that no core data needs.
	optional bool
}

// fetch is a hidden field whose value holds other fields: a call to a subgraph, or a [Copy] of the object.
type fetch struct {
	*Field
	fetchKey
	inputs []*route
	set    fetchSet
}

// fetchKey is equal for the fields that travel together.
type fetchKey struct {
	supplier *supplier
	// apart is the field that has the call to itself, if any.
	apart *schema.Field
	// deferred names the parts of a fetch that the initial response does not need, and requires is what its fields require.
	deferred, requires string
}

// route plans an object's fields over a supergraph.
func (p *Plan) route(object *Object, sets []scopedSet, groups []*group, above ancestry) {
	r := p.newRouter(object, sets, above)
	r.groups = groups
	var choices []*route
	for i, g := range groups {
		one := &route{Field: p.newField(object.Def, g, above), group: g}
		object.Fields[i], r.routes = one.Field, append(r.routes, one)
		// Fields that have no choice go first, so that the others can join their fetches.
		if len(having(r.suppliers, one.Name)) > 1 {
			choices = append(choices, one)
		} else {
			r.place(one, r.suppliers, 0)
		}
	}
	for _, one := range choices {
		r.place(one, r.suppliers, 0)
	}
	r.finish()
}

func (p *Plan) newRouter(object *Object, sets []scopedSet, above ancestry) *router {
	r := &router{Plan: p, object: object, above: above, suppliers: p.suppliers(above.origins, object.Def.Def)}
	for _, s := range sets {
		r.parts = addParts(r.parts, s.part)
	}
	return r
}

// place decides where one field comes from, out of some suppliers.
func (r *router) place(f *route, suppliers []*supplier, nesting int) {
	def := f.Def
	switch {
	case !r.spend(1) || nesting+r.above.nesting > maxNesting:
		f.fail(errTooComplex)
	case !def.Federated:
		r.readParent(f, nesting)
	case def.Root == ast.Mutation && r.above.root == ast.Mutation, def.Root == ast.Subscription && r.above.root == ast.Subscription:
		r.callDirectly(f)
	case r.above.contested:
		f.fail(resolvers.Errorf(resolvers.BadUpstreamData,
			"%s is not a member of this union in every subgraph that shares the field.", def.Parent.Def.Name))
	default:
		f.Calls, f.Resolver = false, nil
		r.supply(f, suppliers, nesting)
	}
	r.need(f, f.Core, f.Parts)
}

// callDirectly routes a field of Mutation or Subscription, which is a call of its own.
func (r *router) callDirectly(f *route) {
	for _, t := range r.planner.federation.Views(f.Def.Parent.Def.Name) {
		if t.Subgraph.Name == f.Def.Service {
			f.supplies = []supply{{supplier: &supplier{typ: t}}}
		}
	}
}

func (r *router) supply(f *route, suppliers []*supplier, nesting int) {
	able := having(suppliers, f.Name)
	isOrigin := func(s *supplier) bool { return s.isOrigin() }
	// A key is always taken from where it is.
	if at := slices.IndexFunc(able, func(s *supplier) bool { return !isOrigin(s) }); at > 0 && nesting == 0 && r.leavesParent(f, able[0]) {
		able = able[at:]
	}
	if len(able) == 0 {
		f.fail(resolvers.Errorf(resolvers.BadUpstreamData, "No subgraph can be asked for %s here.", f.Def.Coordinate))
		return
	}
	f.supplies = r.choose(f, able)
	for i := range f.supplies {
		f.supplies[i].fetch = r.fetchFor(f, f.supplies[i].supplier, nesting)
	}
}

// leavesParent reports whether a field that could come with its parent has a fetch of its own instead.
func (r *router) leavesParent(f *route, parent *supplier) bool {
	isDeferred := !slices.Contains(f.Parts, nil) && slices.ContainsFunc(r.parts, func(part *Defer) bool { return !slices.Contains(f.Parts, part) })
	return parent.typ != nil && (isDeferred || r.travelsAlone(f, parent))
}

func (r *router) travelsAlone(f *route, s *supplier) bool {
	apart := r.routing.Apart
	return f.Def.IsProtected() || apart[f.Def.Coordinate] || !f.Core && r.above.core && apart[s.typ.Subgraph.Name]
}

// fetchFor returns the fetch in which a supplier is asked for a field, or nil if that is the object's own value.
func (r *router) fetchFor(f *route, s *supplier, nesting int) *fetch {
	if s.isOrigin() && s.origin == 0 {
		return nil
	}
	key, requires := fetchKey{supplier: s}, s.requires(f.Name)
	if !s.isOrigin() {
		key.requires = printSet(requires)
		if r.travelsAlone(f, s) {
			key.apart = f.Def.In(s.typ.Subgraph)
		}
		if !slices.Contains(f.Parts, nil) {
			key.deferred = fmt.Sprint(pointers(f.Parts))
		}
	}
	if at := slices.IndexFunc(r.fetches, func(other *fetch) bool { return other.fetchKey == key }); at >= 0 {
		return r.fetches[at]
	}
	added := &fetch{Field: hiddenField(), fetchKey: key, set: fetchSet{on: r.object.Def}}
	if s.isOrigin() {
		added.CopyOf = s.origin
	} else {
		r.makeCall(added, requires, f.Parts, nesting)
	}
	r.fetches = append(r.fetches, added) // after its inputs, so that it cannot be one of them
	return added
}

// makeCall makes a fetch a call to its subgraph, and routes the fields of its representation.
func (r *router) makeCall(f *fetch, requires ast.SelectionSet, parts []*Defer, nesting int) {
	s := f.supplier
	standIns := r.planner.federation.Fetches[s.typ.Subgraph.Index]
	if f.Def = standIns.Entities; s.typ.IsQuery {
		f.Def = standIns.Root
	}
	if f.apart != nil && f.apart.Source != nil {
		f.Def = f.apart
	}
	f.Subfields, f.SubgraphType = &f.set, s.typ
	r.bindCall(f.Field)
	if s.typ.IsQuery {
		return
	}
	on := r.object.Def.Def
	keys := len(r.collect(on, []scopedSet{{set: s.key}}, false).groups)
	nearer := r.suppliers[:slices.IndexFunc(r.suppliers, func(other *supplier) bool { return other.hops == s.hops })]
	for i, g := range r.collect(on, []scopedSet{{set: s.key}, {set: requires}}, false).groups {
		if i < keys {
			f.inputs = append(f.inputs, r.hide(g, parts, nearer, nesting))
		} else {
			f.inputs = append(f.inputs, r.hide(g, parts, r.suppliers, nesting))
		}
	}
	f.Inputs = &Inputs{Typename: s.typ.Name, Keys: keys, Fields: fieldsOf(f.inputs)}
}

// hide routes a hidden field.
func (r *router) hide(g *group, parts []*Defer, suppliers []*supplier, nesting int) *route {
	f := &route{Field: r.newField(r.object.Def, g, ancestry{hidden: true}), group: g, isInput: true}
	f.Parts = slices.Clone(parts)
	r.routes = append(r.routes, f)
	r.place(f, suppliers, nesting+1)
	return f
}

// need makes all that a field waits for as core as it is, and a member of its parts.
func (r *router) need(f *route, core bool, parts []*Defer) {
	raise := func(hidden *Field, inputs []*route, core bool) {
		known := len(hidden.Parts)
		if hidden.Parts = addParts(hidden.Parts, parts...); len(hidden.Parts) == known && (hidden.Core || !core) {
			return
		}
		hidden.Core = hidden.Core || core
		for _, input := range inputs {
			input.Core, input.Parts = input.Core || core, addParts(input.Parts, parts...)
			r.need(input, core, parts)
		}
	}
	for _, s := range f.supplies {
		if s.fetch != nil {
			raise(s.fetch.Field, s.fetch.inputs, core && !s.optional)
		}
	}
	if f.inputs != nil {
		raise(&Field{}, f.inputs, core)
	}
}

// hiddenField returns a field that the client never sees, and whose value is not completed.
func hiddenField() *Field {
	return &Field{
		Selection: resolvers.Selection{Def: &schema.Field{}, Hidden: true},
		Type:      &Type{OnFailure: Null}, Args: value.NewObject(), Slot: Untracked,
	}
}

// fail gives a field an error in place of any source.
func (f *Field) fail(err *resolvers.Error) {
	f.Calls, f.Resolver = false, nil
	f.Compute = func(*resolvers.Caller, *budget.Meter, value.Value, value.Value) value.Value { return value.Fail(err) }
}

func fieldsOf(routes []*route) []*Field {
	fields := make([]*Field, len(routes))
	for i, f := range routes {
		fields[i] = f.Field
	}
	return fields
}

func pointers(parts []*Defer) (texts []string) {
	for _, part := range parts {
		texts = append(texts, fmt.Sprintf("%p", part))
	}
	return texts
}
