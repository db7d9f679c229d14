package plan

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// cost is what it takes to serve a selection.
type cost struct {
	// missing is set when some field, at any depth, cannot be had.
	missing bool
	// remote counts the fields, at any depth, that need a further fetch.
	remote int
}

type costKey struct {
	shapeKey
	coreOnly bool
}

// costOf returns the cost of what a field selects, if its value has the given origins.
func (p *Plan) costOf(from *origins, def *schema.Field, g *group, coreOnly bool) (total cost) {
	of := p.planner.schema.Types[def.Def.Type.Name()]
	if of.IsLeafType() {
		return total
	}
	key := costKey{keyOf(of, g, ancestry{origins: from}), coreOnly}
	total, known := p.costs[key]
	if known {
		return total
	}
	for _, object := range p.possibleTypes(of, from) {
		one := p.costOfObject(p.suppliers(from, object), object, g.sets(), coreOnly)
		total = cost{total.missing || one.missing, min(total.remote+one.remote, maxWork)}
	}
	p.costs[key] = total
	return total
}

func (p *Plan) costOfObject(suppliers []*supplier, on *ast.Definition, sets []scopedSet, coreOnly bool) (total cost) {
	for _, g := range p.collect(on, sets, false).groups {
		name := g.nodes[0].Name
		def := definition(p.planner.objects[on.Name], name)
		if !def.Federated || coreOnly && !def.IsCore() || !p.spend(1) {
			continue
		}
		able := having(suppliers, name)
		if len(able) == 0 {
			return cost{missing: true}
		}
		var beneath cost
		if g.nodes[0].SelectionSet != nil {
			beneath = p.costOf(p.originsVia(able[:1], name), def, g, coreOnly)
		}
		if beneath.missing && p.costOf(p.originsVia(able, name), def, g, coreOnly).missing {
			return beneath
		}
		total.remote = min(total.remote+beneath.remote+count(beneath.missing || !able[0].isOrigin()), maxWork)
	}
	return total
}

// having returns the suppliers that have a field.
func having(suppliers []*supplier, field string) (able []*supplier) {
	for _, s := range suppliers {
		if s.has(field) {
			able = append(able, s)
		}
	}
	return able
}

// originsVia returns the origins of a field's value, if it is fetched from each of some suppliers.
func (p *Plan) originsVia(suppliers []*supplier, field string) *origins {
	list := make([]origin, len(suppliers))
	for i, s := range suppliers {
		list[i] = s.originOf(field)
	}
	return p.originsOf(list...)
}

// possibleTypes returns the object types that a value may have. from is nil outside a supergraph.
func (p *Plan) possibleTypes(of *ast.Definition, from *origins) []*ast.Definition {
	if of.Kind == ast.Object {
		return []*ast.Definition{of}
	}
	return slices.DeleteFunc(slices.Clone(p.planner.schema.GetPossibleTypes(of)), func(def *ast.Definition) bool {
		return def.Kind != ast.Object || from != nil && from.list[0].typ != nil && from.list[0].typ.As(def.Name) == nil
	})
}

// maxWork bounds the fields that one plan over a supergraph may look at. limits.fields bounds
// the client's own, which possible types, keys and the search for a route multiply.
const maxWork = 200_000

// spend counts some work, and reports whether planning may go on.
func (p *Plan) spend(work int) bool {
	p.work += work
	return p.work <= maxWork
}

// refuse ends an operation that the supergraph cannot answer, which only a faulty composition allows.
func (p *Plan) refuse(format string, args ...any) {
	if p.Root == nil { // a plan that is in use no longer changes
		p.Err = resolvers.Errorf(document.ValidationFailed, format, args...)
	}
}

var errTooComplex = resolvers.Errorf(resolvers.LimitExceeded, "The operation is too complex to plan: it leads to more than %d fields of subgraphs.", maxWork)
