package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/plugin/federation"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/subgraph"
)

// entityType is the type whose fields gqlgen's federation plugin makes its entity resolvers.
const entityType = "Entity"

// entities takes the place of gqlgen's federation plugin. That still names the entity
// resolvers and declares them, and the gateway does the rest of its work.
type entities struct {
	// spec is nil when the schema is no subgraph, and gqlgen when gqlgen.yml has no `federation`.
	spec   *subgraph.Spec
	gqlgen *federation.Federation
	// resolvers holds the entity resolvers by name.
	resolvers map[string]entityResolver
	// unresolved lists the entities that no Go code fetches.
	unresolved []string
}

type entityResolver struct {
	*federation.EntityResolver
	multi bool
}

func (*entities) Name() string { return "mainstay-entities" }

// checkFederation refuses the settings of gqlgen's federation plugin that cannot work.
func checkFederation(cfg *config.Config, spec *subgraph.Spec) error {
	if !cfg.Federation.IsDefined() {
		return nil
	}
	if spec == nil || cfg.Federation.Version == 1 {
		return fmt.Errorf("`federation` in gqlgen.yml needs version 2, and a schema that links to it. %s", subgraph.LinkHint)
	}
	if spec.Directive("key") != "key" {
		return errors.New("gqlgen finds entities only by the name @key: import it as that")
	}
	cfg.Federation.Version = 2
	for option, on := range cfg.Federation.Options {
		if on && option != "entity_resolver_multi" {
			return fmt.Errorf("federation's option %s is not supported: remove it from gqlgen.yml. "+
				"The fields of @requires are set on the entity, for a field's resolver to read", option)
		}
	}
	return nil
}

// InjectSourcesLate declares an entity resolver for each key that routers may use, of each type that has no @lookup.
func (e *entities) InjectSourcesLate(s *ast.Schema) ([]*ast.Source, error) {
	if e.spec == nil {
		return nil, nil
	}
	for name, def := range s.Types {
		if e.spec.Has(def.Directives, "key") && !hasLookup(s, def) {
			e.unresolved = append(e.unresolved, name)
		}
	}
	if e.gqlgen == nil {
		return nil, nil
	}
	sources, err := e.gqlgen.InjectSourcesLate(s)
	if err != nil {
		return nil, err
	}
	all, err := parser.ParseSchemas(sources...)
	if err != nil {
		return nil, err
	}
	e.resolvers = map[string]entityResolver{}
	kept := &ast.SchemaDocument{}
	for _, entity := range e.gqlgen.Entities {
		keys := e.spec.Uses(entity.Def.Directives, "key")
		for i, r := range entity.Resolvers {
			if hasLookup(s, entity.Def) || !subgraph.IsResolvable(keys[i]) {
				continue
			}
			if e.resolvers[r.ResolverName] = (entityResolver{r, entity.Multi}); entity.Multi {
				kept.Definitions = append(kept.Definitions, all.Definitions.ForName(r.InputTypeName))
			}
			e.unresolved = slices.DeleteFunc(e.unresolved, func(name string) bool { return name == entity.Name })
		}
	}
	if len(e.resolvers) == 0 {
		return nil, nil
	}
	def := all.Definitions.ForName(entityType)
	def.Fields = slices.DeleteFunc(def.Fields, func(f *ast.FieldDefinition) bool { return e.resolvers[f.Name].EntityResolver == nil })
	kept.Definitions = append(kept.Definitions, def)
	var sdl strings.Builder
	formatter.NewFormatter(&sdl, formatter.WithBuiltin()).FormatSchemaDocument(kept)
	return []*ast.Source{{Name: sources[0].Name, Input: sdl.String(), BuiltIn: true}}, nil
}

// hasLookup reports whether a field with @lookup returns a type, or one of its interfaces.
func hasLookup(s *ast.Schema, def *ast.Definition) bool {
	return slices.ContainsFunc(s.Query.Fields, func(f *ast.FieldDefinition) bool {
		return f.Directives.ForName("lookup") != nil && (f.Type.Name() == def.Name || slices.Contains(def.Interfaces, f.Type.Name()))
	})
}

func (e *entities) MutateConfig(cfg *config.Config) error {
	if len(e.resolvers) == 0 {
		return nil
	}
	if err := e.gqlgen.MutateConfig(cfg); err != nil {
		return err
	}
	// Otherwise gqlgen looks for each in the type's model, and reports that it is not there.
	model := cfg.Models[entityType]
	model.Fields = map[string]config.TypeMapField{}
	for name := range e.resolvers {
		model.Fields[name] = config.TypeMapField{Resolver: true}
	}
	cfg.Models[entityType] = model
	return nil
}

// GenerateCode makes the entity resolvers take no parent, before their stubs are written.
func (e *entities) GenerateCode(data *codegen.Data) error {
	if len(e.resolvers) > 0 {
		data.Objects.ByName(entityType).Root = true
	}
	return nil
}

// bindEntity returns the statement that binds an entity resolver.
func (p *project) bindEntity(f *codegen.Field, r entityResolver) string {
	var paths []subgraph.Path
	var entries strings.Builder
	for _, key := range r.KeyFields {
		name := key.ArgName()
		if r.multi {
			name = key.GoName
		}
		paths = append(paths, subgraph.Path(key.Field))
		fmt.Fprintf(&entries, "%q: %s,", name, strings.TrimPrefix(fmt.Sprintf("%#v", []string(key.Field)), "[]string"))
	}
	start := fmt.Sprintf("(ec.Bindings, %q, ", subgraph.ResolverName(r.ReturnTypeName, paths))
	keyPaths, call := ", typed.KeyPaths{"+entries.String()+"},\n", "return ec.Resolvers.Entity()."+f.GoFieldName
	if r.multi {
		keys := f.Args[0].TypeReference
		return fmt.Sprintf("typed.Entities%s%s%sfunc(ctx context.Context, keys %s) (%s, error) {\n%s(ctx, keys)\n},\n%s,\n)%s",
			start, p.codec(f.TypeReference.Elem()), keyPaths, goType(keys.GO), fieldType(f.TypeReference), call, p.codec(keys.Elem()), p.directivesOption(f))
	}
	var values, declarations strings.Builder
	for _, arg := range f.Args {
		values.WriteString(", " + p.ArgValue(arg))
		declarations.WriteString(p.Arg(arg) + ",\n")
	}
	return fmt.Sprintf("typed.Entity%s%s%sfunc(ctx context.Context, args typed.Args) (%s, error) {\n%s(ctx%s)\n},\n%s)%s",
		start, p.codec(f.TypeReference), keyPaths, fieldType(f.TypeReference), call, &values, &declarations, p.directivesOption(f))
}
