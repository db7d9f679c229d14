package schema

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

const inaccessible = "inaccessible"

// hideInaccessible takes all that has @inaccessible out of the clients' document. The gateway's
// own model keeps it, since keys, expressions and other services may still need it.
func (l *loader) hideInaccessible() {
	if len(l.hidden) == 0 {
		return
	}
	isHiddenType := func(name string) bool { return l.index.Types[name] != nil && l.hidden[l.index.Types[name].Position] }
	l.doc.Definitions = slices.DeleteFunc(l.doc.Definitions, func(def *ast.Definition) bool { return isHiddenType(def.Name) })
	for name, object := range l.objects {
		object.Inaccessible = isHiddenType(name)
	}
	for _, def := range l.userTypes() {
		def.Interfaces = slices.DeleteFunc(def.Interfaces, isHiddenType)
		def.Types, def.TypePositions = slices.DeleteFunc(def.Types, isHiddenType), nil
		def.EnumValues = slices.DeleteFunc(def.EnumValues, func(v *ast.EnumValueDefinition) bool { return l.hidden[v.Position] })
		def.Fields = slices.DeleteFunc(def.Fields, func(field *ast.FieldDefinition) bool {
			if def.Kind == ast.InputObject && l.hidden[field.Position] {
				l.checkOptional(def.Name+"."+field.Name, field.Position, field.Type, field.DefaultValue)
			}
			return l.hidden[field.Position]
		})
		for i, field := range def.Fields {
			visible := *field
			visible.Arguments = nil
			uses := []*ast.Type{field.Type}
			for _, arg := range field.Arguments {
				if l.hidden[arg.Position] {
					l.checkOptional(def.Name+"."+field.Name+"("+arg.Name+":)", arg.Position, arg.Type, arg.DefaultValue)
				} else {
					visible.Arguments, uses = append(visible.Arguments, arg), append(uses, arg.Type)
				}
			}
			for _, t := range uses {
				if isHiddenType(t.Name()) {
					l.fail(field.Position, "Add @inaccessible here too.", "%s.%s uses %s, which is @inaccessible", def.Name, field.Name, t.Name())
				}
			}
			if len(visible.Arguments) < len(field.Arguments) {
				def.Fields[i] = &visible
				if object := l.objects[def.Name]; object != nil && object.Fields[field.Name].Federated {
					field.Arguments = visible.Arguments // the subgraph applies its own defaults
				}
			}
		}
	}
}

func (l *loader) checkOptional(name string, at *ast.Position, t *ast.Type, defaultValue *ast.Value) {
	if t.NonNull && defaultValue == nil {
		l.fail(at, "Give it a default, or let clients see it.", "%s is required, so it cannot be @inaccessible", name)
	}
}

// takeAt is [loader.takeDirectives] for an element that @inaccessible can hide.
func (l *loader) takeAt(at *ast.Position, list *ast.DirectiveList, location ast.DirectiveLocation) uses {
	taken := l.takeDirectives(list, location)
	if taken[inaccessible] != nil {
		l.hidden[at] = true
	}
	return taken
}
