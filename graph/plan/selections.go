package plan

import "github.com/mainstay/mainstay/resolvers"

// finish plans what is beneath each field, and lists the hidden ones in their object.
func (r *router) finish() {
	r.object.asked = make([][]*resolvers.Selection, len(r.above.origins.list))
	for _, f := range r.routes {
		r.finishField(f)
	}
	for _, f := range r.fetches {
		r.object.Hidden = append(r.object.Hidden, f.Field)
		next, waits := Successor{f.Def, f.Core}, false
		for _, input := range f.inputs {
			if input.From != nil {
				input.From.Successors, waits = addSuccessors(input.From.Successors, next), true
			}
		}
		if f.Calls && !waits {
			r.object.firstFetches = addSuccessors(r.object.firstFetches, next)
		}
	}
}

func (r *router) finishField(f *route) {
	below := r.below(f.Field, r.above)
	if f.isInput {
		f.group, r.object.Hidden = f.group.inParts(f.Parts), append(r.object.Hidden, f.Field)
		below.nesting++
	}
	list := []origin{{}}
	for i, s := range f.supplies {
		o := s.originOf(f.Name)
		o.nonCore = s.optional
		list = append(list[:i], o)
	}
	if f.group.nodes[0].SelectionSet != nil {
		below.origins, below.alternatives = r.originsOf(list...), r.alternativesOf(f)
	}
	r.planType(f.Field, f.group, below)
	for i, s := range f.supplies {
		r.ask(f, i, s, list[i])
	}
	if f.From != nil {
		f.From.Successors = addSuccessors(f.From.Successors, f.firstFetches()...)
	} else if f.Successors = f.firstFetches(); !f.Calls {
		r.object.firstFetches = addSuccessors(r.object.firstFetches, f.Successors...)
	}
}

// ask adds a field to the selection that one of its suppliers is sent.
func (r *router) ask(f *route, i int, s supply, o origin) {
	var from *Field
	if s.fetch != nil {
		from = s.fetch.Field
	}
	selection := &f.Selection
	if i == 0 {
		f.From = from
	} else {
		f.Copies = append(f.Copies, &Copy{Selection: resolvers.Selection{Def: f.Def, Key: f.Key, Nodes: f.Nodes, Hidden: f.Hidden}, From: from})
		selection = &f.Copies[i-1].Selection
	}
	if s.typ == nil {
		return
	}
	selection.Def, selection.SubgraphType = f.Def.In(s.typ.Subgraph), o.typ
	var apart string
	if o.typ != nil && f.isInput {
		apart = "(hidden)"
	} else if o.typ != nil && f.Key != f.Name {
		apart = f.Key
	}
	selection.ReplyKey = resolvers.ReplyKey(s.typ, f.Name, printArguments(f.Nodes[0].Arguments), apart, s.mixed)
	if shape := f.Type.Named().Shape; shape != nil && o.typ != nil {
		selection.Subfields = subgraphSet{shape, i}
	}
	switch {
	case f.Calls:
	case s.isOrigin():
		r.object.asked[s.origin] = append(r.object.asked[s.origin], selection)
	default:
		s.fetch.set.fields = append(s.fetch.set.fields, selection)
	}
}
