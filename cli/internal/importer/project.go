package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/textfile"
	"github.com/mainstay/mainstay/resolvers/grpc"
)

// Project is a folder while a service is being imported into it.
type Project struct {
	// Choices are those that were given, or in an update recorded.
	Choices Choices
	// Schema and Service are the generated file and the entry in the settings, for the importer to fill in.
	Schema  *sdl.Schema
	Service *Service

	source                   Source
	settingsFile, schemaFile string
	// config is nil in a new project.
	config *config.Config
	update bool
	// previous is the generated file that an update replaces, and others are the project's other files.
	previous *ast.SchemaDocument
	others   []schemaFile

	patterns   map[string]*regexp.Regexp
	operations int
	skipped    []string
}

var serviceName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`)

// Open reads the project in opts.Dir, if there is one. It changes no file.
func Open(opts Options, source Source) (*Project, error) {
	name := cmp.Or(opts.Service, source.Service)
	if !serviceName.MatchString(name) {
		return nil, fmt.Errorf("%q cannot name a service: start with a letter, and use letters, digits, - and _", name)
	}
	p := &Project{
		Choices: opts.over(Choices{}), Service: &Service{name: name},
		source: source, update: opts.Update, previous: &ast.SchemaDocument{}, patterns: map[string]*regexp.Regexp{},
		settingsFile: filepath.Join(opts.Dir, config.DefaultFile), schemaFile: filepath.Join(opts.Dir, name+".graphqls"),
	}
	var err error
	if opts.Update {
		err = p.openToUpdate(opts.Choices)
	} else {
		err = p.openToAdd()
	}
	if err == nil && p.config != nil {
		p.others, err = p.readOthers()
	}
	if err != nil {
		return nil, err
	}
	p.Schema = sdl.New(name, p.taken())
	return p, nil
}

func (p *Project) openToAdd() error {
	if exists(p.settingsFile) {
		cfg, problems := check(p.settingsFile)
		if cfg != nil && cfg.Services[p.Service.name] != nil {
			return fmt.Errorf("%s has a service named %s, so nothing was written; pass --update to import it again, or choose another name with --service",
				p.settingsFile, p.Service.name)
		} else if problems.Err() != nil {
			return problems
		}
		p.config = cfg
	}
	if exists(p.schemaFile) {
		return fmt.Errorf("%s exists, so nothing was written; choose another --out or --service", p.schemaFile)
	}
	return nil
}

// openToUpdate asks only for sound settings, since an update may be what the schema needs.
func (p *Project) openToUpdate(given Choices) error {
	var problems problem.List
	if p.config, problems = config.Load(p.settingsFile, config.AllowUnset()); problems.Err() != nil {
		return problems
	}
	if p.config.Services[p.Service.name] == nil {
		return fmt.Errorf("%s has no service named %s to update. Name it with --service. %s", p.settingsFile, p.Service.name,
			problem.Choose(p.Service.name, slices.Values(slices.Sorted(maps.Keys(p.config.Services)))))
	}
	if !exists(p.schemaFile) {
		return nil
	}
	text, err := textfile.Read(p.schemaFile)
	if err != nil {
		return fmt.Errorf("%s: %w", p.schemaFile, err)
	}
	recorded, err := readGenerated(text)
	if err != nil {
		return fmt.Errorf("%s %w, so nothing was written; move your changes to an overlay, delete the file, and run this again with all its flags", p.schemaFile, err)
	}
	p.Choices = given.over(recorded)
	p.previous, err = parser.ParseSchema(&ast.Source{Name: p.schemaFile, Input: text})
	return err
}

// UsesSnakeCase reports whether the service is in the settings already, with `keys: snake_case`.
func (p *Project) UsesSnakeCase() bool {
	return p.update && p.config.Services[p.Service.name].Keys == "snake_case"
}

// AllowsSnakeCase reports whether the schema may rely on `keys: snake_case`. An update cannot add it to the settings.
func (p *Project) AllowsSnakeCase() bool { return !p.update || p.UsesSnakeCase() }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// check does what `check` does, but needs no environment variable.
func check(settingsFile string) (*config.Config, problem.List) {
	cfg, problems := config.Load(settingsFile, config.AllowUnset())
	if cfg == nil {
		return nil, problems
	}
	loaded, more := schema.Inspect(cfg)
	if problems = append(problems, more...); loaded != nil {
		_, more = grpc.Load(cfg, loaded)
		problems = append(problems, more...)
	}
	return cfg, problems
}

// isSameFile compares paths, of which one may be relative.
func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
