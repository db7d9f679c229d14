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
	schema    *ast.Schema
	objects   map[string]*schema.Object // with the introspection types
	leaves    map[string]*coerce.Serializer
	resolvers map[*schema.Field]resolvers.Resolver
}

// NewPlanner returns a planner. bound may be nil when the plans will only be looked at.
func NewPlanner(s *schema.Schema, bound map[*schema.Field]resolvers.Resolver) *Planner {
	p := &Planner{
		schema:    s.AST,
		objects:   maps.Clone(s.Objects),
		leaves:    map[string]*coerce.Serializer{},
		resolvers: bound,
	}
	for name, def := range s.AST.Types {
		if def.IsLeafType() {
			p.leaves[name] = coerce.Leaf(def)
		} else if def.Kind == ast.Object && isMeta(name) {
			p.objects[name] = &schema.Object{Def: def}
		}
	}
	return p
}

// Plan plans a valid operation. conditions holds the variables that decide its
// @skip, @include, @defer and @stream. Unless incremental is set, the last two are ignored.
func (p *Planner) Plan(op *ast.OperationDefinition, conditions value.Value, incremental bool) *Plan {
	plan := &Plan{
		planner:     p,
		conditions:  conditions,
		incremental: incremental && op.Operation != ast.Subscription,
		shapes:      map[shapeKey]*Shape{},
	}
	root := p.schema.Query
	switch op.Operation {
	case ast.Mutation:
		root = p.schema.Mutation
	case ast.Subscription:
		root = p.schema.Subscription
	case ast.Query:
	}
	plan.Root = plan.object(p.objects[root.Name], []scopedSet{{set: op.SelectionSet}}, ancestry{root: op.Operation, core: true})
	calls, private := sharing(plan.Root)
	plan.Shareable = calls && !private
	return plan
}

// sharing reports whether a selection makes calls, and whether anything in it
// must be done for each request. What an abstract type will need is not known yet.
func sharing(object *Object) (calls, private bool) {
	for _, f := range object.Fields {
		if f.Def.Capabilities().ReadsAnything || f.Def.Inputs()&expr.Headers != 0 || f.Def.Source != nil && f.Def.Cache == nil {
			return true, true
		}
		calls = calls || f.Def.Source != nil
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
}

func (p *Plan) object(def *schema.Object, sets []scopedSet, above ancestry) *Object {
	c := collector{
		plan: p,
		on:   def.Def,
		// A mutation's fields run in order, so none of them can be put off.
		mayDefer: p.incremental && above.root != ast.Mutation,
		byKey:    map[string]*group{},
		visited:  map[visit]bool{},
	}
	for _, s := range sets {
		c.collect(s.set, s.part)
	}
	object := &Object{Def: def, Defers: c.defers, Fields: make([]*Field, len(c.groups))}
	for i, g := range c.groups {
		object.Fields[i] = p.field(def, g, above)
	}
	object.assignSlots(true)
	object.CoreSlots = object.Slots
	object.assignSlots(false)
	p.size.Add(int64(len(c.groups)))
	return object
}

func (o *Object) assignSlots(core bool) {
	for _, f := range o.Fields {
		if f.Core == core && (f.Def.Source != nil || f.Type.Tracked || f.Stream != nil || len(f.Parts) > 1) {
			f.Slot = o.Slots
			o.Slots++
		}
	}
}

func (p *Plan) field(parent *schema.Object, g *group, above ancestry) *Field {
	node := g.nodes[0]
	def := definition(parent, node.Name)
	f := &Field{
		Selection: resolvers.Selection{Def: def, Key: node.Alias, Nodes: g.nodes},
		Label:     `"` + node.Alias + `":`,
		Name:      node.Name,
		Core:      above.core && def.IsCore(),
		Slot:      Untracked,
	}
	f.BeginsNonCore = above.core && !f.Core
	for _, part := range g.parts {
		if !slices.Contains(f.Parts, part) {
			f.Parts = append(f.Parts, part)
		}
	}
	// A list that two parts deliver would arrive twice, so it is not streamed.
	if d := p.active(node.Directives, "stream"); d != nil && p.incremental && len(f.Parts) == 1 {
		f.Stream = &Stream{Label: labelOf(d), directive: d}
	}
	p.bind(f, above)
	if !slices.ContainsFunc(node.Arguments, func(arg *ast.Argument) bool { return hasVariable(arg.Value) }) {
		f.Args = Arguments(p.planner.schema, f, value.Value{})
	}
	if f.Resolver != nil || !f.Args.Exists() {
		f.ID = p.ids
		p.ids++
	}
	below := ancestry{core: f.Core, snakeCase: above.snakeCase}
	if f.Resolver != nil {
		below.snakeCase = f.Traits.SnakeCase
	}
	f.Type = p.typeOf(def.Def.Type, g, below)
	if shape := f.Type.Named().Shape; shape != nil {
		f.Subfields = shape
	}
	if def.Fallback.Exists() && !f.Type.NonNull {
		f.Type.OnFailure = Fallback
	}
	return f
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
	if t.NonNull {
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

func (p *Plan) shape(def *ast.Definition, g *group, below ancestry) *Shape {
	var others strings.Builder
	sets := make([]scopedSet, len(g.nodes))
	for i, node := range g.nodes {
		sets[i] = scopedSet{node.SelectionSet, g.parts[i]}
		if i > 0 {
			fmt.Fprintf(&others, "%p%p", node, g.parts[i])
		}
	}
	key := shapeKey{def, below, g.nodes[0], g.parts[0], others.String()}
	shape := p.shapes[key]
	if shape == nil {
		shape = &Shape{Def: def, plan: p, sets: sets, ancestry: below}
		if def.Kind == ast.Object {
			shape.Object = p.object(p.planner.objects[def.Name], sets, below)
		}
		p.shapes[key] = shape
	}
	return shape
}
