package gateway

import (
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/rest"
	"github.com/mainstay/mainstay/resolvers/typed"
)

// WithResolvers gives the gateway the program's Go resolvers: what the
// NewExecutableSchema that `mainstay generate` wrote returns.
func WithResolvers(bindings *typed.Bindings) Option {
	return func(o *options) { o.bindings = bindings }
}

// bindGo returns the resolvers of the Go fields. Their own calls to services go through guard.
func (g *Gateway) bindGo(p *project, guard resolvers.Guard) (map[*schema.Field]resolvers.Resolver, error) {
	bound, problems := g.opts.bindings.Bind(typed.Host{
		Schema: p.schema,
		Config: p.config,
		Guard:  guard,
		HTTP:   func(field *schema.Field) resolvers.Resolver { return rest.New(field, p.services.Get(field.Service)) },
		Logger: g.telemetry.Logger(),
	})
	return bound, problems.Err()
}
