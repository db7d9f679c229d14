package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/subgraph"
	"github.com/mainstay/mainstay/internal/value"
)

// Entities says how a subgraph turns each representation of _entities into an entity.
type Entities struct {
	schema  *ast.Schema
	objects map[string]*Object
	byName  map[string]*entity
}

// entity is an object type or an interface with a @key.
type entity struct {
	def *ast.Definition
	// keys holds those that a router may use.
	keys []*entityKey
}

type entityKey struct {
	subgraph.Key
	at *ast.Position
	// lookup fetches the entity. It is a field of Query, a Go entity resolver, or nil.
	lookup *Field
	// arguments says where in the key each argument of a field of Query is, and variables gives each one by its name.
	arguments map[string]subgraph.Path
	variables ast.ArgumentList
}

// Reference is a representation that has been checked.
type Reference struct {
	// Lookup fetches the entity, given Parent and Args. When it is nil, Parent is the entity.
	Lookup       *Field
	Parent, Args value.Value
	// External holds the @external fields that the router sent for @requires. It does not Exist when there are none.
	External value.Value
}

// Reference checks a representation. Only its key and its @external fields are taken from it, so that a caller
// cannot make up the other members of a parent. The error is a sentence for the client.
func (e *Entities) Reference(representation value.Value) (ref Reference, err error) {
	typeName := representation.Get("__typename")
	if typeName.Kind() != value.String {
		return ref, errors.New("it is not an object with a __typename")
	}
	of := e.byName[typeName.Text()]
	if of == nil || of.keys == nil {
		return ref, fmt.Errorf("%.64q is not an entity that this subgraph resolves", typeName.Text())
	}
	key := of.bestKey(representation)
	if key == nil {
		return ref, fmt.Errorf("it has no key of %s: %s", of.def.Name, of.describeKeys())
	}
	fields, err := key.Read(e.schema, representation)
	if err != nil {
		return ref, err
	}
	external, err := e.external(of.def, representation)
	if err != nil {
		return ref, err
	}
	ref = Reference{Lookup: key.lookup, Args: value.NewObject(), External: external}
	switch {
	case key.lookup == nil && of.def.Kind == ast.Interface:
		err = fmt.Errorf("the interface %s has no @lookup to tell its type", of.def.Name)
	case key.arguments == nil:
		ref.Parent = fields.With(value.Pair{Name: "__typename", Value: typeName})
	default:
		ref.Args, err = coerce.Arguments(e.schema, key.lookup.Def.Arguments, key.variables, subgraph.Flatten(fields, key.arguments))
	}
	return ref, err
}

// bestKey returns the first of the keys that a representation has most of, or nil when it has none.
func (e *entity) bestKey(representation value.Value) (best *entityKey) {
	most := subgraph.NoMatch
	for _, key := range e.keys {
		if match := key.Match(representation); match > most {
			best, most = key, match
		}
	}
	return best
}

func (e *entity) describeKeys() string {
	texts := make([]string, len(e.keys))
	for i, key := range e.keys {
		texts[i] = `"` + key.String() + `"`
	}
	return strings.Join(texts, " or ")
}
