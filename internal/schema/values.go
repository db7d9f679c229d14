package schema

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
)

// checkValues checks every literal in the schema: the defaults, and the directives
// with their arguments. gqlparser checks none of their types.
func (l *loader) checkValues() {
	types := l.userTypes()
	l.breakDefaultCycles(types)
	for _, block := range slices.Concat(l.doc.Schema, l.doc.SchemaExtension) {
		l.takeDirectives(&block.Directives, ast.LocationSchema)
	}
	for _, def := range l.doc.Directives {
		if l.origins[def.Name] == fromUser {
			l.checkArgumentValues(def.Arguments)
		}
	}
	for _, def := range types {
		l.onType[def] = l.takeAt(def.Position, &def.Directives, ast.DirectiveLocation(def.Kind))
		location := ast.LocationFieldDefinition
		if def.Kind == ast.InputObject {
			location = ast.LocationInputFieldDefinition
		}
		for _, field := range def.Fields {
			l.onField[field] = l.takeAt(field.Position, &field.Directives, location)
			l.checkDefault(field.Name, field.Type, field.DefaultValue)
			l.checkArgumentValues(field.Arguments)
		}
		for _, v := range def.EnumValues {
			l.takeAt(v.Position, &v.Directives, ast.LocationEnumValue)
		}
	}
}

func (l *loader) checkArgumentValues(args ast.ArgumentDefinitionList) {
	for _, arg := range args {
		l.takeAt(arg.Position, &arg.Directives, ast.LocationArgumentDefinition)
		l.checkDefault(arg.Name, arg.Type, arg.DefaultValue)
	}
}

func (l *loader) checkDefault(name string, t *ast.Type, literal *ast.Value) {
	if literal != nil {
		l.literal("the default of "+name, t, literal)
	}
}

// literal coerces an input literal, and reports false after a mistake.
func (l *loader) literal(subject string, t *ast.Type, literal *ast.Value) (value.Value, bool) {
	if !l.typeOf(t).IsInputType() {
		return value.Value{}, false // checkTypes has said so
	}
	v, err := coerce.Literal(l.index, t, literal, value.Value{})
	if err != nil {
		l.fail(literal.Position, l.literalHint(t), "%s does not fit its type: %v", subject, err)
	}
	return v, err == nil
}

func (l *loader) literalHint(t *ast.Type) string {
	def := l.typeOf(t)
	switch {
	case def.Kind == ast.Enum && len(def.EnumValues) > 0:
		return "Write a value of the enum without quotes, such as " + def.EnumValues[0].Name + "."
	case def.Name == "String":
		return "Write text in double quotes."
	}
	return "Write a value of type " + t.String() + "."
}

// breakDefaultCycles reports and removes each default that needs itself to be
// filled in, as in `input A { a: A = {} }`. Coercing one would never end.
func (l *loader) breakDefaultCycles(types []*ast.Definition) {
	finished := map[*ast.FieldDefinition]bool{}
	var fill func(field *ast.FieldDefinition)
	var walk func(def *ast.Definition, literal *ast.Value)
	fill = func(field *ast.FieldDefinition) {
		switch done, begun := finished[field]; {
		case done || field.DefaultValue == nil:
		case begun:
			l.fail(field.Position, "Remove the default, or set the field to null inside it.", "the default of %s contains itself", field.Name)
			field.DefaultValue = nil
		default:
			finished[field] = false
			walk(l.typeOf(field.Type), field.DefaultValue)
			finished[field] = true
		}
	}
	walk = func(def *ast.Definition, literal *ast.Value) {
		switch literal.Kind {
		case ast.ListValue:
			for _, item := range literal.Children {
				walk(def, item.Value)
			}
		case ast.ObjectValue:
			for _, field := range def.Fields {
				if given := literal.Children.ForName(field.Name); given != nil {
					walk(l.typeOf(field.Type), given)
				} else {
					fill(field)
				}
			}
		}
	}
	for _, def := range types {
		for _, field := range def.Fields {
			fill(field)
		}
	}
}
