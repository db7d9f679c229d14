package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Planner plans the operations of one schema.
type Planner struct {
	// schema has all types, and visible only what clients see.
	schema, visible *ast.Schema
	federation      *schema.Federation
	objects         map[string]*schema.Object // with the introspection types
	leaves          map[string]*coerce.Serializer
	resolvers       map[*schema.Field]resolvers.Resolver
	// returningHeaders names the reads that have returnHeaders.
	returningHeaders map[fieldName]bool
}

// NewPlanner returns a planner. bound may be nil when the plans will only be looked at.
func NewPlanner(s *schema.Schema, bound map[*schema.Field]resolvers.Resolver) *Planner {
	p := &Planner{
		schema:     s.Full,
		visible:    s.AST,
		federation: s.Federation,
		objects:    maps.Clone(s.Objects),
		leaves:     map[string]*coerce.Serializer{},
		resolvers:  bound,

		returningHeaders: readsReturningHeaders(s),
	}
	for name, def := range s.Full.Types {
		if def.IsLeafType() {
			p.leaves[name] = coerce.Leaf(def)
		} else if def.Kind == ast.Object && isMeta(name) {
			p.objects[name] = &schema.Object{Def: def}
		} else if def.Kind == ast.Interface && s.Federation != nil {
			p.objects[name] = interfaceModel(s, def)
		}
	}
	return p
}

// Plan plans a valid operation. conditions holds the variables that decide its
// @skip, @include, @defer and @stream. Unless incremental is set, the last two are ignored.
// pace, unless it is nil, is called for each field and may pause.
func (p *Planner) Plan(op *ast.OperationDefinition, conditions value.Value, incremental bool, routing Routing, pace func()) *Plan {
	plan := &Plan{
		planner:     p,
		conditions:  conditions,
		incremental: incremental && op.Operation != ast.Subscription,
		routing:     routing,
		shapes:      map[shapeKey]*Shape{},
		pace:        pace,
	}
	defer func() { plan.pace = nil }()
	root := p.schema.Query
	switch op.Operation {
	case ast.Mutation:
		root = p.schema.Mutation
	case ast.Subscription:
		root = p.schema.Subscription
	case ast.Query:
	}
	above := ancestry{root: op.Operation, core: true}
	if p.federation != nil {
		plan.origins, plan.costs = map[string]*origins{}, map[costKey]cost{}
		above.origins = plan.originsOf()
	}
	plan.Root = plan.object(p.objects[root.Name], []scopedSet{{set: op.SelectionSet}}, above)
	if !plan.spend(0) {
		plan.Err = errTooComplex
	}
	calls, private := sharing(plan.Root)
	plan.Shareable = calls && !private
	return plan
}

// sharing reports whether a selection makes calls, and whether anything in it
// must be done for each request. What an abstract type will need is not known yet.
func sharing(object *Object) (calls, private bool) {
	for _, f := range slices.Concat(object.Hidden, object.Fields) {
		if f.Def.Capabilities().ReadsAnything || f.Def.Inputs()&expr.Headers != 0 || f.Calls && f.Def.Cache == nil {
			return true, true
		}
		calls = calls || f.Calls
		if shape := f.Type.Named().Shape; shape != nil {
			if shape.Object == nil {
				return true, true
			}
			below, private := sharing(shape.Object)
			if calls = calls || below; private {
				return true, true
			}
		}
	}
	return calls, false
}

// ancestry is what a selection inherits from the field above it.
type ancestry struct {
	root      ast.Operation // set for the operation's own selection only
	core      bool
	snakeCase bool

	// The rest is for a plan over a supergraph. alternatives is nil when they are the origins.
	origins, alternatives *origins
	// hidden is set beneath a hidden field, and nesting counts those above.
	hidden  bool
	nesting int
	// contested is set for an object whose fields must all fail. See [Shape.isContested].
	contested bool
}

func (p *Plan) object(def *schema.Object, sets []scopedSet, above ancestry) *Object {
	// A mutation's fields run in order, so none of them can be put off.
	c := p.collect(def.Def, sets, p.incremental && above.root != ast.Mutation)
	object := &Object{Def: def, Defers: c.defers, Fields: make([]*Field, len(c.groups))}
	if above.origins != nil {
		p.route(object, sets, c.groups, above)
	} else {
		for i, g := range c.groups {
			object.Fields[i] = p.newField(def, g, above)
			p.planType(object.Fields[i], g, p.below(object.Fields[i], above))
		}
	}
	p.assignSlots(object)
	return object
}

// assignSlots decides which fields are tracked, and numbers them.
func (p *Plan) assignSlots(o *Object) {
	all := slices.Concat(o.Hidden, o.Fields)
	for _, core := range [...]bool{true, false} {
		o.CoreSlots = o.Slots
		for _, f := range all {
			isTracked := f.Calls || f.Inputs != nil || f.CopyOf > 0 || f.Narrows || f.Type.Tracked || f.Stream != nil || len(f.Parts) > 1
			if f.Core != core {
				continue
			}
			if isTracked {
				f.Slot = o.Slots
				o.Slots++
			}
			if isTracked || !f.Args.Exists() {
				f.ID = p.ids
				p.ids++
			}
		}
	}
	p.size.Add(int64(len(o.Hidden) + len(o.Fields)))
}

// newField plans all of a field but its type.
func (p *Plan) newField(parent *schema.Object, g *group, above ancestry) *Field {
	if p.pace != nil {
		p.pace()
	}
	node := g.nodes[0]
	def := definition(parent, node.Name)
	f := &Field{
		Selection: resolvers.Selection{Def: def, Key: node.Alias, Nodes: g.nodes, Hidden: above.hidden},
		Label:     `"` + node.Alias + `":`,
		Name:      node.Name,
		Core:      above.core && (above.hidden || def.IsCore()),
		Slot:      Untracked,
		Parts:     addParts(nil, g.parts...),
	}
	if f.BeginsNonCore = above.core && !f.Core; !f.Hidden {
		f.Auth = def.Auth
	}
	// A list that two parts deliver would arrive twice, so it is not streamed.
	if d := p.active(node.Directives, "stream"); d != nil && p.incremental && len(f.Parts) == 1 && !p.itemsReturnHeaders(g) {
		f.Stream = &Stream{Label: labelOf(d), directive: d}
	}
	p.bind(f, above)
	if !slices.ContainsFunc(node.Arguments, func(arg *ast.Argument) bool { return hasVariable(arg.Value) }) {
		f.Args = Arguments(p.planner.visible, f, value.Value{})
	}
	return f
}

// below returns what a field's selection inherits.
func (*Plan) below(f *Field, above ancestry) ancestry {
	below := ancestry{core: f.Core, snakeCase: above.snakeCase, hidden: f.Hidden, nesting: above.nesting}
	if f.Calls {
		below.snakeCase = f.Traits.SnakeCase
	}
	return below
}

func (p *Plan) planType(f *Field, g *group, below ancestry) {
	f.Type = p.typeOf(f.Def.Def.Type, g, below)
	if shape := f.Type.Named().Shape; shape != nil {
		f.Subfields = shape
	}
	if f.Def.Entities != nil {
		f.Lookups = &Lookups{plan: p, entities: f, group: g}
	}
	if f.Def.Fallback.Exists() && !f.Type.NonNull && !f.Hidden {
		f.Type.OnFailure = Fallback
	}
}

// Arguments returns a field's coerced arguments, or a failed value.
func Arguments(s *ast.Schema, f *Field, variables value.Value) value.Value {
	args, err := coerce.Arguments(s, f.Def.Def.Arguments, f.Nodes[0].Arguments, variables)
	if err != nil {
		return value.Fail(resolvers.Errorf(resolvers.BadUserInput, "Invalid argument %v.", err))
	}
	return args
}

func hasVariable(v *ast.Value) bool {
	return v.Kind == ast.Variable ||
		slices.ContainsFunc(v.Children, func(child *ast.ChildValue) bool { return hasVariable(child.Value) })
}

func (p *Plan) typeOf(t *ast.Type, g *group, below ancestry) *Type {
	planned := &Type{NonNull: t.NonNull, OnFailure: Null}
	if t.NonNull && !below.hidden { // a hidden field's failure costs only the fields that need it
		planned.OnFailure = Propagate
	}
	if t.Elem != nil {
		planned.Elem = p.typeOf(t.Elem, g, below)
		planned.Tracked = planned.Elem.Tracked
	} else if planned.Leaf = p.planner.leaves[t.NamedType]; planned.Leaf == nil {
		planned.Shape = p.shape(p.planner.schema.Types[t.NamedType], g, below)
		object := planned.Shape.Object
		planned.Tracked = object == nil || object.Slots > 0 || len(object.Defers) > 0
	}
	return planned
}

// shapeKey identifies a shape by what it is made from. The implementations of an
// interface mostly select the same things, and so share all that is beneath them.
type shapeKey struct {
	def      *ast.Definition
	ancestry ancestry
	first    *ast.Field
	part     *Defer
	others   string
}

func keyOf(def *ast.Definition, g *group, below ancestry) shapeKey {
	var others strings.Builder
	for i := 1; i < len(g.nodes); i++ {
		fmt.Fprintf(&others, "%p%p", g.nodes[i], g.parts[i])
	}
	return shapeKey{def, below, g.nodes[0], g.parts[0], others.String()}
}

func (p *Plan) shape(def *ast.Definition, g *group, below ancestry) *Shape {
	if isMeta(def.Name) {
		below.origins = nil
	}
	key := keyOf(def, g, below)
	shape := p.shapes[key]
	if shape == nil {
		shape = &Shape{Def: def, plan: p, sets: g.sets(), ancestry: below}
		switch {
		case !p.spend(0) || below.nesting > maxNesting:
			shape.Object = &Object{Def: &schema.Object{Def: def}, Err: errTooComplex}
		case def.Kind == ast.Object:
			shape.Object = p.object(p.planner.objects[def.Name], shape.sets, below)
		case def.Kind == ast.Interface && below.origins != nil:
			p.planInterface(shape)
		}
		p.shapes[key] = shape
	}
	return shape
}
