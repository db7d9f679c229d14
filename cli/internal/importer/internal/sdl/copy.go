package sdl

import (
	"github.com/vektah/gqlparser/v2/ast"
)

var keywords = map[ast.DefinitionKind]Keyword{
	ast.Object: Type, ast.Interface: Interface, ast.Union: Union, ast.InputObject: Input, ast.Enum: Enum, ast.Scalar: Scalar,
}

// Copy returns a parsed type, with only those directives that mean the same in the gateway.
func Copy(def *ast.Definition) *Definition {
	copied := &Definition{
		Keyword: keywords[def.Kind], Name: def.Name, Description: def.Description,
		Directives: copyDirectives(def.Directives), Implements: def.Interfaces, Members: def.Types,
	}
	for _, field := range def.Fields {
		copied.Fields = append(copied.Fields, CopyField(field))
	}
	for _, v := range def.EnumValues {
		copied.Fields = append(copied.Fields, &Field{Name: v.Name, Description: v.Description, Directives: copyDirectives(v.Directives)})
	}
	return copied
}

// CopyField is [Copy] for one field.
func CopyField(field *ast.FieldDefinition) *Field {
	copied := &Field{Name: field.Name, Description: field.Description, Type: field.Type.String(), Directives: copyDirectives(field.Directives)}
	if field.DefaultValue != nil {
		copied.Default = field.DefaultValue.String()
	}
	for _, arg := range field.Arguments {
		copied.Arguments = append(copied.Arguments, CopyField(&ast.FieldDefinition{
			Name: arg.Name, Description: arg.Description, Type: arg.Type, DefaultValue: arg.DefaultValue, Directives: arg.Directives,
		}))
	}
	return copied
}

func copyDirectives(all ast.DirectiveList) (kept []Directive) {
	for _, name := range []string{"deprecated", "specifiedBy", "oneOf", "inaccessible"} {
		if d := all.ForName(name); d != nil {
			copied := Directive{Name: name}
			for _, arg := range d.Arguments {
				copied.Arguments = append(copied.Arguments, Argument{arg.Name, arg.Value.String()})
			}
			kept = append(kept, copied)
		}
	}
	return kept
}
