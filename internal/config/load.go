package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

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

// AllowUnset leaves a setting unchecked when it reads a variable that is not set, or a file that it cannot use.
// The result describes the project, but cannot run it.
func AllowUnset() Option { return AllowUnsetIn(func(string) bool { return true }) }

// AllowUnsetIn is [AllowUnset] for some settings only, by their paths, such as "services.catalog.url".
func AllowUnsetIn(allowed func(path string) bool) Option {
	return func(l *loader) { l.allowUnset = allowed }
}

// WithoutSecrets reads the settings as if no variable were set and no ${file:PATH} existed, and allows that.
// Each reference takes its default, or else stays as it is written.
func WithoutSecrets() Option {
	return func(l *loader) {
		AllowUnset()(l)
		l.lookup = func(string) (string, bool) { return "", false }
		l.readFile = func(string) (string, error) { return "", fs.ErrNotExist }
	}
}

// loader holds the state of one [Load].
type loader struct {
	lookup     func(string) (string, bool)
	readFile   func(path string) (string, error)
	allowUnset func(path string) bool
	changes    *changes // nil without [WithChanges]

	cfg      *Config
	problems problem.List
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
	l := &loader{lookup: os.LookupEnv, readFile: readSecretFile, allowUnset: func(string) bool { return false }, cfg: Default(), budget: maxNodes}
	for _, opt := range opts {
		opt(l)
	}
	l.cfg.File, l.cfg.places = file, map[string]*place{}
	if root = l.applyChanges(root); root != nil {
		l.decode("", root, reflect.ValueOf(l.cfg).Elem())
	}
	l.check()
	return l.cfg, l.problems.Sorted()
}

// parse returns the file's one YAML document, which is nil when it is empty.
func parse(file string) (*yaml.Node, problem.List) {
	text, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.List{{
			File: file, Message: "there is no such file",
			Hint: "Name the settings with --config, or start a project with `mainstay init`.",
		}}
	} else if err != nil {
		return nil, problem.List{{File: file, Message: err.Error()}}
	}
	return parseText(file, text)
}

func parseText(file, text string) (*yaml.Node, problem.List) {
	text = versionDirective.ReplaceAllString(text, "%YAML 1.1")
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, problem.List{syntaxProblem(file, text, err)}
		case isNull(doc.Content[0]):
		case root != nil:
			return nil, problem.List{{
				File: file, Line: doc.Content[0].Line, Column: doc.Content[0].Column,
				Message: "the settings go on in a second YAML document", Hint: "Remove the --- above this line.",
			}}
		default:
			root = doc.Content[0]
		}
	}
}

// versionDirective matches a version that the parser refuses, though no setting reads differently in it.
var versionDirective = regexp.MustCompile(`(?m)^%YAML +1\.2`)

var bareVariable = regexp.MustCompile(`([^$]\{|\[).*\$\{`)

// syntaxProblem quotes nothing from the file, which may hold a secret.
func syntaxProblem(file, text string, err error) problem.Problem {
	p := problem.Problem{File: file, Message: "this is not valid YAML", Hint: "Check the indentation, quotes and brackets."}
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return p
	}
	p.Line, p.Column = syntax.Mark.Line, syntax.Mark.Column
	if strings.HasPrefix(syntax.Message, "unknown anchor") { // the message quotes its name
		p.Message, p.Hint = "this refers to an anchor that does not exist", "Put a value that starts with * in quotes."
		return p
	}
	p.Message += ": " + syntax.Message
	if lines := strings.Split(text, "\n"); p.Line >= 1 && p.Line <= len(lines) && bareVariable.MatchString(lines[p.Line-1]) {
		p.Hint = `Inside {…} or […], put a variable in quotes: "${NAME}".`
	} else if line, hint := problem.YAMLHint(text, p.Line); line < p.Line {
		p.Line, p.Column, p.Hint = line, 1, hint
	} else if hint != "" {
		p.Hint = hint
	}
	return p
}
