package plugin

import (
	"slices"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/plugin/modelgen"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

// supplied runs before gqlgen's plugins. It keeps them from writing code for
// the fields that a service or an expression supplies.
type supplied struct {
	cfg      *config.Config
	entities *entities
	// by names the directive that supplies each such field.
	by map[*ast.FieldDefinition]string
	// shape is the schema as the gateway will see it, and fromJSON the types whose values may not be Go's.
	shape    shape.Shape
	fromJSON map[string]bool
}

func (*supplied) Name() string { return "mainstay-supplied" }

func (s *supplied) has(_ *ast.Definition, field *ast.FieldDefinition) bool { return s.by[field] != "" }

// MutateSchema notes the supplied fields, and takes the gateway's and federation's directives out of the schema.
func (s *supplied) MutateSchema(doc *ast.Schema) error {
	removed := schema.DirectiveNames()
	if spec := s.entities.spec; spec != nil {
		for _, def := range spec.Declarations.Directives {
			removed = append(removed, def.Name)
		}
	}
	ours := func(d *ast.Directive) bool { return slices.Contains(removed, d.Name) }
	doc.SchemaDirectives = slices.DeleteFunc(doc.SchemaDirectives, ours)
	s.by = map[*ast.FieldDefinition]string{}
	var async []*ast.FieldDefinition
	for _, def := range doc.Types {
		def.Directives = slices.DeleteFunc(def.Directives, ours)
		for _, v := range def.EnumValues {
			v.Directives = slices.DeleteFunc(v.Directives, ours)
		}
		for _, field := range def.Fields {
			for _, arg := range field.Arguments {
				arg.Directives = slices.DeleteFunc(arg.Directives, ours)
			}
			for _, d := range field.Directives {
				if def.Kind == ast.Object && schema.IsSourceDirective(d.Name) {
					s.by[field] = d.Name
					s.leaveUnbound(def, field)
				}
			}
			if field.Directives.ForName("async") != nil && s.by[field] == "" {
				async = append(async, field)
			}
			field.Directives = slices.DeleteFunc(field.Directives, ours)
		}
	}
	for _, name := range removed {
		delete(doc.Directives, name)
	}
	for _, def := range builtIn(s.entities.spec).Definitions {
		delete(doc.Types, def.Name)
	}
	s.shape, _ = shape.Of(doc, s.has)
	s.fromJSON = shape.FromJSON(doc, s.has)

	// The gateway makes the {id, status, result} of an @async mutation. Its resolver makes the result.
	for _, field := range async {
		result := doc.Types[field.Type.Name()].Fields.ForName("result")
		if field.Type = ast.NamedType("Boolean", field.Position); result != nil {
			field.Type = result.Type
		}
	}
	return nil
}

// leaveUnbound stops gqlgen from looking for the field in its model, and from complaining when it is not there.
func (s *supplied) leaveUnbound(def *ast.Definition, field *ast.FieldDefinition) {
	if s.cfg.IsRoot(def) {
		return
	}
	model := s.cfg.Models[def.Name]
	if model.Fields == nil {
		model.Fields = map[string]config.TypeMapField{}
	}
	settings := model.Fields[field.Name]
	settings.Resolver, settings.ForceGenerate = true, true
	model.Fields[field.Name] = settings
	s.cfg.Models[def.Name] = model
}

// omitFromModels leaves a service's fields out of generated models, where nothing
// would read them. A @value field stays for resolvers to read, and one of an interface for its getter.
func (s *supplied) omitFromModels(next modelgen.FieldMutateHook) modelgen.FieldMutateHook {
	return func(def *ast.Definition, field *ast.FieldDefinition, f *modelgen.Field) (*modelgen.Field, error) {
		inherited := slices.ContainsFunc(def.Interfaces, func(name string) bool { return s.cfg.Schema.Types[name].Fields.ForName(field.Name) != nil })
		switch by := s.by[field]; {
		case by != "" && by != "value" && !inherited:
			return nil, nil
		case next == nil:
			return f, nil
		}
		return next(def, field, f)
	}
}

// GenerateCode removes the stubs of the supplied fields. It also refuses
// what cannot be generated, while the user's resolvers are still untouched.
func (s *supplied) GenerateCode(data *codegen.Data) error {
	for _, object := range data.Objects {
		for _, field := range object.Fields {
			if s.by[field.FieldDefinition] != "" {
				field.IsResolver, field.Batch = false, false
			}
		}
	}
	return newProject(data, s).check().Sorted().Err()
}
