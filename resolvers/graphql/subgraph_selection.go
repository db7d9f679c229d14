package graphql

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/supergraph"
	"github.com/mainstay/mainstay/resolvers"
)

// rootField is one field of a fetch from Query.
type rootField struct {
	key, name, arguments string
	selection            *selection
}

// subgraphBuilder makes a selection that the planner has routed to one subgraph.
type subgraphBuilder struct{ *builder }

// build makes the selection. planned is nil when nothing is known of what the client wants.
func (r *subgraph) build(v variant, planned *resolvers.Selection, passes func(*schema.Auth) bool) (*selection, error) {
	b := subgraphBuilder{r.newBuilder(v, passes)}
	switch r.kind {
	case schema.FetchRoot:
		return r.buildRootFields(b, planned)
	case schema.FetchEntities:
		b.root = &set{}
		b.fields(b.root.when(planned.SubgraphType.Name), planned.SubgraphType, planned.Subfields)
	case schema.FetchField:
		if t := r.of.Types[r.field.Parent.Def.Name].TypeOf(r.field.Def.Name); t != nil {
			if b.root = (&set{}); planned != nil {
				b.object(b.root, t, planned)
			}
			if v.stored {
				b.deepest(b.root, func(out *set, depth int) { b.fill(out, t, depth) })
			}
		}
	}
	return b.finish()
}

func (r *subgraph) buildRootFields(fetch subgraphBuilder, planned *resolvers.Selection) (*selection, error) {
	for _, fields := range planned.Subfields.Objects() {
		// Aliases and hidden fields may select one field several times.
		byKey, keys := map[string]subgraphBuilder{}, []string(nil)
		for _, f := range fields {
			if !fetch.mayAsk(f) {
				continue
			}
			b, known := byKey[f.ReplyKey]
			if !known {
				b = subgraphBuilder{r.newBuilder(variant{}, fetch.passes)}
				b.root, b.steps = &set{}, fetch.steps
				byKey[f.ReplyKey], keys = b, append(keys, f.ReplyKey)
			}
			b.field(b.root, f)
			fetch.steps = b.steps
		}
		for _, key := range keys {
			b := byKey[key]
			m := b.root.members[0]
			b.root, fetch.guards = m.sub, append(fetch.guards, b.guards...)
			s, err := b.finish()
			if err != nil {
				return nil, err
			}
			field := rootField{key: key, name: m.name, selection: s}
			if m.arguments != "" {
				field.arguments = m.arguments[1:len(m.arguments)-1] + " "
			}
			fetch.selection.fields = append(fetch.selection.fields, field)
		}
	}
	return fetch.selection, nil
}

// mayAsk leaves out what the caller may not see, unless the gateway needs it for itself.
func (b subgraphBuilder) mayAsk(f *resolvers.Selection) bool { return f.Hidden || b.allowed(f.Def) }

// object adds what is selected of a field's value, whose type in the subgraph is t.
func (b subgraphBuilder) object(out *set, t *supergraph.Type, f *resolvers.Selection) {
	if b.added[addition{out, f.Subfields}] {
		return
	}
	b.added[addition{out, f.Subfields}] = true
	if !t.InterfaceObject && b.schema.Full.Types[f.Def.Def.Type.Name()].IsAbstractType() {
		out.member("__typename", "__typename")
	}
	if b.stored {
		b.fill(out, t, 1)
	}
	b.fields(out, t, f.Subfields)
}

// sameField is equal for the fields of different object types that one selection on their interface can serve.
type sameField struct {
	key       string
	subfields resolvers.SelectionSet
}

func (b subgraphBuilder) fields(out *set, t *supergraph.Type, selected resolvers.SelectionSet) {
	if t.Abstract {
		b.abstractFields(out, t, selected)
		return
	}
	for _, fields := range selected.Objects() {
		if b.steps += 1 + len(fields); b.steps > maxSteps {
			return
		}
		for _, f := range fields {
			if b.mayAsk(f) {
				b.field(out, f)
			}
		}
	}
}

// abstractFields selects a field on the interface if all its object types have it alike, and otherwise on each of those.
func (b subgraphBuilder) abstractFields(out *set, t *supergraph.Type, selected resolvers.SelectionSet) {
	type asked struct {
		on    *supergraph.Type
		field *resolvers.Selection
	}
	var all []asked
	types := map[sameField]map[*supergraph.Type]bool{}
	for object, fields := range selected.Objects() {
		if b.steps += 1 + len(fields); b.steps > maxSteps {
			return
		}
		on := cmp.Or(t.As(object.Def.Name), t)
		for _, f := range fields {
			if same := (sameField{f.ReplyKey, f.Subfields}); b.mayAsk(f) {
				if all = append(all, asked{on, f}); types[same] == nil {
					types[same] = map[*supergraph.Type]bool{}
				}
				types[same][on] = true
			}
		}
	}
	for _, a := range all {
		name := a.field.Def.Def.Name
		isCommon := len(types[sameField{a.field.ReplyKey, a.field.Subfields}]) == len(t.Possible) &&
			t.Has(name) && t.Fields[name].Type.String() == a.on.Fields[name].Type.String()
		if a.on == t || isCommon {
			b.field(out, a.field)
		} else {
			b.field(out.when(a.on.Name), a.field)
		}
	}
}

func (b subgraphBuilder) field(out *set, f *resolvers.Selection) {
	def := f.Def.Def
	m := out.member(f.ReplyKey, def.Name)
	if m.alias == "" && !f.Hidden {
		m.alias, m.result = f.Key, def.Type
	}
	if m.arguments == "" {
		m.arguments = b.arguments(f)
	}
	if f.SubgraphType != nil {
		b.object(m.subset(), f.SubgraphType, f)
	}
}

// arguments returns a field's arguments. The client's go in variables, each named for
// its value so that the selections of one document agree. The subgraph applies its own defaults.
func (b subgraphBuilder) arguments(f *resolvers.Selection) string {
	var list []string
	for _, given := range f.Nodes[0].Arguments {
		def := f.Def.Def.Arguments.ForName(given.Name)
		if f.Hidden || def == nil {
			list = append(list, given.Name+":"+given.Value.String())
			continue
		}
		name := "v" + resolvers.Digest(def.Type.String()+"\n"+given.Value.String()+"\n"+def.DefaultValue.String())
		if b.known[name] == nil {
			b.known[name] = &variable{name: name, def: ast.ArgumentDefinitionList{def}, given: ast.ArgumentList{given}}
			b.variables = append(b.variables, b.known[name])
		}
		list = append(list, given.Name+":$"+name)
	}
	if list == nil {
		return ""
	}
	return "(" + strings.Join(list, " ") + ")"
}

// fill adds the subgraph's fields that take no arguments, to a depth, so that a stored result serves other selections.
func (b subgraphBuilder) fill(out *set, t *supergraph.Type, depth int) {
	if !t.InterfaceObject {
		out.member("__typename", "__typename")
	}
	if t.Abstract {
		for _, possible := range t.Possible {
			b.fill(out.when(possible.Name), possible, depth)
		}
		return
	}
	object := b.schema.Objects[t.Name]
	for _, name := range slices.Sorted(maps.Keys(t.Fields)) {
		f, of := t.Fields[name], t.TypeOf(name)
		mayAsk := f.InKey || object != nil && object.Fields[name] != nil && b.allowed(object.Fields[name])
		if b.steps++; b.steps > maxSteps || !t.Has(name) || f.HasArguments || !mayAsk || of != nil && depth <= 1 {
			continue
		}
		if m := out.member(resolvers.ReplyKey(t, name, "", "", true), name); of != nil {
			b.fill(m.subset(), of, depth-1)
		}
	}
}
