package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/supergraph"
)

// origin is where a value comes from.
type origin struct {
	// typ is the value's type in its subgraph. It is nil for a value from any other source.
	typ *supergraph.Type
	// provided is what @provides adds to the fields that the subgraph has.
	provided ast.SelectionSet
	// mixed is set beneath an abstract type of the same request, where fields of different types must merge.
	mixed bool
	// nonCore is set for a [Copy] that core data must not wait for.
	nonCore bool
}

// origins lists where the value at a place comes from: first the value itself, then its copies. A plan has each list once.
type origins struct {
	list      []origin
	suppliers map[*ast.Definition][]*supplier
}

func (p *Plan) originsOf(list ...origin) *origins {
	var key []byte
	for _, o := range list {
		key = fmt.Appendf(key, "%p%t%t%s,", o.typ, o.mixed, o.nonCore, printSet(o.provided))
	}
	if p.origins[string(key)] == nil {
		p.origins[string(key)] = &origins{list: list, suppliers: map[*ast.Definition][]*supplier{}}
	}
	return p.origins[string(key)]
}

// supplier is something that can be asked for an object's fields: one of its origins, or a subgraph that can be reached from those.
type supplier struct {
	typ            *supergraph.Type
	mixed, nonCore bool

	// For an origin: its index, and what it provides, by field. hasAll is set for plain data that is no entity.
	origin   int
	provided map[string]ast.SelectionSet
	hasAll   bool

	// For a subgraph: the key to ask it by, and how many fetches in a row that takes, its own included.
	key  ast.SelectionSet
	hops int
}

func (s *supplier) isOrigin() bool { return s.hops == 0 }

func (s *supplier) has(field string) bool {
	if !s.isOrigin() {
		return s.typ.Resolves(field)
	}
	_, provided := s.provided[field]
	return provided || s.hasAll || s.typ != nil && s.typ.Has(field)
}

// requires returns what the subgraph must be sent, beside the key, to resolve a field.
func (s *supplier) requires(field string) ast.SelectionSet {
	if s.isOrigin() || s.typ.Fields[field] == nil {
		return nil
	}
	return s.typ.Fields[field].Requires
}

// originOf returns the origin of the value that the supplier gives for a field.
func (s *supplier) originOf(field string) origin {
	o := origin{provided: s.provided[field], mixed: s.mixed}
	if s.typ != nil && s.typ.Fields[field] != nil {
		o.typ, o.provided = s.typ.TypeOf(field), slices.Concat(o.provided, s.typ.Fields[field].Provides)
	}
	return o
}

// suppliers returns an object's origins, and then every subgraph that can be reached from them, the nearest first.
func (p *Plan) suppliers(from *origins, on *ast.Definition) []*supplier {
	if known, ok := from.suppliers[on]; ok {
		return known
	}
	views := p.planner.federation.Views(on.Name)
	var all []*supplier
	for i, o := range from.list {
		if s := p.originSupplier(o, on, views); s != nil && (all == nil || !sharesKey(all[0].typ, s.typ)) {
			s.origin, all = i, append(all, s)
		}
	}
	unreached := slices.DeleteFunc(slices.Clone(views), func(t *supergraph.Type) bool { return !t.IsFetchable() })
	for hops, known := 1, -1; len(all) > known; hops++ {
		// A nested key can lead back to this type, and then sees what is known so far.
		known, from.suppliers[on] = len(all), all
		unreached = slices.DeleteFunc(unreached, func(t *supergraph.Type) bool {
			key, ok := p.keyFor(t, all[:known], on)
			if ok {
				all = append(all, &supplier{typ: t, key: key, hops: hops})
			}
			return ok
		})
	}
	return all
}

// sharesKey reports whether a copy's subgraph can be asked for an entity by a key of the original's. Only
// that key can then say that two values are one entity, and the copy is no supplier of it.
func sharesKey(original, copied *supergraph.Type) bool {
	return original != nil && copied != nil && original.Subgraph != copied.Subgraph && slices.ContainsFunc(copied.Keys, func(key supergraph.Key) bool {
		return key.Resolvable && slices.ContainsFunc(original.Keys, func(own supergraph.Key) bool { return printSet(own.Fields) == printSet(key.Fields) })
	})
}

// originSupplier returns nil if the origin has no values of the type.
func (p *Plan) originSupplier(o origin, on *ast.Definition, views []*supergraph.Type) *supplier {
	s, provided := &supplier{nonCore: o.nonCore}, o.provided
	if o.typ != nil {
		if s.typ, s.mixed = o.typ.As(on.Name), o.mixed || o.typ.Abstract; s.typ == nil {
			return nil
		}
	} else if at := slices.IndexFunc(views, func(t *supergraph.Type) bool { return t.Keys != nil }); at >= 0 {
		// Another source names an entity by its first key, and leaves the rest to the subgraphs.
		provided = slices.Concat(provided, views[at].Keys[0].Fields)
	} else {
		s.hasAll = on != p.planner.schema.Query
	}
	if provided != nil {
		s.provided = map[string]ast.SelectionSet{}
		for _, g := range p.collect(on, []scopedSet{{set: provided}}, false).groups {
			for _, node := range g.nodes {
				s.provided[node.Name] = append(s.provided[node.Name], node.SelectionSet...)
			}
		}
	}
	return s
}

// keyFor returns the key of a subgraph's type that some suppliers can give with the fewest fetches.
func (p *Plan) keyFor(t *supergraph.Type, suppliers []*supplier, on *ast.Definition) (best ast.SelectionSet, ok bool) {
	least := math.MaxInt
	for _, key := range t.Keys {
		if !key.Resolvable {
			continue
		}
		if cost := p.costOfObject(suppliers, on, []scopedSet{{set: key.Fields}}, false); !cost.missing && cost.remote < least {
			best, least = key.Fields, cost.remote
		}
	}
	return best, best != nil || t.IsQuery
}
