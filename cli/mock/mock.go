// Package mock is `serve --mock`. It fills the fields of some services with made-up data, which fits
// their types and is the same each time. It replaces only resolvers, so guards, drills and fallbacks stay real.
//
//	resolver.go            a field's calls
//	value.go, object.go    values of each type, made as they are read
//	page.go, scalar.go     connections, and leaves that suit their names
//	signin.go              callers, when there is no issuer to ask
package mock

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Services returns the option that mocks the named services. With no names it mocks all of them,
// the Go resolvers and signing in. The gateway gets a temporary store and no Redis. It is not for production.
func Services(names ...string) gateway.Option { return gateway.WithLoader(&loader{names: names}) }

type loader struct {
	names []string
	// dir holds the store.
	dir string
}

func (l *loader) mocksAll() bool { return len(l.names) == 0 }

func (l *loader) mocks(service string) bool { return l.mocksAll() || slices.Contains(l.names, service) }

// doesWithout reports whether a setting may read a variable that is not set.
func (l *loader) doesWithout(setting string) bool {
	switch section, rest, _ := strings.Cut(setting, "."); section {
	case "services":
		name, _, _ := strings.Cut(rest, ".")
		return l.mocks(name)
	case "auth":
		return l.mocksAll()
	case "listen", "schema", "supergraph", "documents":
		return false
	default:
		return true
	}
}

func (l *loader) Load(file string, env config.Option, goFields map[string]bool) (gateway.Loaded, problem.List) {
	cfg, problems := config.Load(file, env, config.AllowUnsetIn(l.doesWithout))
	if cfg == nil {
		return gateway.Loaded{}, problems
	}
	if problems = append(problems, l.check(cfg)...); problems.Err() == nil {
		if err := l.isolate(cfg); err != nil {
			return gateway.Loaded{}, problem.List{{Message: err.Error()}}
		}
	}
	var s *schema.Schema
	var more problem.List
	if l.mocksAll() && goFields == nil {
		s, more = schema.Inspect(cfg)
	} else {
		s, more = schema.Load(cfg, goFields)
	}
	if problems = append(problems, more...); problems.Err() != nil {
		return gateway.Loaded{}, problems
	}
	return gateway.Loaded{Config: cfg, Schema: s, Resolvers: l.resolvers(cfg, s)}, problems
}

func (l *loader) Close() error { return os.RemoveAll(l.dir) }

func (l *loader) check(cfg *config.Config) (problems problem.List) {
	for _, name := range l.names {
		if cfg.Services[name] == nil {
			problems = append(problems, cfg.Problem("services", "there is no service \""+name+"\" to mock", problem.Choose(name, maps.Keys(cfg.Services))))
		}
	}
	if auth := cfg.Auth; auth != nil && auth.Lookup != nil && slices.Contains(l.names, auth.Lookup.Service) {
		problems = append(problems, cfg.Problem("auth.lookup.service",
			"a mock of "+auth.Lookup.Service+" would sign anyone in to the services that are real", "Leave it real, or mock all the services."))
	}
	return problems
}

var errMocked = errors.New("the service is mocked, and a mock cannot know the reply to a Go resolver's own call")

func refuse(context.Context) (net.Conn, error) { return nil, errMocked }

func (l *loader) isolate(cfg *config.Config) (err error) {
	if l.dir == "" {
		if l.dir, err = os.MkdirTemp("", "mainstay-mock-"); err != nil {
			return err
		}
	}
	cfg.Isolate(l.dir)
	if cfg.TLS != nil && (!isFile(cfg.TLS.Cert) || !isFile(cfg.TLS.Key)) {
		cfg.TLS = nil
	}
	if l.mocksAll() && cfg.Auth != nil {
		replaceAuth(cfg)
	}
	for name, service := range cfg.Services {
		if l.mocks(name) {
			service.Replace(refuse)
			service.Proto = nil
		}
	}
	return nil
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resolvers also changes the schema where it would expect more of a service than a mock does.
func (l *loader) resolvers(cfg *config.Config, s *schema.Schema) map[*schema.Field]resolvers.Resolver {
	types := newTypes(s)
	replaced := map[*schema.Field]resolvers.Resolver{}
	for field := range s.Calls() {
		if field.Capabilities().UsesStore || !l.mocks(field.Service) {
			continue
		}
		replaced[field] = newResolver(types, field)
		if field.Async != nil { // no callback or webhook will come
			field.Async.Finish = schema.FinishResponse
		}
	}
	types.overrideComputedFields()
	if l.mocksAll() && s.AuthLookup != nil {
		replaced[s.AuthLookup.Field] = newSignIn(cfg, s)
	}
	return replaced
}
