// Package typed runs resolvers written in Go for gqlgen.
//
// `mainstay generate` writes models, resolver stubs and a NewExecutableSchema
// that returns [Bindings]. A gateway that is given those calls each resolver as
// it would call a service: under a timeout, a breaker and the page deadline.
//
// A resolver can call a configured service with [Get] and [Call], gather its
// reads with a [Loader], learn who is asking from [Claims] and [Header], and
// refuse with [Errorf]. The functions that take Bindings
// are for generated code.
package typed

import (
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

// Bindings are a program's Go resolvers. Set their hooks before giving them to a gateway.
type Bindings struct {
	// Models holds the object types.
	Models codec.Models

	shape  shape.Shape
	fields map[string]*Field
	// directives holds the schema's own directives, and whether each has what it needs to run.
	directives map[string]bool

	middleware []graphql.FieldMiddleware
	presenter  graphql.ErrorPresenterFunc
	recoverer  graphql.RecoverFunc
	identify   func(http.Header) string
}

// Generated is what the generator knew of the schema.
type Generated struct {
	// Shape describes each type and field, to tell when the schema has changed since.
	Shape map[string]string
	// Skipped lists the directives that gqlgen.yml marks skip_runtime.
	Skipped []string
}

// NewBindings returns bindings that generated code goes on to fill.
func NewBindings(from Generated) *Bindings {
	b := &Bindings{shape: from.Shape, fields: map[string]*Field{}, directives: map[string]bool{}}
	b.Models.Failure = func(err error) error { return classify(err, resolvers.UpstreamError) }
	for _, name := range from.Skipped {
		b.directives[name] = true
	}
	return b
}

// AroundResolvers adds a middleware, as gqlgen's AroundFields does. It runs for
// the fields that Go resolves, and not for those read from a struct or a service.
func (b *Bindings) AroundResolvers(middleware graphql.FieldMiddleware) {
	b.middleware = append(b.middleware, middleware)
}

// SetErrorPresenter decides what clients see of errors that are not [Error]s.
// Whatever it returns is public. graphql.DefaultErrorPresenter shows every error's text.
func (b *Bindings) SetErrorPresenter(presenter graphql.ErrorPresenterFunc) { b.presenter = presenter }

// SetRecoverFunc turns a resolver's panic into an error, as if the resolver had returned it.
func (b *Bindings) SetRecoverFunc(recoverer graphql.RecoverFunc) { b.recoverer = recoverer }

// SetCaller says who a request comes from, for @cache. Requests share results when
// identify returns the same string for them and their verified claims are the same.
// By default they share only when all their headers are.
func (b *Bindings) SetCaller(identify func(http.Header) string) { b.identify = identify }

// Fields returns "Type.field" for each field that Go resolves, and "@name" for
// each directive that the bindings implement or skip. Nil bindings have none.
func (b *Bindings) Fields() map[string]bool {
	if b == nil {
		return nil
	}
	names := make(map[string]bool, len(b.fields)+len(b.directives))
	for coordinate := range b.fields {
		names[coordinate] = true
	}
	for name := range b.directives {
		names["@"+name] = true
	}
	return names
}

// Host is the loaded project that resolvers run in.
type Host struct {
	Schema *schema.Schema
	Config *config.Config
	// Guard and HTTP carry the calls that resolvers make to services.
	Guard  resolvers.Guard
	HTTP   func(*schema.Field) resolvers.Resolver
	Logger *slog.Logger
}

// project is the bindings together with the loaded project that they run in.
type project struct {
	*Bindings
	Host
	identifier *resolvers.Identifier
	// endpoints holds an *endpoint for each endpointKey. Their URLs are constants, which bounds it.
	endpoints sync.Map
	// hasSavedContexts is set once a directive or a middleware has been seen to change a context.
	hasSavedContexts atomic.Bool
}

// Bind returns a resolver for each Go field of the host's schema. It refuses a
// schema that has changed since the code was generated. Nil bindings have no resolvers.
func (b *Bindings) Bind(host Host) (map[*schema.Field]resolvers.Resolver, problem.List) {
	bound := map[*schema.Field]resolvers.Resolver{}
	if b == nil {
		return bound, nil
	}
	if problems := append(b.drift(host.Schema), b.unimplemented(host.Schema)...); len(problems) > 0 {
		return nil, problems.Sorted()
	}
	p := &project{Bindings: b, Host: host, identifier: b.newIdentifier(host.Config)}
	for _, object := range host.Schema.Objects {
		for _, def := range object.Fields {
			if field := b.fields[def.Coordinate]; field != nil {
				bound[def] = &resolver{project: p, field: field, def: def}
			}
		}
	}
	return bound, nil
}
