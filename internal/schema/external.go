package schema

import (
	"fmt"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
)

// external returns the @external fields of a value, at any depth. The result does not Exist when there are none.
func (e *Entities) external(def *ast.Definition, v value.Value) (_ value.Value, err error) {
	if v.Kind() == value.List {
		items, found := make([]value.Value, v.Len()), false
		for i, item := range v.Items() {
			if items[i], err = e.external(def, item); err != nil {
				return v, err
			}
			if items[i].Exists() {
				found = true
			} else {
				items[i] = value.NewObject()
			}
		}
		if !found {
			return value.Value{}, nil
		}
		return value.NewList(items), nil
	}
	members, err := e.readFields(def, v, func(f *Field, member value.Value) (value.Value, error) {
		if f.External {
			return e.readExternal(f.Def.Type, member)
		}
		return e.external(e.schema.Types[f.Def.Type.Name()], member)
	})
	if members == nil {
		return value.Value{}, err
	}
	return value.NewObject(members...), nil
}

// readExternal checks what was sent for an @external field against its type, and drops the members that are no fields.
// Any part may be null or absent, since a router sends only what a @requires names and what it could get.
func (e *Entities) readExternal(t *ast.Type, v value.Value) (_ value.Value, err error) {
	switch def, kind := e.schema.Types[t.Name()], v.Kind(); {
	case kind == value.Null, t.Elem == nil && def.Kind == ast.Enum && kind == value.String: // the field's own subgraph may know more values
		return v, nil
	case t.Elem == nil && def.IsLeafType():
		return coerce.Value(e.schema, t, v)
	case t.Elem == nil && kind == value.Object:
		members, err := e.readFields(def, v, func(f *Field, member value.Value) (value.Value, error) { return e.readExternal(f.Def.Type, member) })
		if name := v.Get("__typename"); name.Kind() == value.String {
			members = append(members, value.Pair{Name: "__typename", Value: name})
		}
		return value.NewObject(members...), err
	case t.Elem == nil || kind != value.List:
		return v, fmt.Errorf("expected %s, got %s", t, kind)
	}
	items := make([]value.Value, v.Len())
	for i, item := range v.Items() {
		if items[i], err = e.readExternal(t.Elem, item); err != nil {
			return v, err
		}
	}
	return value.NewList(items), nil
}

// readFields returns what read makes of each member of v that is a field of its type, unless that does not Exist.
func (e *Entities) readFields(def *ast.Definition, v value.Value, read func(*Field, value.Value) (value.Value, error)) (members []value.Pair, _ error) {
	object := e.objects[def.Name]
	if def.IsAbstractType() {
		object = e.objects[v.Get("__typename").Text()]
	}
	for name, member := range v.Members() {
		var f *Field
		if object != nil {
			f = object.Fields[name]
		} else if declared := def.Fields.ForName(name); declared != nil { // an implementation that only other subgraphs have
			f = &Field{Def: declared}
		}
		if f == nil {
			continue
		}
		member, err := read(f, member)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if member.Exists() {
			members = append(members, value.Pair{Name: name, Value: member})
		}
	}
	return members, nil
}
