package graphql

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
)

// The gateway sends the service the names of its inputs, unions and interfaces, and of their
// members. So when the project has one of those names already, that type and all that needs it are left out.
// Any other type can take the service's name in front.

// loss is a field or an argument that is left out.
type loss struct{ member, why string }

// findClashes sorts the types whose names the project has into those that it can share and those that it cannot.
func (b *builder) findClashes() {
	for _, def := range b.described.Types {
		if !b.isRoot(def) && !b.Schema.IsFree(def.Name) {
			b.shared[def.Name] = b.isSame(def, map[string]bool{})
			b.clashing[def.Name] = !b.shared[def.Name]
		}
	}
}

// isSame reports whether the project has this scalar, enum or input. assumed holds those that are being compared.
func (b *builder) isSame(def *ast.Definition, assumed map[string]bool) bool {
	if def == nil || assumed[def.Name] {
		return true
	}
	assumed[def.Name] = true
	existing := b.Schema.Existing(def.Name)
	return existing != nil && existing.Kind == def.Kind && def.IsInputType() &&
		slices.EqualFunc(existing.EnumValues, def.EnumValues, func(x, y *ast.EnumValueDefinition) bool { return x.Name == y.Name }) &&
		slices.EqualFunc(existing.Fields, def.Fields, func(x, y *ast.FieldDefinition) bool {
			return x.Name == y.Name && x.Type.String() == y.Type.String() && x.DefaultValue.String() == y.DefaultValue.String() &&
				b.isSame(b.described.Type(y.Type.Name()), assumed)
		})
}

// prune takes what cannot be imported out of the types, until nothing refers to it.
func (b *builder) prune() {
	for before := -1; before != len(b.unusable); {
		before = len(b.unusable)
		for _, def := range b.described.Types {
			if b.unusable[def.Name] == "" && !b.isRoot(def) {
				if why := b.pruneType(def); why != "" {
					b.unusable[def.Name] = why
				}
			}
		}
	}
}

// pruneType says why a type cannot be imported, or is "".
func (b *builder) pruneType(def *ast.Definition) (why string) {
	isGone := func(name string) bool {
		return b.described.Type(name) == nil || b.unusable[name] != "" || b.isRoot(b.described.Type(name))
	}
	def.Interfaces, def.Types = slices.DeleteFunc(def.Interfaces, isGone), slices.DeleteFunc(def.Types, isGone)
	if def.IsAbstractType() {
		for _, other := range append(b.described.Members(def), def) {
			if b.clashing[other.Name] {
				return clash(other.Name)
			}
		}
	}
	def.Fields = slices.DeleteFunc(def.Fields, func(field *ast.FieldDefinition) bool {
		reason := b.pruneField(def, field)
		if reason != "" {
			b.lost[def.Name] = append(b.lost[def.Name], loss{field.Name, reason})
		}
		if def.Kind == ast.InputObject && isRequired(field.Type, field.DefaultValue) {
			why = cmp.Or(why, reason)
		}
		return reason != ""
	})
	if why == "" && def.Kind != ast.Scalar && len(def.Fields)+len(def.EnumValues)+len(def.Types) == 0 {
		return def.Name + " is empty"
	}
	return why
}

// pruneField takes out a field's optional arguments that cannot be sent. It says why the field cannot be imported, or is "".
func (b *builder) pruneField(owner *ast.Definition, field *ast.FieldDefinition) (why string) {
	field.Arguments = slices.DeleteFunc(field.Arguments, func(arg *ast.ArgumentDefinition) bool {
		reason := b.whyUnusable(arg.Type, true)
		if isRequired(arg.Type, arg.DefaultValue) {
			why = cmp.Or(why, reason)
		} else if reason != "" {
			b.lost[owner.Name] = append(b.lost[owner.Name], loss{field.Name + "(" + arg.Name + ":)", reason})
		}
		return reason != ""
	})
	return cmp.Or(why, b.whyUnusable(field.Type, owner.Kind == ast.InputObject))
}

func isRequired(t *ast.Type, byDefault *ast.Value) bool { return t.NonNull && byDefault == nil }

func (b *builder) whyUnusable(t *ast.Type, asInput bool) string {
	switch def := b.described.Type(t.Name()); {
	case slices.Contains(sdl.BuiltInScalars, t.Name()):
		return ""
	case def == nil:
		return "the service does not define " + t.Name()
	case b.isRoot(def) && def != b.described.Roots[ast.Query]:
		return "it returns " + def.Name + ", whose fields run only at the root"
	case asInput && b.clashing[def.Name]:
		return clash(def.Name)
	}
	return b.unusable[t.Name()]
}

func clash(name string) string {
	return "the project has another " + name + ", and the service needs that name"
}

// noteLosses notes the members of a type that are left out, if they start with prefix.
func (b *builder) noteLosses(def *ast.Definition, prefix string) {
	for _, l := range b.lost[def.Name] {
		if strings.HasPrefix(l.member, prefix) {
			b.Schema.Note(def.Name+"."+l.member, "left out, as %s", l.why)
		}
	}
}
