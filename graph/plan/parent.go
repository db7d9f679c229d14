package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
)

// readParent gives a field that an overlay fills the subgraphs' fields that it reads of its parent.
func (r *router) readParent(f *route, nesting int) {
	def := f.Def
	if def.Source == nil && def.Value == nil || len(r.suppliers) == 0 || !r.suppliers[0].isOrigin() || r.suppliers[0].hasAll {
		return
	}
	var set ast.SelectionSet
	for _, reads := range def.ParentReads() {
		set = append(set, r.selectReads(r.object.Def, reads, r.suppliers)...)
	}
	for _, g := range r.collect(r.object.Def.Def, []scopedSet{{set: set}}, false).groups {
		f.inputs = append(f.inputs, r.hide(g, f.Parts, r.suppliers, nesting))
	}
	f.Inputs = &Inputs{Fields: fieldsOf(f.inputs)}
}

// selectReads returns the fields that an expression reads of an object. For the whole object,
// those are its key and the scalars that need no further fetch, or all its scalars when suppliers is nil.
func (r *router) selectReads(object *schema.Object, reads *expr.Reads, suppliers []*supplier) (set ast.SelectionSet) {
	for reads.Items != nil && reads.Members == nil && !reads.Whole {
		reads = reads.Items
	}
	if reads.Members["__typename"] != nil {
		set = append(set, &ast.Field{Alias: "__typename", Name: "__typename"})
	}
	for _, name := range slices.Sorted(maps.Keys(object.Fields)) {
		def, below := object.Fields[name], reads.Members[name]
		of := r.planner.schema.Types[def.Def.Type.Name()]
		if below == nil && reads.Whole && of.IsLeafType() && len(def.Def.Arguments) == 0 && def.Auth == nil &&
			(suppliers == nil || slices.ContainsFunc(having(suppliers, name), (*supplier).isOrigin)) {
			below = reads
		}
		if below == nil || !def.Federated {
			continue
		}
		node := &ast.Field{Alias: name, Name: name}
		if !of.IsLeafType() {
			node.SelectionSet = ast.SelectionSet{&ast.Field{Alias: "__typename", Name: "__typename"}}
			for _, possible := range r.possibleTypes(of, nil) {
				node.SelectionSet = append(node.SelectionSet, &ast.InlineFragment{
					TypeCondition: possible.Name, SelectionSet: r.selectReads(r.planner.objects[possible.Name], below, nil),
				})
			}
		}
		set = append(set, node)
	}
	for _, t := range r.planner.federation.Views(object.Def.Name) {
		if reads.Whole && t.Keys != nil {
			return append(set, t.Keys[0].Fields...)
		}
	}
	return set
}

// printSet returns text that is equal for equal field sets.
func printSet(set ast.SelectionSet) string {
	var text strings.Builder
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			text.WriteString(s.Alias + ":" + s.Name + printArguments(s.Arguments) + "{" + printSet(s.SelectionSet) + "}")
		case *ast.InlineFragment:
			text.WriteString("..." + s.TypeCondition + "{" + printSet(s.SelectionSet) + "}")
		}
	}
	return text.String()
}

func printArguments(arguments ast.ArgumentList) string {
	texts := make([]string, len(arguments))
	for i, arg := range arguments {
		texts[i] = arg.Name + ":" + arg.Value.String() + " "
	}
	slices.Sort(texts)
	return strings.Join(texts, "")
}
