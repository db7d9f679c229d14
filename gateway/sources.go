package gateway

import (
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/batch"
	"github.com/mainstay/mainstay/resolvers/connection"
	"github.com/mainstay/mainstay/resolvers/graphql"
	"github.com/mainstay/mainstay/resolvers/grpc"
	"github.com/mainstay/mainstay/resolvers/rest"
	"github.com/mainstay/mainstay/resolvers/typed"
)

// bind returns the resolver of every field that calls a service or Go.
func (g *Gateway) bind(p *project, guard resolvers.Guard) (map[*schema.Field]resolvers.Resolver, error) {
	bound, err := g.bindGo(p, guard)
	if err != nil {
		return nil, err
	}
	protos, problems := grpc.Load(p.config, p.schema)
	if err := problems.Err(); err != nil {
		return nil, err
	}
	var fromREST []*rest.Resolver
	for field := range p.schema.Calls() {
		if replaced := p.replaced[field]; replaced != nil {
			bound[field] = replaced
			continue
		}
		var resolver resolvers.Resolver
		switch service := p.services.Get(field.Service); field.Source.(type) {
		case *schema.HTTP:
			r := rest.New(field, service)
			resolver, fromREST = r, append(fromREST, r)
		case *schema.GraphQL:
			resolver = graphql.New(p.schema, field, service)
		case *schema.Subgraph:
			resolver = graphql.NewSubgraph(p.schema, field, service)
		case *schema.GRPC:
			resolver = grpc.New(field, service, protos)
		default:
			continue
		}
		if field.Batch != nil {
			resolver = batch.New(field, resolver)
		} else if field.Connection != nil {
			resolver = connection.New(field, resolver)
		}
		bound[field] = resolver
	}
	rest.ShareResponses(fromREST)
	return bound, nil
}

// bindLookup returns the resolver of auth.lookup's field.
func (p *project) bindLookup(field *schema.Field) resolvers.Resolver {
	if replaced := p.replaced[field]; replaced != nil {
		return replaced
	}
	return rest.New(field, p.services.Get(field.Service))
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
