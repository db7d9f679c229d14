// Package introspection reads the schema of a GraphQL service: from SDL, from the
// result of an introspection query, or by sending it one.
package introspection

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// Schema is a service's types, with their extensions folded in. Nothing says that it is valid.
type Schema struct {
	// Types is in the service's order, and has none of GraphQL's own.
	Types ast.DefinitionList
	// Roots has nil for an operation that the service lacks.
	Roots map[ast.Operation]*ast.Definition

	byName map[string]*ast.Definition
}

// Type returns the type of that name, or nil.
func (s *Schema) Type(name string) *ast.Definition { return s.byName[name] }

// IsBuiltIn reports whether a type is one of GraphQL's own.
func IsBuiltIn(name string) bool {
	return strings.HasPrefix(name, "__") || slices.Contains([]string{"String", "Int", "Float", "Boolean", "ID"}, name)
}

// FromSDL returns the schema that a document defines. Of two members with one name, the first counts.
func FromSDL(doc *ast.SchemaDocument) (*Schema, error) {
	s := &Schema{Roots: map[ast.Operation]*ast.Definition{}, byName: map[string]*ast.Definition{}}
	for _, def := range slices.Concat(doc.Definitions, doc.Extensions) {
		if first := s.byName[def.Name]; first != nil {
			first.Interfaces, first.Types = append(first.Interfaces, def.Interfaces...), append(first.Types, def.Types...)
			first.Fields, first.EnumValues = append(first.Fields, def.Fields...), append(first.EnumValues, def.EnumValues...)
			first.Directives = append(first.Directives, def.Directives...)
		} else if !IsBuiltIn(def.Name) {
			s.byName[def.Name], s.Types = def, append(s.Types, def)
		}
	}
	for _, def := range s.Types {
		def.Fields = distinct(def.Fields, func(f *ast.FieldDefinition) string { return f.Name })
		def.EnumValues = distinct(def.EnumValues, func(v *ast.EnumValueDefinition) string { return v.Name })
		def.Interfaces, def.Types = distinct(def.Interfaces, strings.Clone), distinct(def.Types, strings.Clone)
	}
	if len(doc.Schema) == 0 {
		s.Roots[ast.Query], s.Roots[ast.Mutation], s.Roots[ast.Subscription] = s.byName["Query"], s.byName["Mutation"], s.byName["Subscription"]
	}
	for _, block := range slices.Concat(doc.Schema, doc.SchemaExtension) {
		for _, root := range block.OperationTypes {
			s.Roots[root.Operation] = s.byName[root.Type]
		}
	}
	if cmp.Or(s.Roots[ast.Query], s.Roots[ast.Mutation], s.Roots[ast.Subscription]) == nil {
		return nil, errors.New("it is no service's schema: it has no Query, Mutation or Subscription type")
	}
	return s, nil
}

func distinct[S ~[]T, T any](items S, name func(T) string) S {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item T) bool {
		repeated := seen[name(item)]
		seen[name(item)] = true
		return repeated
	})
}

// Members returns the object types that a value of a union or an interface may have.
func (s *Schema) Members(abstract *ast.Definition) []*ast.Definition {
	return slices.DeleteFunc(slices.Clone(s.Types), func(def *ast.Definition) bool {
		return def.Kind != ast.Object || !slices.Contains(abstract.Types, def.Name) && !slices.Contains(def.Interfaces, abstract.Name)
	})
}
