package mock

import (
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// types is what mocks know of a schema. It never changes.
type types struct {
	schema *schema.Schema
	// keys names, by type, the fields that tell its values apart: its first @key, or else id.
	keys map[string][]string
	// undeclared holds, by type, the members that its fields' expressions read of a service's reply, such as seller_id.
	undeclared map[string]map[string][]*expr.Reads
}

func newTypes(s *schema.Schema) *types {
	t := &types{schema: s, keys: map[string][]string{}, undeclared: map[string]map[string][]*expr.Reads{}}
	for name, def := range s.Full.Types {
		t.keys[name] = keyFields(s, def)
	}
	for name, object := range s.Objects {
		members := map[string][]*expr.Reads{}
		for _, def := range object.Def.Fields {
			if field := object.Fields[def.Name]; field != nil && field.Source != nil {
				for _, reads := range field.ParentReads() {
					for member, below := range reads.Members {
						members[member] = append(members[member], below)
					}
				}
			}
		}
		t.undeclared[name] = members
	}
	return t
}

func keyFields(s *schema.Schema, def *ast.Definition) (names []string) {
	if s.Federation != nil {
		for _, view := range s.Federation.Views(def.Name) {
			if len(view.Keys) == 0 {
				continue
			}
			for _, selection := range view.Keys[0].Fields {
				if f, ok := selection.(*ast.Field); ok && f.SelectionSet == nil && def.Fields.ForName(f.Name) != nil {
					names = append(names, f.Name)
				}
			}
			return names
		}
	}
	if id := def.Fields.ForName("id"); id != nil && id.Type.Elem == nil && s.Full.Types[id.Type.NamedType].Kind == ast.Scalar {
		return []string{"id"}
	}
	return nil
}

// overrideComputedFields has each @value that reads its parent made up too, when the parent is.
// Its jq expects a service's own reply, whose shape the schema does not tell.
func (t *types) overrideComputedFields() {
	for _, of := range t.schema.Objects {
		for _, field := range of.Fields {
			if field.Value.Uses()&(expr.Dot|expr.Parent) == 0 {
				continue
			}
			field.Value = field.Value.Unless(func(parent, args value.Value) (value.Value, bool) {
				o, isMock := parent.Native().(*object)
				if s, isStored := seedOf(parent); !isMock && isStored {
					o, isMock = &object{maker: maker{types: t}, def: of.Def, seed: s, given: parent}, true
				}
				if !isMock {
					return value.Value{}, false
				}
				return o.field(field.Def, args.Detach()), true
			})
		}
	}
}

// undeclaredValue makes a member whose type is known only by how expressions read it.
func undeclaredValue(name string, s seed, reads []*expr.Reads) value.Value {
	members := map[string][]*expr.Reads{}
	var items []*expr.Reads
	for _, r := range reads {
		for member, below := range r.Members {
			members[member] = append(members[member], below)
		}
		if r.Items != nil {
			items = append(items, r.Items)
		}
	}
	switch {
	case len(members) > 0:
		var pairs []value.Pair
		for _, member := range slices.Sorted(maps.Keys(members)) {
			pairs = append(pairs, value.Pair{Name: member, Value: undeclaredValue(member, s.with(member), members[member])})
		}
		return value.NewObject(pairs...)
	case items != nil || strings.HasSuffix(strings.ToLower(name), "ids"):
		return value.NewList([]value.Value{undeclaredValue("", s.with("first"), items), undeclaredValue("", s.with("second"), items)})
	}
	return value.NewString(idAt(place{seed: s}))
}
