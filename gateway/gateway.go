// Package gateway runs Mainstay inside a Go program. It is also the one place
// where the parts are wired together: server → graph → guards → source.
//
//	gw, err := gateway.New("mainstay.yaml")
//	if err != nil {
//		log.Fatal(err)
//	}
//	defer gw.Close()
//	mux.Handle("/", gw)
package gateway

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/guard/drill"
	"github.com/mainstay/mainstay/guard/resilience"
	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/switches"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/workers"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream"
	"github.com/mainstay/mainstay/server"
	"github.com/mainstay/mainstay/server/admin"
	"github.com/mainstay/mainstay/server/admission"
	"github.com/mainstay/mainstay/server/telemetry"
)

// Gateway serves one project. Its fields outlive a reload, so connections,
// breakers, caches and counters do too. It is safe for concurrent use.
type Gateway struct {
	file string
	opts options
	// startFingerprint is that of the project's files just before New read them. It is set only under [Dev].
	startFingerprint uint64

	telemetry  *telemetry.Telemetry
	store      *store.Store
	operations *writes.Operations
	switches   *switches.Switches
	cache      *cache.Cache
	admission  *admission.Controller
	upstreams  *upstream.Pool
	redis      *redis.Client // nil unless the settings name one
	server     *server.Server
	admin      *admin.Handler

	mu      sync.Mutex // held while loading
	current *project
}

// pool is shared by all the gateways of a process, as its memory is.
var pool = sync.OnceValue(func() *budget.Pool { return budget.NewPool(budget.ProcessMemory()) })

// project is the settings and the schema, read together.
type project struct {
	config *config.Config
	schema *schema.Schema
	// replaced is [Loaded.Resolvers].
	replaced map[*schema.Field]resolvers.Resolver
	// services and resilience are set once the project is being loaded.
	services   *upstream.Services
	resilience *resilience.Guard
}

// New loads the project whose settings are in configFile. The error lists every
// mistake in the settings and the schema.
func New(configFile string, opts ...Option) (*Gateway, error) {
	g := &Gateway{file: configFile, opts: options{lookupEnv: os.LookupEnv, loader: fileLoader{}}}
	for _, apply := range opts {
		apply(&g.opts)
	}
	if g.opts.dev {
		g.startFingerprint = g.fingerprint()
	}
	p, warnings, err := g.read()
	if err == nil {
		g.redis, err = redis.New(p.config.Redis)
	}
	if err != nil {
		_ = g.opts.loader.Close() // only the first error matters
		return nil, err
	}
	g.telemetry = telemetry.New(telemetry.Options{Logger: g.opts.logger, Output: os.Stderr, Format: p.config.Log.Format})
	log := g.telemetry.Logger()
	g.store = store.New(p.config.Store, log)
	g.cache = cache.New(cache.Options{Redis: g.redis, Shared: p.config.Cache.Shared, Logger: log})
	g.operations = writes.New(writes.Options{Store: g.store, Redis: g.redis, Cache: g.cache, Logger: log})
	g.switches, g.admission = switches.New(g.store, log), admission.New(log)
	g.upstreams = upstream.New(upstream.Options{Logger: log})
	g.server = server.New(server.Options{
		Logger:       log,
		Drills:       g.opts.dev,
		OpeningQuery: g.opts.openingQuery,
		Admit:        g.admission.Admit,
		Observer:     g.telemetry,
		Redis:        g.redis,
	})
	g.admin = admin.New(admin.Options{Telemetry: g.telemetry, Switches: g.switches, Operations: g.operations, Cache: g.cache})
	if err = g.store.Check(context.Background()); err == nil {
		err = g.load(p, warnings)
	}
	if err != nil {
		_ = g.Close() // nothing has run, so only the first error matters
		return nil, err
	}
	return g, nil
}

// ServeHTTP serves /graphql, GraphiQL, the probes and the services' callbacks.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) { g.server.ServeHTTP(w, r) }

// ExecutableSchema returns the gateway as a schema for gqlgen's own handler, transports
// and extensions. It follows reloads.
//
// Everything from the executor down applies, and so do `auth`, `documents.only` and
// idempotency keys. What needs the HTTP request itself does not: `rateLimit`, `origins`,
// the cross-site checks, `limits.body`, shedding under saturation and `returnHeaders`.
// gqlgen validates a query before the gateway's limits see it, and @defer and @stream are ignored.
func (g *Gateway) ExecutableSchema() graphql.ExecutableSchema { return g.server.ExecutableSchema() }

// Admin returns the handler of the dashboard, the admin API and /metrics. Without
// admin.token in the settings it answers only this machine.
func (g *Gateway) Admin() http.Handler { return g.admin }

// Reload reads the project again and serves it from now on. Requests that have
// begun finish on the version before, which also stays in service after an error.
func (g *Gateway) Reload() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	p, warnings, err := g.read()
	if err != nil {
		return err
	}
	if err := needsRestart(g.current.config, p.config); err != nil {
		return err
	}
	return g.load(p, warnings)
}

// Close ends subscriptions and background work, lets running writes finish for up
// to shutdown.timeout, and releases the connections.
func (g *Gateway) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.server.Close()
	var unfinished error
	if g.current != nil {
		ctx, cancel := context.WithTimeout(context.Background(), g.current.config.Shutdown.Timeout)
		defer cancel()
		unfinished = g.operations.Close(ctx)
		g.current.services.Close()
	}
	g.switches.Close()
	g.admission.Close()
	g.cache.Close()
	if g.redis != nil {
		_ = g.redis.Close() // nothing is pending
	}
	defer g.telemetry.Close()
	return errors.Join(unfinished, g.store.Close(), g.opts.loader.Close())
}

// read reads the project's files, and returns its warnings as text.
func (g *Gateway) read() (_ *project, warnings []string, _ error) {
	loaded, problems := g.opts.loader.Load(g.file, config.WithEnv(g.opts.lookupEnv), g.opts.bindings.Fields())
	problems = problems.Sorted()
	for _, warning := range problems.Warnings() {
		warnings = append(warnings, warning.String())
	}
	return &project{config: loaded.Config, schema: loaded.Schema, replaced: loaded.Resolvers}, warnings, problems.Err()
}

// load builds one project's guards, resolvers and engine, and puts them in service.
func (g *Gateway) load(p *project, warnings []string) error {
	cfg := p.config
	services, problems := g.upstreams.Load(cfg)
	if err := problems.Err(); err != nil {
		return err
	}
	p.services = services
	// Whichever version is not in service afterwards gives up its connections, its log level and its tracing.
	defer func(before *project) {
		if g.current == p {
			if before != nil {
				before.services.Close()
			}
			return
		}
		services.Close()
		if before != nil {
			_ = g.telemetry.Configure(before.config, before.schema) // these settings were accepted before
		}
	}(g.current)
	if err := g.telemetry.Configure(cfg, p.schema); err != nil {
		return err
	}
	guard := g.guards(p)
	bound, err := g.bind(p, g.cache.WatchWrites(guard))
	if err != nil {
		return err
	}
	guarded := g.operations.Guard(cfg, p.schema, guard, bound)
	engine := graph.New(graph.Options{
		Schema:        p.schema,
		Resolvers:     guarded.Resolvers(),
		Guard:         guarded,
		Observe:       g.telemetry.Observe,
		Deadline:      cfg.Deadline,
		CoreDeadline:  cfg.CoreDeadline,
		Limits:        cfg.Limits,
		Pool:          pool(),
		Workers:       workers.NewPool(),
		Introspection: cfg.Introspection,
		Routing:       func() plan.Routing { return g.routing(p) },
		Forwarded:     cfg.Forwarded(),
		Invalidations: g.cache.Invalidations,
	})
	mounts := map[string]http.Handler{writes.CallbackPath: g.operations, writes.WebhookPath: g.operations}
	served := server.Project{Config: cfg, Schema: p.schema, Engine: engine, Guard: guard, Mounts: mounts}
	if lookup := p.schema.AuthLookup; lookup != nil {
		served.Lookup = p.bindLookup(lookup.Field)
	}
	if err := g.server.Load(served); err != nil {
		return err
	}
	g.cache.Activate(cfg.Limits.Cache, bound)
	g.operations.Activate(guarded)
	g.admin.Load(admin.Project{Config: cfg, Schema: p.schema, Guard: p.resilience})
	g.current = p
	for _, warning := range warnings {
		g.telemetry.Logger().Warn("The project has a likely mistake", "warning", warning)
	}
	return nil
}

// guards builds the chain that follows the guard for writes. It changes nothing that is in service.
func (g *Gateway) guards(p *project) resolvers.Guard {
	var previous *resilience.Guard
	if g.current != nil {
		previous = g.current.resilience
	}
	p.resilience = resilience.New(p.config, previous, g.telemetry.Logger())
	chain := g.cache.Guard(p.resilience, p.schema)
	if g.opts.dev {
		chain = drill.Guard(chain)
	}
	return g.telemetry.Watch(g.switches.Guard(chain))
}
