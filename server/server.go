// Package server serves the gateway's public port. It turns HTTP requests and
// WebSocket messages into operations for the graph, and their payloads into bytes.
//
// A request passes through routes.go, origins.go and http.go, where client.go and
// identify.go say who sent it and operation.go what it asks, and leaves through respond.go
// or stream.go. For a WebSocket, socket.go and session.go take the place of http.go.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net/http"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/admission"
	"github.com/mainstay/mainstay/server/documents"
	"github.com/mainstay/mainstay/server/internal/auth"
	"github.com/mainstay/mainstay/server/internal/ratelimit"
)

// Options are the parts of a [Server] that no reload changes. All are optional.
type Options struct {
	Logger *slog.Logger
	// Drills honours the Mainstay-Drill header.
	Drills bool
	// OpeningQuery is what GraphiQL shows on a first visit.
	OpeningQuery string
	// Admit is asked before each request is read. See [admission.Controller].
	Admit    func() admission.Verdict
	Observer Observer
	// Redis shares rate limits between gateways.
	Redis *redis.Client
}

// Observer is told of every operation and every refused request. It must not block.
type Observer interface {
	// Started returns the context for an operation to run in, and a function to call when it has ended.
	Started(ctx context.Context, caller *resolvers.Caller, kind ast.Operation, name string) (_ context.Context, ended func())
	// Refused reports a request that ran nothing. name is its operationName, if that is known.
	Refused(caller *resolvers.Caller, name string, code resolvers.Code)
}

// Project is one loaded pair of settings and schema.
type Project struct {
	Config *config.Config
	Schema *schema.Schema
	Engine *graph.Engine
	// Lookup makes the call of auth.lookup, under Guard. It is nil when there is none.
	Lookup resolvers.Resolver
	Guard  resolvers.Guard
	// Mounts are further handlers for the public port, by [http.ServeMux] pattern.
	Mounts map[string]http.Handler
}

// Server serves whichever project was loaded last. It outlives reloads, and so do
// its connections, its registered queries and, unless their settings change, its
// signing keys, known callers and rate counts.
type Server struct {
	opts       Options
	current    atomic.Pointer[handler]
	registered *documents.Registry

	draining atomic.Bool
	// stopping is cancelled to end the subscriptions, which would never finish by themselves.
	stopping context.Context
	stop     context.CancelFunc
	// sockets counts WebSockets, which net/http forgets once they are upgraded.
	sockets sync.WaitGroup
}

// handler serves one loaded project. It never changes: a reload builds a new one.
type handler struct {
	*Server
	Project

	routes        http.Handler
	origins       origins
	vary          string
	proxies       ratelimit.Proxies
	documents     *documents.Set
	certificate   *tls.Certificate    // nil without tls
	authenticator *auth.Authenticator // nil without auth
	limiter       *ratelimit.Limiter  // nil without rateLimit

	maxConnections int
	pool           *budget.Pool
}

// New returns a server, which needs a first [Server.Load] before it serves.
func New(opts Options) *Server {
	if opts.Logger == nil {
		opts.Logger = slog.Default()
	}
	if opts.Admit == nil {
		opts.Admit = func() admission.Verdict { return admission.Serve }
	}
	if opts.Observer == nil {
		opts.Observer = noObserver{}
	}
	s := &Server{opts: opts, registered: documents.NewRegistry()}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// Load serves project from now on; operations that have begun finish on the one
// before. After an error nothing has changed. Calls must not overlap.
func (s *Server) Load(project Project) error {
	cfg := project.Config
	next := &handler{Server: s, Project: project, origins: newOrigins(cfg.Origins), vary: varyOf(cfg, project.Schema.AuthLookup)}
	next.maxConnections, next.pool = maxConnections(cfg), project.Engine.Pool()
	var problems problem.List
	if next.documents, problems = documents.Load(cfg.Documents, s.registered); problems != nil {
		return problems
	}
	var errs [3]error
	next.proxies, errs[0] = ratelimit.ParseProxies(cfg.TrustedProxies)
	next.certificate, errs[1] = loadCertificate(cfg.TLS)
	next.routes, errs[2] = next.newRoutes()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}

	previous := s.current.Load()
	if previous == nil {
		previous = &handler{}
	}
	if cfg.RateLimit != nil {
		if next.limiter = previous.limiter; next.limiter == nil || *cfg.RateLimit != *previous.Config.RateLimit {
			next.limiter = ratelimit.New(*cfg.RateLimit, s.opts.Redis, s.opts.Logger)
		}
	}
	if cfg.Auth != nil {
		if next.authenticator = previous.authenticator; next.authenticator == nil || !reflect.DeepEqual(cfg.Auth, previous.Config.Auth) {
			next.authenticator = auth.New(cfg.Auth, s.opts.Logger)
		}
		next.authenticator.SetLookupCall(auth.LookupCall{AuthLookup: project.Schema.AuthLookup, Resolver: project.Lookup, Guard: project.Guard})
	}
	s.current.Store(next)
	if previous.authenticator != nil && previous.authenticator != next.authenticator {
		previous.authenticator.Close()
	}
	return nil
}

// Close ends subscriptions and background work.
func (s *Server) Close() {
	s.draining.Store(true)
	s.stop()
	if h := s.current.Load(); h != nil && h.authenticator != nil {
		h.authenticator.Close()
	}
}

// ServeHTTP serves /graphql, GraphiQL, the probes and the project's mounts.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.draining.Load() && s.stopping.Err() != nil {
		// The client then closes the connection between two requests. If we closed it, a request might be lost.
		w.Header().Set("Connection", "close")
	}
	s.current.Load().routes.ServeHTTP(w, r)
}

type noObserver struct{}

func (noObserver) Refused(*resolvers.Caller, string, resolvers.Code) {}

func (noObserver) Started(ctx context.Context, _ *resolvers.Caller, _ ast.Operation, _ string) (context.Context, func()) {
	return ctx, func() {}
}
