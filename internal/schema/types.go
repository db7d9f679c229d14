package schema

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// checkTypes applies the spec's rules for type definitions. gqlparser knows most
// of them too, but stops at the first that is broken.
func (l *loader) checkTypes() {
	for _, def := range l.doc.Directives {
		if l.origins[def.Name] == fromUser {
			l.checkArguments("@"+def.Name, def.Arguments)
		}
	}
	for _, def := range l.userTypes() {
		l.checkName(def.Name, def.Position)
		if def.Kind != ast.Scalar && len(def.Fields)+len(def.EnumValues)+len(def.Types) == 0 {
			l.fail(def.Position, "Give it at least one member, or remove it.", "%s is empty", def.Name)
		}
		if root := l.rootOf(def); root != "" && def.Kind != ast.Object {
			l.fail(def.Position, "Define it with `type`.", "%s is the %s root, but is %s", def.Name, root, kindOf(def))
		}
		members := names{}
		for _, field := range def.Fields {
			l.checkMember(members, def.Name+".", field.Name, field.Position)
			l.checkField(def, field)
		}
		for _, v := range def.EnumValues {
			l.checkMember(members, def.Name+".", v.Name, v.Position)
		}
		for i, name := range def.Types {
			at := def.TypePositions[i]
			l.checkMember(members, def.Name+"'s member ", name, at)
			if member := l.lookUp(name, at); member.Kind != ast.Object && !l.isUnknown(name) {
				l.fail(at, "A union holds only object types.", "%s is %s", name, kindOf(member))
			}
		}
	}
	for _, def := range l.userTypes() {
		for _, name := range def.Interfaces {
			l.checkImplements(def, l.lookUp(name, def.Position))
		}
	}
}

// names holds where each name in one scope was first seen.
type names map[string]*ast.Position

func (l *loader) checkMember(seen names, owner, name string, at *ast.Position) {
	l.checkName(name, at)
	if first := seen[name]; first != nil {
		l.fail(at, "Keep one of them.", "%s%s is already defined at %s", owner, name, where(first))
		return
	}
	seen[name] = at
}

func (l *loader) checkName(name string, at *ast.Position) {
	if strings.HasPrefix(name, "__") {
		l.fail(at, "Give it another name.", "%s starts with __, which is kept for introspection", name)
	}
}

func (l *loader) checkField(owner *ast.Definition, field *ast.FieldDefinition) {
	coordinate := owner.Name + "." + field.Name
	if owner.Kind == ast.InputObject {
		l.checkInput(coordinate, field.Type, field.DefaultValue, field.Directives)
		if owner.Directives.ForName("oneOf") != nil && (field.Type.NonNull || field.DefaultValue != nil) {
			l.fail(field.Position, "Make it nullable, with no default.", "%s is always given, but %s is @oneOf", coordinate, owner.Name)
		}
		return
	}
	l.checkArguments(coordinate, field.Arguments)
	def := l.lookUp(field.Type.Name(), field.Type.Position)
	if def.Kind == ast.InputObject {
		l.fail(field.Type.Position, "Return a type that is defined with `type`.", "%s returns %s, which is an input", coordinate, def.Name)
	}
	// Beneath another field, a mutation would run in a query, and many times over.
	for _, root := range []*ast.Definition{l.index.Mutation, l.index.Subscription} {
		if root != nil && (def == root || slices.Contains(l.index.GetImplements(root), def)) {
			l.fail(field.Type.Position, "Return another type.", "%s can return %s, whose fields run only at the root", coordinate, root.Name)
		}
	}
}

func (l *loader) checkArguments(owner string, args ast.ArgumentDefinitionList) {
	seen := names{}
	for _, arg := range args {
		l.checkMember(seen, owner+"'s argument ", arg.Name, arg.Position)
		l.checkInput(owner+"("+arg.Name+":)", arg.Type, arg.DefaultValue, arg.Directives)
	}
}

// checkInput checks an argument or an input's field.
func (l *loader) checkInput(coordinate string, t *ast.Type, byDefault *ast.Value, directives ast.DirectiveList) {
	if def := l.lookUp(t.Name(), t.Position); !def.IsInputType() {
		l.fail(t.Position, "Use a scalar, an enum, or a type that is defined with `input`.",
			"%s takes %s, which is %s", coordinate, def.Name, kindOf(def))
	}
	if deprecated := directives.ForName("deprecated"); deprecated != nil && t.NonNull && byDefault == nil {
		l.fail(deprecated.Position, "Make it nullable, or give it a default.", "%s is required, so it cannot be deprecated", coordinate)
	}
}

func (l *loader) checkImplements(def, iface *ast.Definition) {
	if l.isUnknown(iface.Name) {
		return
	}
	if iface.Kind != ast.Interface {
		l.fail(def.Position, "Only an interface can be implemented.", "%s implements %s, which is %s", def.Name, iface.Name, kindOf(iface))
		return
	}
	for _, inherited := range iface.Interfaces {
		if inherited != def.Name && !slices.Contains(def.Interfaces, inherited) {
			l.fail(def.Position, "Add `& "+inherited+"`.", "%s implements %s, but not its interface %s", def.Name, iface.Name, inherited)
		}
	}
	for _, want := range iface.Fields {
		have := def.Fields.ForName(want.Name)
		if have == nil {
			l.fail(def.Position, "Add `"+want.Name+": "+want.Type.String()+"`.", "%s lacks the field %s.%s", def.Name, iface.Name, want.Name)
			continue
		}
		if !l.isSubtype(have.Type, want.Type) {
			l.fail(have.Type.Position, "Give it the interface's type, or a narrower one.", "%s.%s is %s, but %s.%[2]s is %[5]s",
				def.Name, have.Name, have.Type, iface.Name, want.Type)
		}
		for _, arg := range want.Arguments {
			if same := have.Arguments.ForName(arg.Name); same == nil || same.Type.String() != arg.Type.String() {
				l.fail(have.Position, "Give it the interface's arguments.", "%s.%s lacks the argument `%s: %s` of %s.%[2]s",
					def.Name, have.Name, arg.Name, arg.Type, iface.Name)
			}
		}
	}
}

func (l *loader) isSubtype(t, super *ast.Type) bool {
	switch {
	case super.NonNull && !t.NonNull:
		return false
	case t.Elem != nil || super.Elem != nil:
		return t.Elem != nil && super.Elem != nil && l.isSubtype(t.Elem, super.Elem)
	}
	return t.NamedType == super.NamedType || l.isUnknown(t.NamedType) || l.isUnknown(super.NamedType) ||
		slices.Contains(l.index.Implements[t.NamedType], l.typeOf(super))
}
