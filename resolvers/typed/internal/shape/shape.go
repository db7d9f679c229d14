// Package shape describes the parts of a schema that generated code depends on.
// The generator writes the description down, and the gateway compares it at start.
package shape

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/subgraph"
)

// Shape maps "Type" and "Type.field" to a line that describes it.
type Shape map[string]string

// Supplied reports whether a service or an expression fills a field of an object type.
type Supplied func(def *ast.Definition, field *ast.FieldDefinition) bool

// Of returns a schema's shape, and where each entry is defined. Descriptions,
// default values and the gateway's own directives are no part of it.
func Of(s *ast.Schema, supplied Supplied) (Shape, map[string]*ast.Position) {
	shape, places := Shape{}, map[string]*ast.Position{}
	fromJSON := FromJSON(s, supplied)
	for name, def := range s.Types {
		if def.BuiltIn || subgraph.IsBuiltIn(def.Position) {
			continue
		}
		words := []string{strings.ToLower(string(def.Kind)) + directives(def.Directives)}
		words = append(words, slices.Sorted(slices.Values(slices.Concat(def.Interfaces, def.Types)))...)
		for _, v := range def.EnumValues {
			words = append(words, v.Name+directives(v.Directives))
		}
		if fromJSON[name] {
			words = append(words, "from JSON")
		}
		shape[name], places[name] = strings.Join(words, ", "), def.Position
		for _, field := range Fields(def) {
			line := signature(field)
			if def.Kind == ast.Object && supplied(def, field) {
				line += ", not from Go"
			}
			shape[name+"."+field.Name], places[name+"."+field.Name] = line, field.Position
		}
	}
	if line := directives(s.SchemaDirectives); line != "" {
		shape["schema"] = line
	}
	return shape, places
}

// Fields returns a type's fields, without those of introspection and federation.
func Fields(def *ast.Definition) ast.FieldList {
	return slices.DeleteFunc(slices.Clone(def.Fields), func(f *ast.FieldDefinition) bool { return subgraph.IsBuiltIn(f.Position) })
}

func signature(field *ast.FieldDefinition) string {
	line := field.Type.String() + directives(field.Directives)
	if len(field.Arguments) == 0 {
		return line
	}
	args := make([]string, len(field.Arguments))
	for i, arg := range field.Arguments {
		args[i] = arg.Name + ": " + arg.Type.String() + directives(arg.Directives)
	}
	return "(" + strings.Join(args, ", ") + "): " + line
}

func directives(list ast.DirectiveList) string {
	var line strings.Builder
	for _, d := range Own(list) {
		line.WriteString(" @" + d.Name)
		var args []string
		for _, arg := range d.Arguments {
			args = append(args, arg.Name+": "+arg.Value.String())
		}
		// The defaults of a directive's arguments are compiled in.
		for _, def := range d.Definition.Arguments {
			if def.DefaultValue != nil && d.Arguments.ForName(def.Name) == nil {
				args = append(args, def.Name+": "+def.DefaultValue.String())
			}
		}
		if len(args) > 0 {
			line.WriteString("(" + strings.Join(args, ", ") + ")")
		}
	}
	return line.String()
}

// Own returns the uses of the schema's own directives: not GraphQL's, the gateway's or gqlgen's.
func Own(list ast.DirectiveList) ast.DirectiveList {
	return slices.DeleteFunc(slices.Clone(list), func(d *ast.Directive) bool { return !IsOwn(d.Definition) })
}

// IsOwn reports whether a directive is the schema's own.
func IsOwn(def *ast.DirectiveDefinition) bool {
	return def != nil && def.Position != nil && !def.Position.Src.BuiltIn && !slices.Contains(builtIn(), def.Name)
}

// builtIn names the gateway's directives and gqlgen's, which a schema may declare again.
var builtIn = sync.OnceValue(func() (names []string) {
	for _, def := range BuiltIn().Directives {
		names = append(names, def.Name)
	}
	return names
})

// BuiltIn returns the declarations that a schema may use without writing them.
func BuiltIn() *ast.SchemaDocument {
	doc, _ := parser.ParseSchema(&ast.Source{Input: schema.Directives + schema.GoDirectives}) // the schema package tests them
	return doc
}

// FromJSON returns the object types whose values may come from a service or an
// expression. It errs towards yes: it follows every field of such a type.
func FromJSON(s *ast.Schema, supplied Supplied) map[string]bool {
	found := map[string]bool{}
	var reach func(*ast.FieldDefinition)
	reach = func(field *ast.FieldDefinition) {
		def := s.Types[field.Type.Name()]
		for _, object := range append([]*ast.Definition{def}, s.PossibleTypes[def.Name]...) {
			if object.Kind == ast.Object && !found[object.Name] && !IsRoot(s, object) {
				found[object.Name] = true
				for _, child := range object.Fields {
					reach(child)
				}
			}
		}
	}
	for def := range maps.Values(s.Types) {
		for _, field := range Fields(def) {
			if def.Kind == ast.Object && !def.BuiltIn && supplied(def, field) {
				reach(field)
			}
		}
	}
	return found
}

// IsRoot reports whether def is the Query, Mutation or Subscription type.
func IsRoot(s *ast.Schema, def *ast.Definition) bool {
	return def == s.Query || def == s.Mutation || def == s.Subscription
}
