package graphql

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/cli/internal/introspection"
)

// operation is a root field of the service.
type operation struct {
	*ast.FieldDefinition
	root ast.Operation
}

// Names implements [importer.Operation].
func (op operation) Names() []string {
	return []string{naming.Pascal(string(op.root)) + "." + op.Name, op.Name}
}

// builder holds the state of one import.
type builder struct {
	*importer.Project
	described *introspection.Schema
	// shared holds the types that the project has in the same form, and clashing those whose names it has for something else.
	shared, clashing map[string]bool
	// unusable says why each type that cannot be imported cannot, and lost what each of the others has to do without.
	unusable map[string]string
	lost     map[string][]loss
	// names gives the gateway's name for each type that has another.
	names map[string]string
}

func build(project *importer.Project, described *introspection.Schema) error {
	var all []operation
	for _, root := range sdl.Operations {
		for _, field := range cmp.Or(described.Roots[root], &ast.Definition{}).Fields {
			// A subgraph's two are for its router.
			if !strings.HasPrefix(field.Name, "__") && field.Name != "_service" && field.Name != "_entities" {
				all = append(all, operation{field, root})
			}
		}
	}
	chosen, err := importer.Choose(project, all, nil)
	if err != nil {
		return err
	}
	b := &builder{
		Project: project, described: described, shared: map[string]bool{}, clashing: map[string]bool{},
		unusable: map[string]string{}, lost: map[string][]loss{}, names: map[string]string{},
	}
	b.findClashes()
	b.prune()
	chosen = slices.DeleteFunc(chosen, func(op operation) bool {
		why := b.pruneField(b.described.Roots[op.root], op.FieldDefinition)
		if why != "" {
			b.Skip(op, errors.New(why))
		}
		return why != ""
	})
	types := b.reach(chosen)
	b.name(types)
	for _, op := range chosen {
		b.addOperation(op)
	}
	for _, def := range types {
		b.addType(def)
	}
	return nil
}

// reach returns the types that the operations need and the project lacks, in the service's order.
func (b *builder) reach(operations []operation) []*ast.Definition {
	reached, returned := map[*ast.Definition]bool{}, map[*ast.Definition]bool{}
	var visit func(def *ast.Definition)
	visitField := func(field *ast.FieldDefinition) {
		for _, arg := range field.Arguments {
			visit(b.described.Type(arg.Type.Name()))
		}
		def := b.described.Type(field.Type.Name())
		// An interface needs all its types only where a field returns it.
		if visit(def); def != nil && def.IsAbstractType() && !returned[def] {
			returned[def] = true
			for _, member := range b.described.Members(def) {
				visit(member)
			}
		}
	}
	visit = func(def *ast.Definition) {
		if def == nil || reached[def] || b.shared[def.Name] || b.isRoot(def) {
			return
		}
		reached[def] = true
		for _, field := range def.Fields {
			visitField(field)
		}
		for _, name := range def.Interfaces {
			visit(b.described.Type(name))
		}
	}
	for _, op := range operations {
		visitField(op.FieldDefinition)
	}
	return slices.DeleteFunc(slices.Clone(b.described.Types), func(def *ast.Definition) bool { return !reached[def] })
}

func (b *builder) isRoot(def *ast.Definition) bool {
	return slices.ContainsFunc(sdl.Operations, func(root ast.Operation) bool { return b.described.Roots[root] == def })
}

// name claims the types' names. Those that clash come last, so that their new names cannot take another's.
func (b *builder) name(types []*ast.Definition) {
	for _, clashing := range []bool{false, true} {
		for _, def := range types {
			if b.clashing[def.Name] == clashing {
				b.names[def.Name] = b.Schema.ClaimType(def.Name)
			}
		}
	}
	if query := b.described.Roots[ast.Query]; query != nil {
		b.names[query.Name] = b.Schema.RootType(ast.Query)
	}
}

// rename gives a field's type the gateway's name.
func (b *builder) rename(field *sdl.Field, t *ast.Type) {
	field.Type = strings.Replace(field.Type, t.Name(), cmp.Or(b.names[t.Name()], t.Name()), 1)
}

func (b *builder) addOperation(op operation) {
	field, source := sdl.CopyField(op.FieldDefinition), sdl.Directive{Name: "graphql", Arguments: []sdl.Argument{sdl.Arg("service", b.Schema.Service)}}
	if field.Name = b.Schema.ClaimRootField(op.root, op.Name); field.Name != op.Name {
		source.Arguments = append(source.Arguments, sdl.Arg("field", op.Name))
	}
	b.rename(field, op.Type)
	field.Directives = slices.Insert(field.Directives, 0, source)
	b.Schema.AddRootField(op.root, field)
	b.noteLosses(b.described.Roots[op.root], op.Name+"(")
}

func (b *builder) addType(def *ast.Definition) {
	copied := b.Schema.Add(sdl.Copy(def))
	copied.Name = b.names[def.Name]
	for i, field := range def.Fields {
		b.rename(copied.Fields[i], field.Type)
		if slices.ContainsFunc(def.Interfaces, func(name string) bool { return isCurrent(b.described.Type(name).Fields.ForName(field.Name)) }) {
			describeDeprecation(copied.Fields[i], field)
		}
	}
	b.noteLosses(def, "")
}

func isCurrent(field *ast.FieldDefinition) bool {
	return field != nil && field.Directives.ForName("deprecated") == nil
}

// describeDeprecation moves a field's @deprecated to its description. Older schemas deprecate
// a field whose interface does not, which the specification now forbids.
func describeDeprecation(copied *sdl.Field, field *ast.FieldDefinition) {
	if isCurrent(field) {
		return
	}
	copied.Directives = slices.DeleteFunc(copied.Directives, func(d sdl.Directive) bool { return d.Name == sdl.Deprecated.Name })
	copied.Description += "\n\nDeprecated."
	if reason := field.Directives.ForName("deprecated").Arguments.ForName("reason"); reason != nil {
		copied.Description += " " + reason.Value.Raw
	}
}
