package supergraph

import (
	"cmp"
	"iter"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/problem"
)

// Join reads the join directives. It returns what they say, and the rest of the file: a plain
// schema, whose only directives are GraphQL's own and those that the gateway enforces. Call it once.
func (f *File) Join() (*Supergraph, *ast.SchemaDocument, problem.List) {
	f.doc.Definitions = slices.DeleteFunc(f.doc.Definitions, func(def *ast.Definition) bool { return f.isLinked(def.Name) })
	s := &Supergraph{Subgraphs: f.Subgraphs, views: map[string][]*Type{}}
	for _, def := range f.doc.Definitions {
		if def.IsCompositeType() {
			s.views[def.Name] = f.joinType(def)
			f.joinFields(def, s.views[def.Name])
		}
	}
	for _, def := range f.doc.Definitions {
		f.joinPossibleTypes(s, def)
	}
	for _, subgraph := range f.Subgraphs {
		subgraph.markKeys()
		subgraph.findAmbiguous()
	}
	f.strip()
	return s, f.doc, f.problems
}

// uses returns the uses of one of the join directives that name a subgraph, each with it.
func (f *File) uses(directives ast.DirectiveList, name string) iter.Seq2[*Subgraph, *ast.Directive] {
	return func(yield func(*Subgraph, *ast.Directive) bool) {
		for _, d := range directives.ForNames(f.join + "__" + name) {
			graph := argument(d, "graph")
			if subgraph := f.byEnumValue[graph]; subgraph == nil && graph != "" {
				f.fail(d.Position, composeHint, "there is no subgraph %s", graph)
			} else if subgraph != nil && !yield(subgraph, d) {
				return
			}
		}
	}
}

func (f *File) joinType(def *ast.Definition) (views []*Type) {
	add := func(subgraph *Subgraph) *Type {
		if subgraph.Types[def.Name] == nil {
			t := &Type{Subgraph: subgraph, Name: def.Name, Abstract: def.IsAbstractType(), IsQuery: def.Name == f.queryType(), Fields: map[string]*Field{}}
			subgraph.Types[def.Name], views = t, append(views, t)
		}
		return subgraph.Types[def.Name]
	}
	for subgraph, d := range f.uses(def.Directives, "type") {
		t := add(subgraph)
		if argument(d, "isInterfaceObject") == "true" {
			t.InterfaceObject, t.Abstract = true, false
		}
		t.isExtension = t.isExtension || argument(d, "extension") == "true"
		if fields := f.fieldSet(d, "key"); fields != nil {
			t.Keys = append(t.Keys, Key{Fields: fields, Resolvable: argument(d, "resolvable") != "false"})
		}
	}
	if views == nil { // every subgraph has it
		for _, subgraph := range f.Subgraphs {
			add(subgraph)
		}
	}
	return views
}

func (f *File) queryType() string {
	for _, block := range f.doc.Schema {
		for _, entry := range block.OperationTypes {
			if entry.Operation == ast.Query {
				return entry.Type
			}
		}
	}
	return "Query"
}

func (f *File) joinFields(def *ast.Definition, views []*Type) {
	for _, field := range def.Fields {
		plain := Field{Type: field.Type, HasArguments: len(field.Arguments) > 0}
		if field.Directives.ForName(f.join+"__field") == nil {
			for _, t := range views {
				t.Fields[field.Name] = new(plain)
			}
		}
		for subgraph, d := range f.uses(field.Directives, "field") {
			own := plain
			own.Requires, own.Provides = f.fieldSet(d, "requires"), f.fieldSet(d, "provides")
			own.External = argument(d, "external") == "true" || argument(d, "usedOverridden") == "true"
			if text := argument(d, "type"); text != "" {
				own.Type = cmp.Or(f.typeReference(d, text), own.Type)
			}
			if label := argument(d, "overrideLabel"); label != "" {
				f.fail(d.Position, "Finish the move by removing the label, or undo it, and compose again.",
					"%s.%s has a progressive @override (%s), which the gateway does not run", def.Name, field.Name, label)
			}
			if t := subgraph.Types[def.Name]; t != nil {
				own.keepsKey = t.isExtension || argument(d, "usedOverridden") == "true"
				t.Fields[field.Name] = &own
			}
		}
	}
}

func (f *File) joinPossibleTypes(s *Supergraph, def *ast.Definition) {
	add := func(subgraph *Subgraph, abstract, object string) {
		if a, o := subgraph.Types[abstract], subgraph.Types[object]; a != nil && o != nil && a.Abstract && !o.Abstract && !o.InterfaceObject {
			a.Possible = append(a.Possible, o)
		}
	}
	for subgraph, d := range f.uses(def.Directives, "implements") {
		add(subgraph, argument(d, "interface"), def.Name)
	}
	for subgraph, d := range f.uses(def.Directives, "unionMember") {
		add(subgraph, def.Name, argument(d, "member"))
	}
	for _, union := range s.views[def.Name] {
		if def.Directives.ForName(f.join+"__unionMember") == nil { // as in join v0.2
			for _, member := range def.Types {
				add(union.Subgraph, def.Name, member)
			}
		}
		s.HasPartialUnions = s.HasPartialUnions || def.Kind == ast.Union && len(union.Possible) < len(def.Types)
	}
	for _, name := range def.Interfaces {
		for _, t := range s.views[name] {
			if t.InterfaceObject && t.Name == name {
				s.views[def.Name] = append(s.views[def.Name], t)
			}
		}
	}
}

// fieldSet parses an argument such as "id owner { id }". It returns nil when there is none.
func (f *File) fieldSet(d *ast.Directive, name string) ast.SelectionSet {
	text := argument(d, name)
	if text == "" {
		return nil
	}
	doc, err := parser.ParseQuery(&ast.Source{Input: "{" + text + "\n}"})
	if err != nil || len(doc.Operations) != 1 || hasSpread(doc.Operations[0].SelectionSet) {
		f.fail(d.Position, composeHint, "%s: %q is not a set of fields", name, text)
		return nil
	}
	return doc.Operations[0].SelectionSet
}

func hasSpread(set ast.SelectionSet) bool {
	return slices.ContainsFunc(set, func(selection ast.Selection) bool {
		switch s := selection.(type) {
		case *ast.Field:
			return hasSpread(s.SelectionSet)
		case *ast.InlineFragment:
			return hasSpread(s.SelectionSet)
		}
		return true
	})
}

func (f *File) typeReference(d *ast.Directive, text string) *ast.Type {
	doc, err := parser.ParseSchema(&ast.Source{Input: "type T{f:" + text + "}"})
	if err != nil {
		f.fail(d.Position, composeHint, "type: %q is not a type", text)
		return nil
	}
	return doc.Definitions[0].Fields[0].Type
}

func (s *Subgraph) markKeys() {
	var mark func(t *Type, set ast.SelectionSet)
	mark = func(t *Type, set ast.SelectionSet) {
		for _, selection := range set {
			if node, ok := selection.(*ast.Field); ok && t != nil && t.Fields[node.Name] != nil {
				t.Fields[node.Name].InKey = true
				mark(t.TypeOf(node.Name), node.SelectionSet)
			}
		}
	}
	for _, t := range s.Types {
		for _, key := range t.Keys {
			mark(t, key.Fields)
		}
	}
}

func (s *Subgraph) findAmbiguous() {
	s.ambiguous = map[string]bool{}
	first := map[string]string{}
	for _, t := range s.Types {
		for name, field := range t.Fields {
			if text := field.Type.String(); first[name] == "" {
				first[name] = text
			} else if first[name] != text {
				s.ambiguous[name] = true
			}
		}
	}
}

// strip removes all that composition has added to the schema.
func (f *File) strip() {
	for _, def := range f.doc.Directives {
		if slices.ContainsFunc(def.Locations, func(l ast.DirectiveLocation) bool { return l == ast.LocationField || l == ast.LocationQuery }) &&
			!slices.Contains([]string{"skip", "include", "stream"}, def.Name) {
			f.fail(def.Position, "Remove it from the operations that use it.", "@%s is not passed on to subgraphs, so clients cannot use it", def.Name)
			f.problems[len(f.problems)-1].Warning = true
		}
	}
	f.doc.Directives, f.doc.SchemaExtension = nil, nil
	for _, block := range f.doc.Schema {
		block.Directives = nil
	}
	for _, def := range f.doc.Definitions {
		f.stripDirectives(&def.Directives)
		for _, field := range def.Fields {
			f.stripDirectives(&field.Directives)
			for _, arg := range field.Arguments {
				f.stripDirectives(&arg.Directives)
			}
		}
		for _, v := range def.EnumValues {
			f.stripDirectives(&v.Directives)
		}
	}
}

func (f *File) stripDirectives(list *ast.DirectiveList) {
	*list = slices.DeleteFunc(*list, func(d *ast.Directive) bool {
		if name := f.enforcedName(d.Name); name != "" {
			d.Name = name
			return false
		}
		return d.Name != "deprecated" && d.Name != "specifiedBy" && d.Name != "oneOf"
	})
}
