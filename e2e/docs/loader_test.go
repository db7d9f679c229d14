package docs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
)

// otherLanguages are those of the blocks that are neither a schema nor settings.
var otherLanguages = []string{"dockerfile", "go", "js", "json", "mermaid", "promql", "sh", "text", "ts", "txtar"}

// exampleLoader loads the examples of one page, in order.
type exampleLoader struct {
	dir string
	// settings is the latest yaml block, and schema the latest schema that loaded.
	settings codeBlock
	schema   *schema.Schema
	// types holds the latest definition of each type on the page.
	types map[string]*ast.Definition
}

// checkExamples returns an error for each block that does not load.
func checkExamples(t *testing.T, p page) (errs []error) {
	l := &exampleLoader{dir: t.TempDir(), types: map[string]*ast.Definition{}}
	supergraph, err := os.ReadFile(filepath.Join(repository, "examples/federation/supergraph.graphql"))
	if err = errors.Join(err, l.write("supergraph.graphql", string(supergraph))); err != nil {
		t.Fatal(err)
	}
	for _, block := range p.blocks {
		if err := l.check(block); err != nil {
			errs = append(errs, fmt.Errorf("the example at line %d:\n%w", block.line, err))
		}
	}
	return errs
}

func (l *exampleLoader) check(block codeBlock) (err error) {
	if block.section != l.settings.section {
		l.settings = codeBlock{}
	}
	switch {
	case block.language == "yaml":
		l.settings = block
		_, err = l.load("")
	case block.language == "graphql" && isOperation(block.text):
		err = l.validate(block.text)
	case block.language == "graphql":
		l.schema, err = l.load(block.text)
	case !slices.Contains(otherLanguages, block.language):
		err = fmt.Errorf("its language is %q: write graphql, yaml or one of %v", block.language, otherLanguages)
	}
	return err
}

func isOperation(text string) bool {
	_, err := parser.ParseQuery(&ast.Source{Input: text})
	return err == nil
}

func (l *exampleLoader) validate(operation string) error {
	if l.schema == nil {
		return errors.New("there is no schema before this operation")
	}
	reader := document.Reader{Schema: l.schema.AST, Limits: config.DefaultLimits(), Introspection: true}
	if _, errs := reader.Read(operation); errs != nil {
		return errs
	}
	return nil
}

var serviceArgument = regexp.MustCompile(`service: *"([^"]+)"`)

// load loads a schema under the current settings. A warning counts as an error.
func (l *exampleLoader) load(example string) (*schema.Schema, error) {
	doc, err := parser.ParseSchema(&ast.Source{Input: example})
	if err = errors.Join(err, l.write(config.DefaultFile, l.settings.text)); err != nil {
		return nil, err
	}
	cfg, problems := config.Load(filepath.Join(l.dir, config.DefaultFile), config.WithoutSecrets())
	if len(problems) > 0 {
		return nil, problems
	}
	supplied := l.earlierTypes(doc)
	if cfg.Supergraph == "" && !definesQuery.MatchString(supplied+example) {
		supplied += `type Query { supplied: Boolean! @value(jq: "true") }`
	}
	for _, def := range doc.Definitions {
		l.types[def.Name] = def
	}
	if err := l.write("example.graphqls", example+"\n"+supplied); err != nil {
		return nil, err
	}
	cfg.Schema = []string{filepath.Join(l.dir, "example.graphqls")}
	supplySettings(cfg, supplied+example)
	s, problems := schema.Inspect(cfg)
	if len(problems) > 0 {
		return nil, problems
	}
	return s, nil
}

var definesQuery = regexp.MustCompile(`(?m)^type Query\b`)

// supplySettings adds `auth`, and the services that a schema names.
func supplySettings(cfg *config.Config, sdl string) {
	if cfg.Auth == nil {
		cfg.Auth = &config.Auth{}
	}
	if cfg.Services == nil {
		cfg.Services = map[string]*config.Service{}
	}
	for _, match := range serviceArgument.FindAllStringSubmatch(sdl, -1) {
		if name := match[1]; cfg.Services[name] == nil {
			cfg.Services[name] = config.DefaultService(name)
		}
	}
}

// earlierTypes prints the page's types that doc needs and does not define.
func (l *exampleLoader) earlierTypes(doc *ast.SchemaDocument) string {
	var needed ast.DefinitionList
	var visit func(def *ast.Definition)
	need := func(name string) {
		if def := l.types[name]; def != nil && doc.Definitions.ForName(name) == nil && needed.ForName(name) == nil {
			needed = append(needed, def)
			visit(def)
		}
	}
	visit = func(def *ast.Definition) {
		for _, name := range slices.Concat([]string{def.Name}, def.Interfaces, def.Types) {
			need(name)
		}
		for _, field := range def.Fields {
			need(field.Type.Name())
			for _, arg := range field.Arguments {
				need(arg.Type.Name())
			}
		}
	}
	for _, def := range slices.Concat(doc.Definitions, doc.Extensions) {
		visit(def)
	}
	var sdl strings.Builder
	formatter.NewFormatter(&sdl).FormatSchemaDocument(&ast.SchemaDocument{Definitions: needed})
	return sdl.String()
}

func (l *exampleLoader) write(name, text string) error {
	return os.WriteFile(filepath.Join(l.dir, name), []byte(text), 0o644)
}
