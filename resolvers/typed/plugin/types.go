package plugin

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"
)

const gqlgenRuntime = "github.com/99designs/gqlgen/graphql"

// goType writes a type as the generated file must.
func goType(t types.Type) string { return templates.CurrentImports.LookupType(t) }

// Model returns the Go type of an object's values.
func (p *project) Model(o *codegen.Object) string {
	if o.Root {
		return "typed.Root"
	}
	return goType(o.Reference())
}

// codec returns the expression of the codec.Type for a reference.
func (p *project) codec(ref *config.TypeReference) string {
	wrappers, inner, _ := p.unwrap(ref)
	return wrap(wrappers, p.namedCodec(ref, inner))
}

func wrap(wrappers []string, expression string) string {
	for _, wrapper := range slices.Backward(wrappers) {
		expression = "codec." + wrapper + "(" + expression + ")"
	}
	return expression
}

// unwrap takes the lists and pointers off a reference's Go type, outermost first,
// until it reaches the type that stands for the named GraphQL type.
func (p *project) unwrap(ref *config.TypeReference) (wrappers []string, inner types.Type, ok bool) {
	named, gql := p.namedType(ref), ref.GQL
	for t := ref.GO; ; {
		t = types.Unalias(t)
		slice, isSlice := t.(*types.Slice)
		pointer, isPointer := t.(*types.Pointer)
		switch {
		case gql.Elem != nil && isSlice && gql.NonNull:
			wrappers, t, gql = append(wrappers, "List"), slice.Elem(), gql.Elem
		case gql.Elem != nil && isSlice:
			wrappers, t, gql = append(wrappers, "NullableList"), slice.Elem(), gql.Elem
		case named != nil && gql.Elem == nil && same(t, named):
			return wrappers, t, true
		case isPointer:
			wrappers, t = append(wrappers, "Pointer"), pointer.Elem()
		case named != nil && gql.Elem == nil && same(types.NewPointer(t), named):
			return append(wrappers, "Deref"), named, true
		default:
			return wrappers, t, named == nil
		}
	}
}

// namedType returns the Go type of the named GraphQL type's codec, or nil when any type that marshals itself will do.
func (p *project) namedType(ref *config.TypeReference) types.Type {
	def := ref.Definition
	switch {
	case ref.Marshaler != nil:
		return ref.Target
	case ref.IsMarshaler || def.IsLeafType():
		return nil
	case def.IsAbstractType():
		return p.Interfaces[def.Name].Type
	case def.Kind == ast.Object:
		return p.objects[def.Name].Reference()
	case p.objects[def.Name].HasUnmarshal():
		return nil
	}
	return p.objects[def.Name].Type
}

func (p *project) namedCodec(ref *config.TypeReference, t types.Type) string {
	var expression string
	switch def := ref.Definition; {
	case p.namedType(ref) == nil:
		expression = "codec.Marshaler[" + goType(t) + "]()"
	case ref.Marshaler != nil:
		expression = scalarCodec(ref, t)
	default:
		expression = "ec.type" + def.Name + ".Type"
		t = nil
	}
	if t != nil && config.IsNilable(t) {
		expression = "codec.OrNull(" + expression + ")"
	}
	if ref.Definition.Kind == ast.InputObject {
		return p.directed("DirectedInput", expression, p.running(ref.Definition.Directives))
	}
	return expression
}

// scalarCodec is the codec of a type with Marshal and Unmarshal functions. The commonest of gqlgen's have faster equals.
func scalarCodec(ref *config.TypeReference, t types.Type) string {
	if ref.HasEnumValues() {
		var entries strings.Builder
		for _, v := range ref.EnumValues {
			fmt.Fprintf(&entries, "%q: %s,\n", v.Definition.Name, qualified(v.Object))
		}
		return fmt.Sprintf("codec.Enum(map[string]%s{\n%s})", goType(t), &entries)
	}
	switch builtIn := builtInMarshaler(ref); {
	case builtIn == "MarshalString" && ref.CastType == nil && ref.IsScalar() && !ref.Definition.BuiltIn:
		return "codec.Text()"
	case builtIn == "MarshalString" || builtIn == "MarshalID" || ref.CastType != nil:
		return "codec.String[" + goType(t) + "]()"
	case !ref.Definition.BuiltIn || ref.Definition.Name == "ID": // an ID, or a scalar such as Int64, may come as a string
	case builtIn == "MarshalInt" || builtIn == "MarshalInt32" || builtIn == "MarshalInt64":
		return "codec.Int[" + goType(t) + "]()"
	case builtIn == "MarshalFloat" || builtIn == "MarshalFloatContext":
		return "codec.Float()"
	case builtIn == "MarshalBoolean":
		return "codec.Boolean()"
	}
	if ref.IsContext {
		return "codec.ContextScalar(" + qualified(ref.Marshaler) + ", " + qualified(ref.Unmarshaler) + ")"
	}
	return "codec.Scalar(" + qualified(ref.Marshaler) + ", " + qualified(ref.Unmarshaler) + ")"
}

// builtInMarshaler names the reference's Marshal function if it is one of gqlgen's.
func builtInMarshaler(ref *config.TypeReference) string {
	if ref.Marshaler != nil && ref.Marshaler.Pkg().Path() == gqlgenRuntime {
		return ref.Marshaler.Name()
	}
	return ""
}

// needsContext reports whether the reference's marshaler may read the resolver's context.
func needsContext(ref *config.TypeReference) bool {
	return ref.IsContext && builtInMarshaler(ref) == ""
}

func qualified(object types.Object) string {
	if pkg := templates.CurrentImports.Lookup(object.Pkg().Path()); pkg != "" {
		return pkg + "." + object.Name()
	}
	return object.Name()
}

// BindCases returns the statements that add an interface's or a union's members. Pointers come first, so decoding makes those.
func (p *project) BindCases(abstract *codegen.Interface) []string {
	var pointers, values []string
	for _, member := range abstract.Implementors {
		if member.Kind != ast.Object {
			continue
		}
		start, codec := fmt.Sprintf("codec.Case(ec.type%s, ec.type%s, ", abstract.Name, member.Name), "ec.type"+member.Name+".Type"
		switch model := p.objects[member.Name].Reference(); {
		case same(member.Type, model):
			pointers = append(pointers, start+codec+")")
		case same(types.NewPointer(member.Type), model):
			values = append(values, start+"codec.Deref("+codec+"))")
		}
	}
	return append(pointers, values...)
}

// same is types.Identical for types that gqlgen loaded at different times, which that never finds equal.
func same(a, b types.Type) bool {
	a, b = types.Unalias(a), types.Unalias(b)
	type container interface{ Elem() types.Type }
	if x, ok := a.(container); ok && reflect.TypeOf(a) == reflect.TypeOf(b) {
		return same(x.Elem(), b.(container).Elem())
	}
	return types.Identical(a, b) || a.String() == b.String()
}
