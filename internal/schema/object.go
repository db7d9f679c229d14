package schema

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
)

// buildObjects makes the model from the directives that checkValues took.
func (l *loader) buildObjects() {
	types := l.userTypes()
	for _, def := range types {
		l.checkAuthSettings(l.onType[def])
		if def.Kind == ast.Object {
			l.objects[def.Name] = &Object{Def: def, Fields: make(map[string]*Field, len(def.Fields)), Auth: l.typeAuth(def)}
		}
	}
	for _, def := range types {
		for _, field := range def.Fields {
			if field.Position == nil {
				continue // __schema or __type
			}
			l.checkAuthSettings(l.onField[field])
			switch def.Kind {
			case ast.Object:
				l.objects[def.Name].Fields[field.Name] = l.buildField(l.objects[def.Name], field)
			case ast.Interface:
				l.checkInterfaceField(def, field)
			}
		}
	}
	l.linkWrites()
	l.buildFetches()
	l.buildEntities()
	l.checkBindings()
}

func (l *loader) buildField(parent *Object, def *ast.FieldDefinition) *Field {
	on := l.onField[def]
	f := &Field{
		Def: def, Parent: parent, Coordinate: parent.Def.Name + "." + def.Name,
		Root: l.rootOf(parent.Def), Core: on["core"] != nil,
	}
	f.Auth = l.fieldAuth(f)
	l.buildSource(f, on)
	if f.Source == nil && f.Value == nil {
		if snake := SnakeCase(def.Name); snake != def.Name {
			f.SnakeName = snake
		}
	}
	l.buildProtections(f, on)
	l.buildWrite(f, on)
	f.ReadsHeaders = f.Capabilities().ReadsAnything || f.Inputs()&expr.Headers != 0
	l.buildVariants(f)
	return f
}

// checkInterfaceField refuses what would have no effect: only an object's fields are ever filled.
func (l *loader) checkInterfaceField(iface *ast.Definition, field *ast.FieldDefinition) {
	on := l.onField[field]
	for _, name := range slices.Sorted(maps.Keys(on)) {
		if l.origins[name] == fromGateway && !slices.Contains([]string{"auth", "authenticated", "requiresScopes", inaccessible}, name) {
			on[name].fail("", "Put it on "+field.Name+" in each type that implements "+iface.Name+".", "has no effect on an interface's field")
		}
	}
}

// SnakeCase turns userId and userID into user_id, and HTMLBody into html_body.
func SnakeCase(name string) string {
	var out strings.Builder
	for i, r := range name {
		if unicode.IsUpper(r) && i > 0 && name[i-1] != '_' {
			endsAcronym := i+1 < len(name) && unicode.IsLower(rune(name[i+1])) && name[i+1:] != "s"
			if !unicode.IsUpper(rune(name[i-1])) || endsAcronym {
				out.WriteByte('_')
			}
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}
