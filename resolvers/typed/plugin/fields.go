package plugin

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/codegen/templates"
)

// inModel reports whether the model has the field's value to hand, with no context and no arguments.
func (p *project) inModel(f *codegen.Field) bool {
	resolves := f.IsResolver || f.IsMethod() && (f.MethodHasContext || len(f.Args) > 0)
	return !resolves && !p.isSupplied(f) && !f.TypeReference.IsRoot
}

// isCall reports whether the gateway calls Go for the field, rather than reading it from its parent.
func (p *project) isCall(f *codegen.Field) bool {
	if p.isSupplied(f) || f.IsReserved() {
		return false
	}
	return !p.inModel(f) || needsContext(f.TypeReference) || f.IsMethod() && p.supplied.fromJSON[f.Object.Name] ||
		len(p.aroundField(f)) > 0 || slices.ContainsFunc(f.Arguments, p.hasDirectives)
}

func (p *project) isSupplied(f *codegen.Field) bool { return p.supplied.by[f.FieldDefinition] != "" }

// BindField returns the statements that bind a field of an object type.
func (p *project) BindField(f *codegen.Field) (statements []string) {
	if f.IsReserved() {
		return nil
	}
	if r, ok := p.supplied.entities.resolvers[f.Name]; ok && f.Object.Name == entityType {
		return []string{p.bindEntity(f, r)}
	}
	if p.inModel(f) {
		statements = append(statements, p.bindMember(f))
	} else if ref, goName := p.shadowed(f); ref != nil {
		statements = append(statements, p.bindStructField("Shadowed", f, goName, ref))
	}
	if p.isCall(f) {
		statements = append(statements, p.bindCall(f)+p.callOptions(f))
	}
	return statements
}

func (p *project) bindMember(f *codegen.Field) string {
	ref := f.TypeReference
	start := fmt.Sprintf("(ec.type%s, %q, %s", f.Object.Name, f.Name, p.fieldCodec(ref))
	read := "obj." + f.GoFieldName
	switch {
	case f.IsMap():
		return "codec.Entry" + start + ")"
	case f.IsVariable() && !f.HasHaser:
		return p.bindStructField("Field", f, f.GoFieldName, ref)
	case f.IsMethod():
		read += "()"
	}
	body := "v, err = " + read + "\nreturn v, true, err"
	if f.VOkFunc {
		body = "v, ok = " + read + "\nreturn v, ok, nil"
	} else if f.NoErr || f.IsVariable() {
		body = "return " + read + ", true, nil"
	}
	return fmt.Sprintf("codec.Method%s, func(obj %s) (v %s, ok bool, err error) {\n%s%s\n})",
		start, p.Model(f.Object), fieldType(ref), unlessHas(f, "v, false, nil"), body)
}

// unlessHas returns the check of a protobuf-style HasName method.
func unlessHas(f *codegen.Field, results string) string {
	if !f.HasHaser {
		return ""
	}
	return fmt.Sprintf("if !obj.%s() {\nreturn %s\n}\n", f.HaserMethodName, results)
}

func (p *project) bindStructField(binder string, f *codegen.Field, goName string, ref *config.TypeReference) string {
	return fmt.Sprintf("codec.%s(ec.type%s, %q, %q, %s, func(obj %s) *%s { return &obj.%[4]s })",
		binder, f.Object.Name, f.Name, goName, p.fieldCodec(ref), p.Model(f.Object), fieldType(ref))
}

// fieldCodec and fieldType put back the Omittable that a reference leaves out.
func (p *project) fieldCodec(ref *config.TypeReference) string { return omittable(ref, p.codec(ref)) }

func omittable(ref *config.TypeReference, codec string) string {
	if ref.IsOmittable {
		return "codec.Omittable(" + codec + ")"
	}
	return codec
}

func fieldType(ref *config.TypeReference) string {
	if ref.IsOmittable {
		return "graphql.Omittable[" + goType(ref.GO) + "]"
	}
	return goType(ref.GO)
}

// shadowed finds the struct field that a model has for a field that is filled some other way.
func (p *project) shadowed(f *codegen.Field) (*config.TypeReference, string) {
	if f.Object.Root || f.TypeReference.IsRoot {
		return nil, ""
	}
	goName := cmp.Or(p.Config.Models[f.Object.Name].Fields[f.Name].FieldName, templates.ToGo(f.Name))
	found, _, _ := types.LookupFieldOrMethod(f.Object.Type, true, nil, goName)
	field, ok := found.(*types.Var)
	if !ok {
		return nil, ""
	}
	ref, err := p.Config.NewBinder().TypeReference(f.Type, field.Type())
	if err != nil || !ref.IsOmittable && !same(ref.GO, field.Type()) {
		return nil, ""
	}
	if _, _, fits := p.unwrap(ref); !fits {
		return nil, ""
	}
	return ref, goName
}

func (p *project) bindCall(f *codegen.Field) string {
	start := fmt.Sprintf("(ec.Bindings, ec.type%s, %q", f.Object.Name, f.Name)
	if f.TypeReference.IsRoot {
		return "typed.Reenter" + start + ")"
	}
	start += ", " + p.fieldCodec(f.TypeReference)
	if p.inModel(f) {
		return "typed.Read" + start + ")"
	}
	binder, parent, result := "Resolve", "obj "+p.Model(f.Object), fieldType(f.TypeReference)
	args := []string{"ctx", "obj"}
	switch {
	case f.IsBatch():
		binder, parent, result, args = "Batch", "objs []"+p.Model(f.Object), "[]"+result, []string{"ctx", "objs"}
	case f.Object.Stream:
		binder, result, args = "Stream", "<-chan "+result, args[:1]
	case f.Object.Root, !f.IsResolver && f.MethodHasContext:
		args = args[:1]
	case !f.IsResolver:
		args = nil
	}
	for _, arg := range f.Args {
		args = append(args, p.ArgValue(arg))
	}
	call := f.GoFieldName + "(" + strings.Join(args, ", ") + ")"
	start = fmt.Sprintf("typed.%s%s, func(ctx context.Context, %s, args typed.Args)", binder, start, parent)
	if f.IsResolver {
		return fmt.Sprintf("%s (%s, error) {\nreturn ec.Resolvers.%s().%s\n})", start, result, templates.UcFirst(f.Object.Name), call)
	}
	body := "return obj." + call
	if f.VOkFunc {
		body = "v, ok := obj." + call + "\nif !ok {\nreturn v, typed.ErrAbsent\n}\nreturn v, nil"
	} else if f.NoErr {
		body += ", nil"
	}
	return fmt.Sprintf("%s (v %s, err error) {\n%s%s\n}).Method()", start, result, unlessHas(f, "v, typed.ErrAbsent"), body)
}

func (p *project) callOptions(f *codegen.Field) (options string) {
	if len(f.Args) > 0 {
		options = ".Args(\n"
		for _, arg := range f.Args {
			options += p.Arg(arg) + ",\n"
		}
		options += ")"
	}
	return options + p.directivesOption(f)
}

func (p *project) directivesOption(f *codegen.Field) string {
	if directives := p.aroundField(f); len(directives) > 0 {
		return ".Directives(" + p.uses(directives) + ")"
	}
	return ""
}

// Arg returns the expression that describes an argument.
func (p *project) Arg(arg *codegen.FieldArgument) string {
	directives := p.running(arg.ArgumentDefinition.Directives)
	expression := fmt.Sprintf("codec.Arg(%q, %s)", arg.Name, p.directed("Directed", p.codec(arg.TypeReference), directives))
	if p.hasDirectives(arg.ArgumentDefinition) {
		expression += ".WithPaths()"
	}
	if len(directives) > 0 && p.Config.CallArgumentDirectivesWithNull {
		expression += ".EvenOmitted()"
	}
	return expression
}

// ArgValue returns the expression that reads an argument.
func (p *project) ArgValue(arg *codegen.FieldArgument) string {
	if types.IsInterface(arg.TypeReference.GO) {
		return fmt.Sprintf("codec.Held[%s](args[%q])", goType(arg.TypeReference.GO), arg.Name)
	}
	return fmt.Sprintf("args[%q].(%s)", arg.Name, goType(arg.TypeReference.GO))
}

// BindInputField returns the statement that binds a field of an input type.
func (p *project) BindInputField(f *codegen.Field) string {
	ref, model := f.TypeReference, goType(f.Object.Type)
	codec := omittable(ref, p.directed("Directed", p.codec(ref), p.aroundField(f)))
	start := fmt.Sprintf("(ec.type%s, %q, %s", f.Object.Name, f.Name, codec)
	store := fmt.Sprintf("(*obj)[%q] = v\nreturn nil", f.Name)
	switch {
	case f.IsResolver:
		obj := "obj"
		if f.Object.IsMap() {
			obj = "*obj"
		}
		store = fmt.Sprintf("return ec.Resolvers.%s().%s(ctx, %s, v)", templates.UcFirst(f.Object.Name), f.GoFieldName, obj)
	case !f.IsMap():
		return fmt.Sprintf("codec.Into%s, func(obj *%s) *%s { return &obj.%s })", start, model, fieldType(ref), f.GoFieldName)
	}
	return fmt.Sprintf("codec.Set%s, func(ctx context.Context, obj *%s, v %s) error {\n%s\n})", start, model, fieldType(ref), store)
}
