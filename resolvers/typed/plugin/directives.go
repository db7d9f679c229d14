package plugin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/coerce"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

// running returns those of the uses that the program must run.
func (p *project) running(uses ast.DirectiveList) ast.DirectiveList {
	return slices.DeleteFunc(shape.Own(uses), func(d *ast.Directive) bool { return p.Config.Directives[d.Name].SkipRuntime })
}

// aroundField returns the directives that run around a field, innermost first.
// As in gqlgen, those on a type run on each field of that type.
func (p *project) aroundField(f *codegen.Field) ast.DirectiveList {
	var onType ast.DirectiveList
	if def := f.TypeReference.Definition; def.Kind != ast.InputObject && !f.TypeReference.IsRoot {
		onType = p.running(def.Directives)
	}
	if f.TypeReference.Definition.IsLeafType() {
		location := ast.LocationFieldDefinition
		if f.IsInputObject() {
			location = ast.LocationInputFieldDefinition
		}
		onType = slices.DeleteFunc(onType, func(d *ast.Directive) bool { return !slices.Contains(d.Definition.Locations, location) })
	}
	return append(onType, p.running(f.FieldDefinition.Directives)...)
}

// onArgument returns the directives on an argument and anywhere in its input type.
func (p *project) onArgument(arg *ast.ArgumentDefinition) ast.DirectiveList {
	found, seen := p.running(arg.Directives), map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		input := p.objects[name]
		if input == nil || seen[name] {
			return
		}
		seen[name] = true
		found = append(found, p.running(input.Definition.Directives)...)
		for _, f := range input.Fields {
			found = append(found, p.aroundField(f)...)
			visit(f.Type.Name())
		}
	}
	visit(arg.Type.Name())
	return found
}

func (p *project) hasDirectives(arg *ast.ArgumentDefinition) bool { return len(p.onArgument(arg)) > 0 }

// directed puts a codec inside its directives, if it has any.
func (p *project) directed(wrapper, codec string, directives ast.DirectiveList) string {
	if len(directives) == 0 {
		return codec
	}
	return fmt.Sprintf("codec.%s(%s, %s)", wrapper, codec, p.uses(directives))
}

// uses returns an expression for each use.
func (p *project) uses(directives ast.DirectiveList) string {
	expressions := make([]string, len(directives))
	for i, d := range directives {
		args, _ := p.arguments(d) // check has refused the uses that fail
		quoted := strconv.Quote(args.String())
		if strconv.CanBackquote(args.String()) {
			quoted = "`" + args.String() + "`"
		}
		expressions[i] = fmt.Sprintf("ec.directive%s(%s)", templates.UcFirst(d.Name), quoted)
	}
	return strings.Join(expressions, ", ")
}

func (p *project) arguments(d *ast.Directive) (value.Value, error) {
	return coerce.Arguments(p.Schema, d.Definition.Arguments, d.Arguments, value.Value{})
}
