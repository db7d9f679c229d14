package schema

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/textfile"
)

// Load reads and checks the schema that cfg names, in order to run it, and reports
// every mistake. The Schema is nil when any of them is worse than a warning.
//
// goFields holds each "Type.field" that the program binds to Go, and each "@name"
// of the schema's own directives that it implements or skips. It is nil in a program with no bindings.
func Load(cfg *config.Config, goFields map[string]bool) (*Schema, problem.List) {
	return newLoader(cfg, goCode{bound: goFields, project: isGoProject(cfg)}).load()
}

// Inspect is [Load] for commands that describe a project without running it. It
// assumes that the project's Go code is there.
func Inspect(cfg *config.Config) (*Schema, problem.List) {
	return newLoader(cfg, goCode{trusted: true, project: isGoProject(cfg)}).load()
}

func isGoProject(cfg *config.Config) bool { return GqlgenFile(filepath.Dir(cfg.File)) != "" }

// GqlgenFile returns the path of gqlgen's settings in dir, or "" when there are none.
func GqlgenFile(dir string) string {
	for _, name := range []string{".gqlgen.yml", "gqlgen.yml", "gqlgen.yaml"} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// loader holds the state of one load. Each stage goes on past mistakes and leaves
// the next something that it can work with, so that one run finds them all.
type loader struct {
	cfg      *config.Config
	goCode   goCode
	problems problem.List

	// doc is the document that clients will see. Checking strips it of the hidden directives.
	doc *ast.SchemaDocument
	// index has every type and directive, the hidden ones too.
	index   *ast.Schema
	origins map[string]origin
	// unknown holds the hint for each type that is named but never defined.
	unknown map[string]string

	onType  map[*ast.Definition]uses
	onField map[*ast.FieldDefinition]uses
	objects map[string]*Object
	// hidden holds the positions of the elements that have @inaccessible.
	hidden     map[*ast.Position]bool
	federation *Federation
	// linked is nil unless the schema is a subgraph.
	linked *linked
	// fieldsByName indexes the types that are extended.
	fieldsByName map[*ast.Definition]map[string]*ast.FieldDefinition
	// compiled lets fields share the expressions that they have in common.
	compiled map[compileKey]compiled
}

func newLoader(cfg *config.Config, code goCode) *loader {
	return &loader{
		cfg: cfg, goCode: code,
		origins: map[string]origin{}, unknown: map[string]string{},
		onType: map[*ast.Definition]uses{}, onField: map[*ast.FieldDefinition]uses{},
		fieldsByName: map[*ast.Definition]map[string]*ast.FieldDefinition{},
		hidden:       map[*ast.Position]bool{}, objects: map[string]*Object{}, compiled: map[compileKey]compiled{},
	}
}

func (l *loader) load() (*Schema, problem.List) {
	written := l.parse()
	l.linkFederation(written)
	if l.problems.Err() != nil {
		// A file that is missing or cut short would make every type in it look unknown.
		return nil, l.problems.Sorted()
	}
	l.buildIndex(written)
	l.checkTypes()
	l.checkValues()
	sound := l.problems.Err() == nil
	l.checkServices()
	l.buildObjects()
	before := len(l.problems)
	l.hideInaccessible()

	var client *ast.Schema
	var published string
	if sound && len(l.problems) == before {
		published = l.publish()
		// gqlparser checks the spec's rarer rules.
		var err error
		if client, err = validator.ValidateSchemaDocument(l.doc); err != nil {
			l.problems = append(l.problems, problem.OfParser(l.cfg.File, err))
		}
	}
	l.checkSharedStore()
	lookup := l.buildAuthLookup()
	if l.problems.Err() != nil {
		return nil, l.problems.Sorted()
	}
	return &Schema{AST: client, Objects: l.objects, Full: l.index, Federation: l.federation, published: published, AuthLookup: lookup}, l.problems.Sorted()
}

func (l *loader) parse() *ast.SchemaDocument {
	files, missing := l.cfg.SchemaFiles()
	l.problems = append(l.problems, missing...)
	written, own := l.readSupergraph(), &ast.SchemaDocument{}
	for _, file := range files {
		text, err := textfile.Read(file)
		if err != nil {
			l.problems = append(l.problems, problem.Problem{File: file, Message: err.Error()})
			continue
		}
		doc, err := parser.ParseSchema(&ast.Source{Name: file, Input: text})
		if err != nil {
			l.problems = append(l.problems, problem.OfSyntax(file, text, err))
			continue
		}
		l.checkIsNoSupergraph(doc)
		if strings.HasPrefix(text, GeneratedMark) {
			written.Merge(doc)
		} else {
			own.Merge(doc)
		}
	}
	written.Merge(own)
	return written
}

// fail reports a mistake at a position.
func (l *loader) fail(at *ast.Position, hint, format string, args ...any) {
	l.problems = append(l.problems, problem.At(at, fmt.Sprintf(format, args...), hint))
}

func (l *loader) warn(at *ast.Position, hint, format string, args ...any) {
	p := problem.At(at, fmt.Sprintf(format, args...), hint)
	p.Warning = true
	l.problems = append(l.problems, p)
}

// where names a position for a message about another one.
func where(at *ast.Position) string {
	return fmt.Sprintf("%s:%d", problem.ShortPath(at.Src.Name), at.Line)
}
