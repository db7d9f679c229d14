package plan

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// A subgraph with an @interfaceObject gives values of an interface without saying which
// object type each has. If nothing selected depends on that, the interface is planned as
// an object. Otherwise a first fetch asks the interface's own subgraph for the type.

// planInterface completes the shape of an interface over a supergraph.
func (p *Plan) planInterface(s *Shape) {
	from, on := s.ancestry.origins.list[0].typ, p.planner.objects[s.Def.Name]
	switch {
	case from == nil:
	case from.InterfaceObject && !s.ancestry.hidden && p.isAlikeForAllTypes(s):
		s.Object = p.object(on, s.sets, s.ancestry)
	case from.InterfaceObject:
		s.Probe = p.probe(on, s)
	case from.Abstract && from.Possible == nil:
		for _, g := range p.collect(s.Def, s.sets, false).groups {
			if name := g.nodes[0].Name; !isMeta(name) && !from.Has(name) {
				p.refuse("No subgraph can be asked for %s.%s here.", s.Def.Name, name)
			}
		}
	}
}

// isAlikeForAllTypes reports whether a shape has the same fields, under the same rules, whatever the value's type.
func (p *Plan) isAlikeForAllTypes(s *Shape) bool {
	c := p.collect(s.Def, s.sets, false)
	for _, g := range c.groups {
		name := g.nodes[0].Name
		if isMeta(name) {
			return false
		}
		for _, possible := range p.possibleTypes(s.Def, nil) {
			object := p.planner.objects[possible.Name]
			f := object.Fields[name]
			if object.Auth != nil || object.Inaccessible || f == nil || f.Auth != nil || !f.Federated || f.Core || f.IsProtected() || p.routing.Apart[f.Coordinate] {
				return false
			}
		}
	}
	return !c.narrows
}

// probe plans the object that finds out a value's type.
func (p *Plan) probe(on *schema.Object, s *Shape) *Object {
	object := &Object{Def: on}
	r := p.newRouter(object, s.sets, s.ancestry)
	g := &group{nodes: []*ast.Field{{Alias: typename.Name, Name: typename.Name}}}
	f := &route{Field: p.newField(on, g, ancestry{hidden: true}), group: g, isInput: true}
	f.Compute, f.Parts, f.Core, f.Narrows = nil, r.parts, s.ancestry.core, true
	r.routes = append(r.routes, f)
	if at := slices.IndexFunc(r.suppliers, func(owner *supplier) bool { return !owner.isOrigin() && owner.typ.Abstract }); at >= 0 {
		f.supplies = []supply{{supplier: r.suppliers[at], fetch: r.fetchFor(f, r.suppliers[at], 0)}}
		r.need(f, f.Core, f.Parts)
	} else {
		f.fail(resolvers.Errorf(resolvers.BadUpstreamData, "No subgraph can be asked which %s this is.", on.Def.Name))
	}
	r.finish()
	p.assignSlots(object)
	return object
}

// interfaceModel returns a model of an interface, to plan it as an object.
func interfaceModel(s *schema.Schema, def *ast.Definition) *schema.Object {
	object := &schema.Object{Def: def, Fields: map[string]*schema.Field{}}
	add := func(field *ast.FieldDefinition) {
		object.Fields[field.Name] = &schema.Field{Def: field, Parent: object, Coordinate: def.Name + "." + field.Name, Federated: true}
	}
	// Only its implementations still have the fields that are @inaccessible.
	for _, possible := range s.Full.GetPossibleTypes(def) {
		if implementation := s.Objects[possible.Name]; implementation != nil {
			for _, field := range implementation.Fields {
				add(field.Def)
			}
			break
		}
	}
	for _, field := range def.Fields {
		add(field)
	}
	return object
}
