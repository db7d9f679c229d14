// Package supergraph reads a composed Apollo Federation 2 supergraph: the schema that
// clients see, and which subgraph can resolve each part of it. It does not compose.
package supergraph

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// Supergraph says what each subgraph has. It never changes.
type Supergraph struct {
	Subgraphs []*Subgraph
	// HasPartialUnions is set when two subgraphs give one union different members.
	HasPartialUnions bool
	// views holds, for each object type and interface, the subgraphs' types that can stand for it.
	views map[string][]*Type
}

// Subgraph is one service of a supergraph.
type Subgraph struct {
	Name, URL string
	// Index is its place in [Supergraph.Subgraphs].
	Index int
	// Types holds its object types, interfaces and unions.
	Types map[string]*Type
	// ambiguous holds the field names that have different types in different places.
	ambiguous map[string]bool
}

// Type is an object type, an interface or a union, as one subgraph has it.
type Type struct {
	Subgraph *Subgraph
	Name     string
	// Abstract is set when the subgraph says which object type each value has.
	Abstract bool
	// InterfaceObject is set when the subgraph has an object type in the place of an interface.
	InterfaceObject bool
	// IsQuery is set for the query type, which needs no key.
	IsQuery bool
	Keys    []Key
	Fields  map[string]*Field
	// Possible lists the object types of an abstract type.
	Possible []*Type

	isExtension bool
}

// Key is one @key.
type Key struct {
	Fields ast.SelectionSet
	// Resolvable is set when the subgraph can be asked for an entity by the key.
	Resolvable bool
}

// Field is a field as one subgraph has it.
type Field struct {
	// Type may be narrower than the supergraph's.
	Type               *ast.Type
	HasArguments       bool
	Requires, Provides ast.SelectionSet
	// External is set when the subgraph declares the field and leaves it to others.
	External bool
	// InKey is set when it is part of one of the subgraph's keys.
	InKey bool
	// keepsKey is set when the subgraph has the field if it is part of a key, though it is External: it has
	// been overridden, or its type is an extension in the manner of Federation 1.
	keepsKey bool
}

// Views returns the subgraphs' types that can stand for an object type or an interface:
// its own, and the interface objects of the interfaces that it implements.
func (s *Supergraph) Views(typeName string) []*Type { return s.views[typeName] }

// Resolves reports whether the subgraph can resolve a field, given all that the field requires.
func (t *Type) Resolves(field string) bool {
	f := t.Fields[field]
	return f != nil && !f.External
}

// Has reports whether any value of the type that the subgraph returns can be asked for a field.
func (t *Type) Has(field string) bool {
	f := t.Fields[field]
	return f != nil && f.Requires == nil && (!f.External || f.InKey && f.keepsKey)
}

// IsFetchable reports whether the subgraph can be asked for a value of the type that another has given.
func (t *Type) IsFetchable() bool {
	return t.IsQuery || slices.ContainsFunc(t.Keys, func(k Key) bool { return k.Resolvable })
}

// As returns what the subgraph knows of a value of this type that has some object type, or nil if it has no such values.
func (t *Type) As(object string) *Type {
	if t.InterfaceObject || t.Name == object {
		return t
	}
	if at := slices.IndexFunc(t.Possible, func(p *Type) bool { return p.Name == object }); at >= 0 {
		return t.Possible[at]
	}
	return nil
}

// TypeOf returns the subgraph's type of one of its fields, or nil for a scalar or an enum.
func (t *Type) TypeOf(field string) *Type {
	if f := t.Fields[field]; f != nil {
		return t.Subgraph.Types[f.Type.Name()]
	}
	return nil
}

// IsAmbiguous reports whether two fields of that name might not merge, if they met beneath an abstract type.
func (s *Subgraph) IsAmbiguous(field string) bool { return s.ambiguous[field] }
