package live

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/introspection"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// graphQLCheck compares fields with a GraphQL service's schema.
type graphQLCheck struct {
	*check
	remote *introspection.Schema
}

func (c *check) compareGraphQL(ctx context.Context, service *upstream.Service) error {
	remote, err := introspection.Fetch(ctx, service)
	if err != nil {
		return err
	}
	for _, f := range c.fields {
		graphQLCheck{c, remote}.rootField(f)
	}
	return nil
}

func (c graphQLCheck) rootField(f *schema.Field) {
	source, _ := f.Source.(*schema.GraphQL)
	operation := cmp.Or(f.Root, ast.Query)
	root := c.remote.Roots[operation]
	if root == nil {
		c.fail(f.Def.Position, "Remove the field, or name another service.", "%s: %s has no %s", f.Coordinate, c.settings.Name, operation)
		return
	}
	theirs := c.member(f.Def.Position, f.Coordinate, root, source.Field)
	if theirs == nil {
		return
	}
	if source.Args == nil {
		c.arguments(f, theirs)
	} else {
		c.computedArguments(f, source, theirs)
	}
	if t := c.resultType(f); t != nil {
		c.output(f, t, theirs.Type)
	}
}

// member returns a field of one of the service's types, or reports that there is none.
func (c graphQLCheck) member(at *ast.Position, coordinate string, of *ast.Definition, name string) *ast.FieldDefinition {
	field := of.Fields.ForName(name)
	if field == nil {
		c.fail(at, problem.DidYouMean(name, names(of.Fields, func(f *ast.FieldDefinition) string { return f.Name }), "Remove it, or give it a source of its own."),
			"%s: %s has no field %s.%s", coordinate, c.settings.Name, of.Name, name)
	}
	return field
}

func names[S ~[]T, T any](items S, name func(T) string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, item := range items {
			if !yield(name(item)) {
				return
			}
		}
	}
}

// argument returns an argument of the service's field, or reports that there is none.
func (c graphQLCheck) argument(f *schema.Field, of *ast.FieldDefinition, name string) *ast.ArgumentDefinition {
	arg := of.Arguments.ForName(name)
	if arg == nil {
		c.fail(f.Def.Position, problem.DidYouMean(name, names(of.Arguments, func(a *ast.ArgumentDefinition) string { return a.Name }), "Remove it."),
			"%s: %s has no argument %s(%s:)", f.Coordinate, c.settings.Name, of.Name, name)
	}
	return arg
}

// requireArguments reports each argument that the service needs and that is not sent.
func (c graphQLCheck) requireArguments(f *schema.Field, theirs *ast.FieldDefinition, sent []string) {
	for _, arg := range theirs.Arguments {
		if arg.Type.NonNull && arg.DefaultValue == nil && !slices.Contains(sent, arg.Name) {
			c.fail(f.Def.Position, "Add it.", "%s: %s needs the argument %s(%s: %s)", f.Coordinate, c.settings.Name, theirs.Name, arg.Name, arg.Type)
		}
	}
}

func (c graphQLCheck) arguments(f *schema.Field, theirs *ast.FieldDefinition) {
	var sent []string
	for _, ours := range f.Def.Arguments {
		if sent = append(sent, ours.Name); c.argument(f, theirs, ours.Name) != nil {
			c.input(ours.Position, f.Coordinate+"("+ours.Name+":)", ours.Type, theirs.Arguments.ForName(ours.Name).Type)
		}
	}
	c.requireArguments(f, theirs, sent)
}

// computedArguments checks the names in `args`, where that is an object with fixed keys, and the arguments that it only passes on.
func (c graphQLCheck) computedArguments(f *schema.Field, source *schema.GraphQL, theirs *ast.FieldDefinition) {
	for name, written := range source.Types {
		if arg := c.argument(f, theirs, name); arg != nil && strings.ReplaceAll(written, "!", "") != strings.ReplaceAll(arg.Type.String(), "!", "") {
			c.fail(f.Def.Position, "Give it the service's type.", "%s: `types` says that %s is %s, but %s has %s", f.Coordinate, name, written, c.settings.Name, arg.Type)
		}
	}
	sent, isFixed := source.Args.Keys()
	if !isFixed {
		return
	}
	for _, name := range sent {
		c.argument(f, theirs, name)
	}
	c.requireArguments(f, theirs, sent)
	for _, copied := range source.Args.Copies() {
		if copied.Input == expr.Args && len(copied.At) == 1 && len(copied.From) == 1 && source.Types[copied.At[0]] == "" {
			if ours, arg := f.Def.Arguments.ForName(copied.From[0]), theirs.Arguments.ForName(copied.At[0]); ours != nil && arg != nil {
				c.input(ours.Position, f.Coordinate+"("+ours.Name+":)", ours.Type, arg.Type)
			}
		}
	}
}

// input compares a type that is sent in a variable, and so must have the service's name.
func (c graphQLCheck) input(at *ast.Position, coordinate string, ours, theirs *ast.Type) {
	if ours.Name() != theirs.Name() || depth(ours) != depth(theirs) {
		c.mismatch(at, coordinate, ours, theirs.String())
	} else if def, remote := c.schema.Full.Types[ours.Name()], c.remote.Type(ours.Name()); remote != nil && c.isNew("input "+def.Name, def.Name) {
		c.inputMembers(def, remote)
	}
}

func (c graphQLCheck) inputMembers(ours, theirs *ast.Definition) {
	for _, v := range ours.EnumValues {
		if theirs.EnumValues.ForName(v.Name) == nil {
			c.fail(v.Position, "Remove it.", "%s has no value %s.%s", c.settings.Name, ours.Name, v.Name)
		}
	}
	for _, field := range ours.Fields {
		if remote := c.member(field.Position, ours.Name+"."+field.Name, theirs, field.Name); remote != nil {
			// Inside a variable only the JSON travels, so these types may have other names.
			def, other := c.schema.Full.Types[field.Type.Name()], c.remote.Type(remote.Type.Name())
			if depth(field.Type) > depth(remote.Type) || other == nil && !holds(remote.Type.Name(), def.Name) {
				c.mismatch(field.Position, ours.Name+"."+field.Name, field.Type, remote.Type.String())
			} else if other != nil && other.Kind == def.Kind && c.isNew("input "+def.Name, other.Name) {
				c.inputMembers(def, other)
			}
		}
	}
	for _, field := range theirs.Fields {
		if ours.Kind == ast.InputObject && field.Type.NonNull && field.DefaultValue == nil && ours.Fields.ForName(field.Name) == nil {
			c.fail(ours.Position, "Add it.", "%s needs the field %s.%s: %s", c.settings.Name, ours.Name, field.Name, field.Type)
		}
	}
}

func depth(t *ast.Type) int {
	if t.Elem == nil {
		return 0
	}
	return 1 + depth(t.Elem)
}

// output compares a field's type with the service's. Either may allow null where the other does not: that is what makes a field core.
func (c graphQLCheck) output(f *schema.Field, ours, theirs *ast.Type) {
	def := c.schema.Full.Types[ours.Name()]
	remote := cmp.Or(c.remote.Type(theirs.Name()), &ast.Definition{Kind: ast.Scalar, Name: theirs.Name()})
	isAnyJSON := func(d *ast.Definition) bool { return d.Kind == ast.Scalar && !introspection.IsBuiltIn(d.Name) }
	switch {
	case def.IsCompositeType() != remote.IsCompositeType(), depth(ours) != depth(theirs) && !isAnyJSON(def) && !isAnyJSON(remote),
		def.Kind == ast.Scalar && !holds(def.Name, remote.Name):
		c.mismatch(f.Def.Position, f.Coordinate, f.Def.Type, theirs.String())
	case !c.isNew(def.Name, remote.Name):
	case def.Kind == ast.Object:
		c.object(def, remote)
	case def.IsAbstractType():
		c.members(def, remote)
	case def.Kind == ast.Enum:
		for _, v := range remote.EnumValues {
			if def.EnumValues.ForName(v.Name) == nil {
				c.warn(def.Position, "Add it, or a field that has it will fail.", "%s lacks the value %s, which %s has", def.Name, v.Name, c.settings.Name)
			}
		}
	}
}

func (c graphQLCheck) object(ours, theirs *ast.Definition) {
	for _, f := range c.served(ours) {
		if remote := c.member(f.Def.Position, f.Coordinate, theirs, c.key(f)); remote != nil {
			c.arguments(f, remote)
			c.output(f, f.Def.Type, remote.Type)
		}
	}
}

// members compares the types of a union or an interface, which must have the service's names.
func (c graphQLCheck) members(ours, theirs *ast.Definition) {
	remote := []*ast.Definition{theirs}
	if theirs.IsAbstractType() {
		remote = c.remote.Members(theirs)
	}
	own := c.schema.Full.GetPossibleTypes(ours)
	for _, def := range own {
		switch other := ast.DefinitionList(remote).ForName(def.Name); {
		case def.Kind != ast.Object:
		case other == nil:
			c.fail(def.Position, "Give it the service's name.", "%s is in %s, but is no %s in %s", def.Name, ours.Name, theirs.Name, c.settings.Name)
		case c.isNew(def.Name, other.Name):
			c.object(def, other)
		}
	}
	for _, def := range remote {
		if ast.DefinitionList(own).ForName(def.Name) == nil && def != c.remote.Roots[ast.Query] {
			c.warn(ours.Position, "Add it, or a value of that type will fail.", "%s lacks the type %s, which it has in %s", ours.Name, def.Name, c.settings.Name)
		}
	}
}
