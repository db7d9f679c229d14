package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/textfile"
)

// DefaultFile is the name of a project's settings.
const DefaultFile = "mainstay.yaml"

// Option changes how [Load] reads the environment.
type Option func(*loader)

// WithEnv reads ${NAME} through lookup instead of from the process's environment.
func WithEnv(lookup func(name string) (string, bool)) Option {
	return func(l *loader) { l.lookup = lookup }
}

// AllowUnset leaves a setting unchecked when it reads a variable that is not set.
// The result describes the project, but cannot run it.
func AllowUnset() Option {
	return func(l *loader) { l.allowUnset = true }
}

// loader holds the state of one [Load].
type loader struct {
	lookup     func(string) (string, bool)
	allowUnset bool

	cfg      *Config
	problems problem.List
	anchors  map[string]ast.Node
	// budget counts down the nodes that may still be read, since aliases can multiply them.
	budget int
}

// Load reads and checks a project's settings, and reports every mistake in them.
//
// The Config is nil only when the file cannot be read or is not YAML. One that
// comes with errors is good for finding the schema's mistakes too, and for nothing else.
func Load(file string, opts ...Option) (*Config, problem.List) {
	if abs, err := filepath.Abs(file); err == nil {
		file = abs
	}
	root, problems := parse(file)
	if problems != nil {
		return nil, problems
	}
	l := &loader{lookup: os.LookupEnv, cfg: Default(), anchors: map[string]ast.Node{}, budget: maxNodes}
	for _, opt := range opts {
		opt(l)
	}
	l.cfg.File, l.cfg.places = file, map[string]*place{}
	if root != nil {
		for _, node := range ast.Filter(ast.AnchorType, root) {
			if anchor, ok := node.(*ast.AnchorNode); ok {
				l.addAnchor(anchor)
			}
		}
		l.decode("", root, reflect.ValueOf(l.cfg).Elem())
	}
	l.check()
	return l.cfg, l.problems.Sorted()
}

// parse returns the file's one YAML document, which is nil when it is empty.
func parse(file string) (ast.Node, problem.List) {
	text, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.List{{
			File: file, Message: "there is no such file",
			Hint: "Name the settings with --config, or start a project with `mainstay init`.",
		}}
	} else if err != nil {
		return nil, problem.List{{File: file, Message: err.Error()}}
	}
	parsed, err := parser.ParseBytes([]byte(text), 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, problem.List{syntaxProblem(file, text, err)}
	}
	var root ast.Node
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			at := doc.Body.GetToken().Position
			return nil, problem.List{{
				File: file, Line: at.Line, Column: at.Column,
				Message: "the settings go on in a second YAML document", Hint: "Remove the --- above this line.",
			}}
		}
		root = doc.Body
	}
	return root, nil
}

var bareVariable = regexp.MustCompile(`([^$]\{|\[).*\$\{`)

// syntaxProblem leaves out the excerpt that the parser's error would print, since it may hold a secret.
func syntaxProblem(file, text string, err error) problem.Problem {
	p := problem.Problem{File: file, Message: "this is not valid YAML", Hint: "Check the indentation, quotes and brackets."}
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return p
	}
	at := syntax.GetToken().Position
	p.Line, p.Column = at.Line, at.Column
	p.Message = fmt.Sprintf("%s: %s", p.Message, syntax.GetMessage())
	if lines := strings.Split(text, "\n"); at.Line >= 1 && at.Line <= len(lines) {
		switch line := lines[at.Line-1]; {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			p.Hint = "Indent with spaces: YAML allows no tabs."
		case bareVariable.MatchString(line):
			p.Hint = `Inside {…} or […], put a variable in quotes: "${NAME}".`
		default:
			p.Hint = problem.OddCharacter(line, p.Hint)
		}
	}
	return p
}
