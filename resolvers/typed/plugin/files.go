package plugin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/codegen/config"
	"github.com/99designs/gqlgen/codegen/templates"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/subgraph"
	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

// LoadConfig finds gqlgen.yml here or above as gqlgen does, and moves into its folder.
func LoadConfig() (*config.Config, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	for {
		if file := schema.GqlgenFile(dir); file != "" {
			text, err := textfile.Read(file)
			if err = cmp.Or(err, os.Chdir(dir)); err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			return config.ReadConfig(strings.NewReader(text))
		}
		if dir == filepath.Dir(dir) {
			return nil, errors.New("there is no gqlgen.yml here or above: `mainstay init --go` starts a project that has one")
		}
		dir = filepath.Dir(dir)
	}
}

// prepare refuses settings that cannot work, and declares the built-in directives that the
// schema does not. It returns the federation specification that the schema links to, or nil.
func prepare(cfg *config.Config) (*subgraph.Spec, error) {
	switch {
	case len(cfg.Sources) == 0:
		return nil, errors.New("`schema` in gqlgen.yml matches no file")
	case cfg.SubscriptionContextField:
		return nil, errors.New("subscription_context_field is not supported: remove it from gqlgen.yml")
	}
	for _, source := range cfg.Sources {
		var err error
		if source.Input, err = textfile.Decode([]byte(source.Input)); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Name, err)
		}
	}
	written, err := parser.ParseSchemas(cfg.Sources...)
	if err != nil {
		return nil, err
	}
	spec, problems := subgraph.Find(written)
	missing := builtIn(spec)
	for _, def := range missing.Directives {
		cfg.Directives[def.Name] = config.DirectiveConfig{SkipRuntime: true}
	}
	missing.Directives = slices.DeleteFunc(missing.Directives, func(d *ast.DirectiveDefinition) bool { return written.Directives.ForName(d.Name) != nil })
	missing.Definitions = slices.DeleteFunc(missing.Definitions, func(d *ast.Definition) bool { return written.Definitions.ForName(d.Name) != nil })
	var declarations strings.Builder
	formatter.NewFormatter(&declarations, formatter.WithBuiltin()).FormatSchemaDocument(missing)
	cfg.Sources = append(cfg.Sources, &ast.Source{Name: "mainstay.graphqls", Input: declarations.String(), BuiltIn: true})
	return spec, cmp.Or(problems.Err(), checkFederation(cfg, spec), cfg.Exec.Check(), checkResolvers(cfg))
}

// builtIn returns the declarations that a schema may use without writing them. spec may be nil.
func builtIn(spec *subgraph.Spec) *ast.SchemaDocument {
	doc := shape.BuiltIn()
	if spec != nil {
		doc.Directives = slices.DeleteFunc(doc.Directives, func(d *ast.DirectiveDefinition) bool { return spec.Declarations.Directives.ForName(d.Name) != nil })
		doc.Merge(spec.Declarations)
	}
	return doc
}

// checkResolvers refuses the one helper of gqlgen's that panics outside its own
// transport. It is called on a resolver's own goroutine, where that ends the process.
func checkResolvers(cfg *config.Config) error {
	if !cfg.Resolver.IsDefined() {
		return nil
	}
	if err := cfg.Resolver.Check(); err != nil {
		return err
	}
	names, _ := fs.Glob(os.DirFS(cfg.Resolver.Dir()), "*.go") // the pattern is valid
	for _, name := range names {
		if text, _ := os.ReadFile(filepath.Join(cfg.Resolver.Dir(), name)); bytes.Contains(text, []byte(".AddSubscriptionError(")) {
			return fmt.Errorf("%s: transport.AddSubscriptionError is not supported: send the error as an event, or close the channel", name)
		}
	}
	return nil
}

// execFile is where the bindings go. They are short, so even the follow-schema layout has only one file.
func execFile(cfg *config.Config) string {
	if cfg.Exec.Layout == config.ExecLayoutFollowSchema {
		return filepath.Join(cfg.Exec.Dir(), "root_.generated.go")
	}
	return cfg.Exec.Filename
}

// contents holds files by name.
type contents map[string][]byte

// removeGenerated removes the executor or the bindings of an earlier run, and remembers them and the models.
func removeGenerated(cfg *config.Config) (contents, error) {
	names := []string{execFile(cfg), cfg.Model.Filename}
	if cfg.Federation.IsDefined() {
		names = append(names, cfg.Federation.Filename)
	}
	if cfg.Exec.Layout == config.ExecLayoutFollowSchema {
		pattern := strings.ReplaceAll(cmp.Or(cfg.Exec.FilenameTemplate, "{name}.generated.go"), "{name}", "*")
		perSchema, _ := fs.Glob(os.DirFS(cfg.Exec.Dir()), pattern) // a bad pattern matches nothing
		for _, name := range perSchema {
			names = append(names, filepath.Join(cfg.Exec.Dir(), name))
		}
	}
	kept := contents{}
	for i, name := range names {
		text, err := os.ReadFile(name)
		if matched := i > 1; err != nil || matched && !bytes.HasPrefix(text, []byte(templates.GeneratedCodeHeader)) {
			continue
		}
		if err := os.Remove(name); err != nil {
			return nil, errors.Join(err, kept.restore())
		}
		kept[name] = text
	}
	return kept, nil
}

func (c contents) restore() (err error) {
	for name, text := range c {
		err = errors.Join(err, os.WriteFile(name, text, 0o644))
	}
	return err
}
