package schema

import (
	"iter"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/value"
)

func (l *loader) buildFallback(f *Field, u *use) {
	const madeUp = "would make up core data: %s %s"
	given := u.Arguments.ForName("value")
	switch {
	case f.Root == ast.Mutation || f.Root == ast.Subscription:
		u.fail("", "Remove it.", madeUp, f.Coordinate, "is a "+f.Root)
	case f.Def.Type.NonNull:
		u.fail("", "Make the field nullable, or remove the fallback.", madeUp, f.Coordinate, "is non-null")
	case f.Core:
		u.fail("", "Remove either @core or the fallback.", madeUp, f.Coordinate, "is @core")
	case u.hasError:
	case given == nil:
		u.fail("", "Add `value: …`.", "needs the argument value")
	default:
		f.Fallback = l.fallbackValue(f.Def.Name, f.Def.Type, given.Value)
	}
}

// fallbackValue checks a literal against an output type. path names it in messages.
func (l *loader) fallbackValue(path string, t *ast.Type, literal *ast.Value) value.Value {
	def := l.typeOf(t)
	switch {
	case literal.Kind == ast.NullValue && !t.NonNull:
	case t.Elem != nil && literal.Kind == ast.ListValue:
		items := make([]value.Value, len(literal.Children))
		for i, item := range literal.Children {
			items[i] = l.fallbackValue(path+"[]", t.Elem, item.Value)
		}
		return value.NewList(items)
	case t.Elem == nil && def.IsLeafType():
		v, _ := l.literal("the fallback for "+path, t, literal)
		return v
	case t.Elem == nil && literal.Kind == ast.ObjectValue:
		if def = l.concreteType(path, def, literal); def != nil {
			return l.fallbackObject(path, def, literal)
		}
	case t.Elem != nil:
		l.fail(literal.Position, "Write a list, such as [].", "the fallback for %s is not of type %s", path, t)
	default:
		l.fail(literal.Position, "Write an object, as in {name: value}.", "the fallback for %s is not of type %s", path, t)
	}
	return value.NewNull()
}

// concreteType returns the object type of a literal, or nil after a mistake.
func (l *loader) concreteType(path string, def *ast.Definition, literal *ast.Value) *ast.Definition {
	named := literal.Children.ForName("__typename")
	if named == nil && !def.IsAbstractType() {
		return def
	}
	if named != nil && l.objects[named.Raw] != nil && l.isSubtype(ast.NamedType(named.Raw, nil), ast.NamedType(def.Name, nil)) {
		return l.index.Types[named.Raw]
	}
	var choices []string
	for _, possible := range slices.Concat(l.index.GetPossibleTypes(def), []*ast.Definition{def}) {
		if possible.Kind == ast.Object {
			choices = append(choices, possible.Name)
		}
	}
	if named == nil {
		l.fail(literal.Position, `Add __typename: "…". `+problem.Choose("", slices.Values(choices)),
			"the fallback for %s does not say which type of %s it is", path, def.Name)
	} else {
		l.fail(named.Position, problem.Choose(named.Raw, slices.Values(choices)), "the fallback for %s cannot be of type %s", path, named.Raw)
	}
	return nil
}

func (l *loader) fallbackObject(path string, def *ast.Definition, literal *ast.Value) value.Value {
	members := []value.Pair{{Name: "__typename", Value: value.NewString(def.Name)}}
	seen, misnamed := names{}, false
	for _, child := range literal.Children {
		field := def.Fields.ForName(child.Name)
		switch {
		case child.Name == "__typename":
		case field == nil:
			misnamed = true
			l.fail(child.Position, problem.Choose(child.Name, fieldNames(def)), "the fallback for %s sets %s, which is not a field of %s", path, child.Name, def.Name)
		default:
			l.checkMember(seen, "the fallback for "+path+".", child.Name, child.Position)
			members = append(members, value.Pair{Name: child.Name, Value: l.fallbackValue(path+"."+child.Name, field.Type, child.Value)})
		}
	}
	for _, field := range def.Fields {
		if field.Type.NonNull && field.Position != nil && seen[field.Name] == nil && !misnamed {
			l.fail(literal.Position, "Add it: a fallback is a finished value, and starts no calls.",
				"the fallback for %s lacks %s.%s, which is non-null", path, def.Name, field.Name)
		}
	}
	return value.NewObject(members...)
}

func fieldNames(def *ast.Definition) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, field := range def.Fields {
			if field.Position != nil && !yield(field.Name) {
				return
			}
		}
	}
}
