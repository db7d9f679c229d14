// Package introspect computes the fields of __schema and __type from gqlgen's
// introspection types. The one executor plans and renders them like any others.
package introspect

import (
	"slices"

	"github.com/99designs/gqlgen/graphql/introspection"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// Field returns the value of an introspection field: __schema, __type, or a field of a type beneath them.
func Field(s *ast.Schema, name string, parent, args value.Value) value.Value {
	switch name {
	case "__schema":
		return wrap(introspection.WrapSchema(s))
	case "__type":
		return wrap(introspection.WrapTypeFromDef(s, s.Types[args.Get("name").Text()]))
	}
	deprecatedToo := args.Get("includeDeprecated").Truthy()
	switch p := parent.Native().(type) {
	case object[introspection.Schema]:
		return ofSchema(p.it, name)
	case object[introspection.Type]:
		return ofType(p.it, name, deprecatedToo)
	case object[introspection.Field]:
		return ofField(p.it, name, deprecatedToo)
	case object[introspection.InputValue]:
		return ofInputValue(p.it, name)
	case object[introspection.EnumValue]:
		return ofMember(p.it, p.it.Name, name)
	case object[introspection.Directive]:
		return ofDirective(p.it, name, deprecatedToo)
	}
	return value.Value{}
}

func ofSchema(s *introspection.Schema, name string) value.Value {
	switch name {
	case "description":
		return optional(s.Description())
	case "types":
		return wrapAll(s.Types())
	case "queryType":
		return wrap(s.QueryType())
	case "mutationType":
		return wrap(s.MutationType())
	case "subscriptionType":
		return wrap(s.SubscriptionType())
	case "directives":
		return wrapAll(s.Directives())
	}
	return value.Value{}
}

// ofType gives null, where gqlgen gives an empty list, for a field that the type's kind lacks.
func ofType(t *introspection.Type, name string, deprecatedToo bool) value.Value {
	switch kind := ast.DefinitionKind(t.Kind()); {
	case name == "kind":
		return value.NewString(string(kind))
	case name == "name":
		return optional(t.Name())
	case name == "description":
		return optional(t.Description())
	case name == "ofType":
		return wrap(t.OfType())
	case name == "specifiedByURL":
		return optional(t.SpecifiedByURL())
	case name == "fields" && (kind == ast.Object || kind == ast.Interface):
		return wrapAll(t.Fields(deprecatedToo))
	case name == "interfaces" && (kind == ast.Object || kind == ast.Interface):
		return wrapAll(t.Interfaces())
	case name == "possibleTypes" && (kind == ast.Interface || kind == ast.Union):
		return wrapAll(slices.DeleteFunc(t.PossibleTypes(), func(possible introspection.Type) bool {
			return possible.Kind() != string(ast.Object)
		}))
	case name == "enumValues" && kind == ast.Enum:
		return wrapAll(t.EnumValues(deprecatedToo))
	case name == "inputFields" && kind == ast.InputObject:
		return wrapAll(t.VisibleInputFields(deprecatedToo))
	case name == "isOneOf" && kind == ast.InputObject:
		return value.NewBool(t.IsOneOf())
	}
	return value.Value{}
}

func ofField(f *introspection.Field, name string, deprecatedToo bool) value.Value {
	switch name {
	case "args":
		return wrapAll(f.VisibleArgs(deprecatedToo))
	case "type":
		return wrap(f.Type)
	}
	return ofMember(f, f.Name, name)
}

func ofInputValue(v *introspection.InputValue, name string) value.Value {
	switch name {
	case "type":
		return wrap(v.Type)
	case "defaultValue":
		return optional(v.DefaultValue)
	}
	return ofMember(v, v.Name, name)
}

// member is what fields, input values and enum values have in common.
type member interface {
	Description() *string
	IsDeprecated() bool
	DeprecationReason() *string
}

func ofMember(m member, memberName, name string) value.Value {
	switch name {
	case "name":
		return value.NewString(memberName)
	case "description":
		return optional(m.Description())
	case "isDeprecated":
		return value.NewBool(m.IsDeprecated())
	case "deprecationReason":
		if m.IsDeprecated() && m.DeprecationReason() == nil {
			return value.NewString("No longer supported")
		}
		return optional(m.DeprecationReason())
	}
	return value.Value{}
}

func ofDirective(d *introspection.Directive, name string, deprecatedToo bool) value.Value {
	switch name {
	case "name":
		return value.NewString(d.Name)
	case "description":
		return optional(d.Description())
	case "isRepeatable":
		return value.NewBool(d.IsRepeatable)
	case "locations":
		return value.Marshal(d.Locations)
	case "args":
		return wrapAll(d.VisibleArgs(deprecatedToo))
	}
	return value.Value{}
}

// object carries one of gqlgen's values to the fields beneath it.
type object[T any] struct{ it *T }

func (object[T]) Kind() value.Kind             { return value.Object }
func (object[T]) AppendJSON(dst []byte) []byte { return append(dst, "{}"...) }

func wrap[T any](it *T) value.Value {
	if it == nil {
		return value.Value{}
	}
	return value.Of(object[T]{it})
}

func wrapAll[T any](all []T) value.Value {
	items := make([]value.Value, len(all))
	for i := range all {
		items[i] = wrap(&all[i])
	}
	return value.NewList(items)
}

func optional(s *string) value.Value {
	if s == nil {
		return value.Value{}
	}
	return value.NewString(*s)
}
