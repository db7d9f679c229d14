package explain

import (
	"slices"

	"github.com/mainstay/mainstay/graph/plan"
)

// link finds what each position of an object waits for, and then unfolds what is beneath it.
func (pg *page) link(object *plan.Object, own map[*plan.Field]*position) {
	all := slices.DeleteFunc(slices.Concat(object.Hidden, object.Fields), func(f *plan.Field) bool { return own[f] == nil })
	for _, f := range all {
		p := own[f]
		p.siblings = own
		if fetch := own[f.From]; fetch != nil {
			if p.needs = append(p.needs, fetch); !slices.Contains(fetch.holds, f.Def.Coordinate) {
				fetch.holds = append(fetch.holds, f.Def.Coordinate)
			}
		}
		if f.CopyOf > 0 {
			p.needs = append(p.needs, p.parent.siblings[p.parent.Copies[f.CopyOf-1].From])
		}
		if f.Inputs != nil {
			for _, input := range f.Inputs.Fields {
				p.needs = append(p.needs, own[input])
			}
		}
		p.needs = slices.DeleteFunc(p.needs, func(needed *position) bool { return needed == nil })
	}
	for _, f := range all {
		if shape := f.Type.Named().Shape; f.Type.Tracked {
			objects := slices.Collect(shape.Possible())
			if shape.Probe != nil {
				objects = slices.Insert(objects, 0, shape.Probe)
			}
			own[f].children = pg.unfold(own[f], objects)
		}
	}
}

// awaited returns the positions whose values this one needs, apart from its parent: the hidden ones, and all beneath them.
func (p *position) awaited() []*position {
	all := slices.Clone(p.needs)
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].children...)
	}
	if p.parent != nil && p.parent.Type.Named().Shape.Probe != nil && p.Def.Parent != p.parent.Type.Named().Shape.Probe.Def && p.Key != "" {
		// Its object's type must be known first.
		at := slices.IndexFunc(p.parent.children, func(other *position) bool { return other.Narrows })
		if at >= 0 && p.parent.children[at] != p {
			all = append(all, p.parent.children[at])
		}
	}
	return all
}

// depth returns the number of calls that must end before a position's own can start.
func (p *position) depth() int {
	if p.knownDepth == 0 {
		p.knownDepth = 1
		for _, before := range append(p.awaited(), p.parent) {
			if before != nil && before.Calls {
				p.knownDepth = max(p.knownDepth, before.depth()+2)
			} else if before != nil {
				p.knownDepth = max(p.knownDepth, before.depth()+1)
			}
		}
	}
	return p.knownDepth - 1
}

// dependents returns the client's fields that are lost when some calls fail. A call that is one of those fields stands for itself.
func (pg *page) dependents(failing []*position) (lost []*position) {
	known := map[*position]bool{}
	for _, p := range failing {
		known[p] = true
	}
	var fails func(p *position) bool
	fails = func(p *position) bool {
		if _, ok := known[p]; !ok {
			known[p] = slices.ContainsFunc(p.awaited(), fails)
		}
		return known[p]
	}
	var visit func(positions []*position)
	visit = func(positions []*position) {
		for _, p := range positions {
			if p.Hidden {
				continue
			}
			if fails(p) {
				lost = append(lost, p)
			}
			visit(p.children)
		}
	}
	visit(pg.roots)
	return lost
}
