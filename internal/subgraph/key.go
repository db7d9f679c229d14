package subgraph

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
)

// Key is the fields of a @key, or those beneath one of them.
type Key []KeyField

// KeyField is one field of a key. Beneath is nil for a scalar or an enum.
type KeyField struct {
	Def     *ast.FieldDefinition
	Beneath Key
}

// ParseKey reads a set of fields, such as "sku variation { id }", of a type.
func ParseKey(s *ast.Schema, on *ast.Definition, text string) (Key, error) {
	doc, err := parser.ParseQuery(&ast.Source{Input: "{" + text + "\n}"})
	if err != nil || len(doc.Operations) != 1 {
		return nil, errors.New("is not a set of fields")
	}
	return keyOf(s, on, doc.Operations[0].SelectionSet)
}

func keyOf(s *ast.Schema, on *ast.Definition, set ast.SelectionSet) (key Key, err error) {
	for _, selection := range set {
		node, ok := selection.(*ast.Field)
		if !ok || node.Alias != node.Name || node.Arguments != nil {
			return nil, errors.New("may hold only fields, with no fragments, aliases or arguments")
		}
		field := KeyField{Def: on.Fields.ForName(node.Name)}
		if field.Def == nil {
			return nil, fmt.Errorf("names %s, which is not a field of %s", node.Name, on.Name)
		}
		switch of := s.Types[field.Def.Type.Name()]; {
		case key.Field(node.Name) != nil:
			return nil, fmt.Errorf("names %s twice", node.Name)
		case of.IsLeafType() && node.SelectionSet != nil:
			return nil, fmt.Errorf("selects fields of %s, which has none", node.Name)
		case !of.IsLeafType() && node.SelectionSet == nil:
			return nil, fmt.Errorf("needs some fields of %s, as in %[1]s { id }", node.Name)
		default:
			if field.Beneath, err = keyOf(s, of, node.SelectionSet); err != nil {
				return nil, err
			}
		}
		key = append(key, field)
	}
	return key, nil
}

// Field returns the key's own field of that name, or nil.
func (k Key) Field(name string) *KeyField {
	if i := slices.IndexFunc(k, func(f KeyField) bool { return f.Def.Name == name }); i >= 0 {
		return &k[i]
	}
	return nil
}

// String writes the key as @key does.
func (k Key) String() string {
	words := make([]string, len(k))
	for i, f := range k {
		if words[i] = f.Def.Name; f.Beneath != nil {
			words[i] += " { " + f.Beneath.String() + " }"
		}
	}
	return strings.Join(words, " ")
}

// Path leads from a representation to a value in it.
type Path []string

// Paths returns the path of each of the key's scalars.
func (k Key) Paths() (paths []Path) {
	for _, f := range k {
		if f.Beneath == nil {
			paths = append(paths, Path{f.Def.Name})
		}
		for _, rest := range f.Beneath.Paths() {
			paths = append(paths, append(Path{f.Def.Name}, rest...))
		}
	}
	return paths
}

// Flatten returns an object with the value at each path of v, under the path's name.
func Flatten(v value.Value, paths map[string]Path) value.Value {
	members := make([]value.Pair, 0, len(paths))
	for name, path := range paths {
		member := v
		for _, step := range path {
			member = member.Get(step)
		}
		if !member.Exists() {
			member = value.NewNull() // it is beneath a null
		}
		members = append(members, value.Pair{Name: name, Value: member})
	}
	return value.NewObject(members...)
}

// ResolverName names the Go resolver that finds a type by the key with these paths. It is a field of [EntityUnion].
func ResolverName(typeName string, paths []Path) string {
	return typeName + "_by_" + strings.Join(slices.Concat(paths...), "_")
}

// Match says how much of a key a representation has.
type Match uint8

// The matches, from worst to best.
const (
	// NoMatch means that a field is absent, or that all are null.
	NoMatch Match = iota
	// SomeNull means that every field is there, and some are null.
	SomeNull
	// FullMatch means that every field has a value.
	FullMatch
)

// Match says how much of the key a representation has.
func (k Key) Match(representation value.Value) Match {
	nulls := 0
	for _, f := range k {
		if member := representation.Get(f.Def.Name); !member.Exists() {
			return NoMatch
		} else if member.IsNull() {
			nulls++
		}
	}
	switch nulls {
	case 0:
		return FullMatch
	case len(k):
		return NoMatch
	}
	return SomeNull
}

// Read returns the key's fields of an object, coerced as inputs are, and nothing else of it.
func (k Key) Read(s *ast.Schema, object value.Value) (value.Value, error) {
	members := make([]value.Pair, len(k))
	for i, f := range k {
		v, err := f.read(s, f.Def.Type, object.Get(f.Def.Name))
		if err != nil {
			return v, fmt.Errorf("%s: %w", f.Def.Name, err)
		}
		members[i] = value.Pair{Name: f.Def.Name, Value: v}
	}
	return value.NewObject(members...), nil
}

func (f KeyField) read(s *ast.Schema, t *ast.Type, v value.Value) (_ value.Value, err error) {
	switch kind := v.Kind(); {
	case !v.Exists():
		return v, errors.New("it is missing")
	case f.Beneath == nil || kind == value.Null:
		return coerce.Value(s, t, v)
	case t.Elem == nil && kind == value.Object:
		return f.Beneath.Read(s, v)
	case t.Elem == nil || kind != value.List:
		return v, fmt.Errorf("expected %s, got %s", t, kind)
	}
	items := make([]value.Value, v.Len())
	for i, item := range v.Items() {
		if items[i], err = f.read(s, t.Elem, item); err != nil {
			return v, err
		}
	}
	return value.NewList(items), nil
}
