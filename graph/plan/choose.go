package plan

import (
	"cmp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/supergraph"
)

// maxCopies bounds the subgraphs that are weighed for one field's copies.
const maxCopies = 8

// choose returns the suppliers that a field is fetched from. That is the best one, unless
// none can serve all that is selected beneath the field, and several together can.
func (r *router) choose(f *route, able []*supplier) []supply {
	isLeaf := f.group.nodes[0].SelectionSet == nil
	if len(able) == 1 || isLeaf && able[0].isOrigin() && !able[0].nonCore {
		return []supply{{supplier: able[0]}}
	}
	costOf := func(coreOnly bool, suppliers ...*supplier) cost {
		if isLeaf {
			return cost{}
		}
		return r.costOf(r.originsVia(suppliers, f.Name), f.Def, f.group, coreOnly)
	}
	if first := able[0]; first.isOrigin() && !first.nonCore && !costOf(false, first).missing {
		return []supply{{supplier: first}}
	}
	ranks := map[*supplier][]int{}
	for _, s := range able {
		ranks[s] = r.rank(f, s, costOf(false, s))
	}
	slices.SortStableFunc(able, func(a, b *supplier) int { return slices.Compare(ranks[a], ranks[b]) })
	able = able[:min(len(able), maxCopies)]
	if !costOf(false, able[0]).missing {
		return []supply{{supplier: able[0]}}
	}
	if costOf(false, able...).missing {
		if r.above.root != "" {
			r.refuse("No subgraph can serve all that is selected of %s.", f.Def.Coordinate)
		}
		return []supply{{supplier: able[0]}}
	}
	without := func(i int) []*supplier { return slices.Delete(slices.Clone(able), i, i+1) }
	for i := range slices.Backward(able) {
		if len(able) > 1 && !costOf(false, without(i)...).missing {
			able = without(i)
		}
	}
	supplies := make([]supply, len(able))
	for i, s := range able {
		supplies[i] = supply{supplier: s}
	}
	// Copies that core data can do without are weighed from the last, each on top of those before.
	for i := len(able) - 1; i > 0 && !f.Hidden; i-- {
		if supplies[i].optional = !costOf(true, without(i)...).missing; supplies[i].optional {
			able = without(i)
		}
	}
	return supplies
}

// rank orders the suppliers of a field. Lower is better, and earlier entries count first.
func (r *router) rank(f *route, s *supplier, beneath cost) []int {
	newFetches, shared := 0, 0
	if !s.isOrigin() {
		newFetches = 1 + count(!slices.ContainsFunc(r.fetches, func(other *fetch) bool { return other.supplier == s })) + 2*count(beneath.remote > 0)
		for _, g := range r.groups {
			shared += count(s.has(g.nodes[0].Name))
		}
	}
	knowsNoType := s.originOf(f.Name).typ != nil && s.originOf(f.Name).typ.InterfaceObject
	return []int{
		count(beneath.missing),
		count(!s.isOrigin() && r.routing.Down[s.typ.Subgraph.Name]),
		count(s.nonCore && (f.Core || f.Hidden)),
		count(s.requires(f.Name) != nil),
		count(knowsNoType), newFetches, s.hops, beneath.remote, -shared,
	}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// alternativesOf returns all the origins that a field's value could have had, whatever route was chosen above it.
func (r *router) alternativesOf(f *route) *origins {
	if !r.planner.federation.HasPartialUnions || f.supplies == nil || f.Calls {
		return nil
	}
	able := having(r.Plan.suppliers(cmp.Or(r.above.alternatives, r.above.origins), r.object.Def.Def), f.Name)
	if able == nil {
		return nil
	}
	return r.originsVia(able, f.Name)
}

// isContested reports whether a union's member is one that some subgraph could not have returned. A shared field must
// give the same value from each, so such a member breaks the supergraph's rules, and its data would depend on the route.
func (s *Shape) isContested(member string) bool {
	if s.Def.Kind != ast.Union || s.ancestry.alternatives == nil {
		return false
	}
	isEntity := slices.ContainsFunc(s.plan.planner.federation.Views(member), func(t *supergraph.Type) bool { return t.Keys != nil })
	return !isEntity && slices.ContainsFunc(s.ancestry.alternatives.list, func(o origin) bool { return o.typ != nil && o.typ.As(member) == nil })
}
