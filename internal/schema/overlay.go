package schema

import (
	"cmp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// overlayFields adds an extension's fields to a type. A field that the type already
// has is the same field: it gains the directives written there, and may change its nullability.
func (l *loader) overlayFields(def, extension *ast.Definition) {
	// The index is kept, since a schema may extend Query once for each of its fields.
	known := l.fieldsByName[def]
	if known == nil {
		known = map[string]*ast.FieldDefinition{}
		l.fieldsByName[def] = known
	}
	for _, field := range def.Fields[min(len(known), len(def.Fields)):] {
		known[field.Name] = field
	}
	for _, overlay := range extension.Fields {
		field := known[overlay.Name]
		if field == nil {
			def.Fields = append(def.Fields, overlay)
			continue
		}
		if !sameApartFromNull(field.Type, overlay.Type) {
			l.fail(overlay.Position, "An overlay may only add or remove `!`. For another type, add a field of another name.",
				"%s.%s is %s at %s, and cannot become %s", def.Name, field.Name, field.Type, where(field.Position), overlay.Type)
		}
		field.Type, field.Description = overlay.Type, cmp.Or(overlay.Description, field.Description)
		field.Directives = overlayDirectives(field.Directives, overlay.Directives)
		for _, arg := range overlay.Arguments {
			l.overlayArgument(def.Name+"."+field.Name, field, arg)
		}
	}
}

func (l *loader) overlayArgument(coordinate string, field *ast.FieldDefinition, overlay *ast.ArgumentDefinition) {
	arg := field.Arguments.ForName(overlay.Name)
	if arg == nil || arg.Type.String() != overlay.Type.String() {
		l.fail(overlay.Position, "An overlay need not repeat a field's arguments, and cannot change them.",
			"%s has no argument %s: %s at %s", coordinate, overlay.Name, overlay.Type, where(field.Position))
		return
	}
	arg.DefaultValue, arg.Description = cmp.Or(overlay.DefaultValue, arg.DefaultValue), cmp.Or(overlay.Description, arg.Description)
	arg.Directives = overlayDirectives(arg.Directives, overlay.Directives)
}

func sameApartFromNull(a, b *ast.Type) bool {
	if a.Elem == nil || b.Elem == nil {
		return a.NamedType == b.NamedType
	}
	return sameApartFromNull(a.Elem, b.Elem)
}

// overlayDirectives adds directives, which replace earlier ones of the same name. A field has one
// source, so a new one replaces the old. What a supergraph demands of callers can only be added to.
func overlayDirectives(earlier, later ast.DirectiveList) ast.DirectiveList {
	return append(slices.DeleteFunc(earlier, func(d *ast.Directive) bool {
		return d.Name != "requiresScopes" &&
			slices.ContainsFunc(later, func(other *ast.Directive) bool {
				return other.Name == d.Name || IsSourceDirective(other.Name) && IsSourceDirective(d.Name)
			})
	}), later...)
}
