package gateway

import (
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Loader reads a project at the start and at each reload. It is how the packages
// casetest and mock replace a project's services, and is not part of the stable API.
type Loader interface {
	// Load reads the settings in file, and their schema. env reads the gateway's environment,
	// and goFields is as in [schema.Load]. The result is used only if no problem is an error.
	Load(file string, env config.Option, goFields map[string]bool) (Loaded, problem.List)
	// Close is called when the gateway has closed or has failed to start.
	Close() error
}

// Loaded is a project as a [Loader] has read it.
type Loaded struct {
	Config *config.Config
	Schema *schema.Schema
	// Resolvers take the place of some fields' own. The guards apply to them all the same.
	Resolvers map[*schema.Field]resolvers.Resolver
}

// WithLoader has the project read by loader.
func WithLoader(loader Loader) Option {
	return func(o *options) { o.loader = loader }
}

// fileLoader reads a project as its files have it.
type fileLoader struct{}

func (fileLoader) Load(file string, env config.Option, goFields map[string]bool) (Loaded, problem.List) {
	cfg, problems := config.Load(file, env)
	if cfg == nil {
		return Loaded{}, problems
	}
	s, more := schema.Load(cfg, goFields)
	return Loaded{Config: cfg, Schema: s}, append(problems, more...)
}

func (fileLoader) Close() error { return nil }
