package plugin

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/templates"

	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

//go:embed bindings.gotpl
var bindingsTemplate string

// bindings runs after gqlgen's plugins, and writes the file that gqlgen's executor would have.
type bindings struct{ supplied *supplied }

func (*bindings) Name() string { return "mainstay-bindings" }

func (b *bindings) GenerateCode(data *codegen.Data) error {
	return cmp.Or(templates.Render(templates.Options{
		PackageName:     data.Config.Exec.Package,
		Filename:        execFile(data.Config),
		GeneratedHeader: true,
		Template:        bindingsTemplate,
		Data:            newProject(data, b.supplied),
		Packages:        data.Config.Packages,
		PruneOptions:    data.Config.GetPruneOptions(),
	}), errGenerated)
}

// project is what the template sees. Its exported methods are for the template.
type project struct {
	*codegen.Data
	supplied *supplied
	objects  map[string]*codegen.Object
}

func newProject(data *codegen.Data, s *supplied) *project {
	p := &project{Data: data, supplied: s, objects: map[string]*codegen.Object{}}
	for _, object := range slices.Concat(data.Objects, data.Inputs) {
		p.objects[object.Name] = object
	}
	return p
}

// Shape returns the schema's shape.
func (p *project) Shape() shape.Shape { return p.supplied.shape }

// OwnObjects returns the object types, without those of introspection.
func (p *project) OwnObjects() codegen.Objects {
	return slices.DeleteFunc(slices.Clone(p.Objects), (*codegen.Object).IsReserved)
}

// BoundInputs returns the input types that are decoded field by field.
func (p *project) BoundInputs() codegen.Objects {
	return slices.DeleteFunc(slices.Clone(p.Inputs), (*codegen.Object).HasUnmarshal)
}

// Resolved returns the types that have a resolver interface.
func (p *project) Resolved() codegen.Objects {
	return slices.DeleteFunc(slices.Concat(p.OwnObjects(), p.Inputs), func(o *codegen.Object) bool { return !o.HasResolvers() })
}

// OwnDirectives returns the directives that the program implements.
func (p *project) OwnDirectives() []*codegen.Directive {
	return slices.DeleteFunc(
		slices.SortedFunc(maps.Values(p.AllDirectives), func(a, b *codegen.Directive) int { return strings.Compare(a.Name, b.Name) }),
		func(d *codegen.Directive) bool { return !shape.IsOwn(d.DirectiveDefinition) })
}

// Skipped names the schema's own directives that gqlgen.yml marks skip_runtime.
func (p *project) Skipped() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Schema.Directives)), func(name string) bool {
		return !shape.IsOwn(p.Schema.Directives[name]) || !p.Config.Directives[name].SkipRuntime
	})
}
