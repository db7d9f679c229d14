package gateway

import (
	"fmt"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/batch"
	"github.com/mainstay/mainstay/resolvers/rest"
)

// bind returns the resolver of every field that calls a service or Go.
func (g *Gateway) bind(p *project, guard resolvers.Guard) (map[*schema.Field]resolvers.Resolver, error) {
	bound, err := g.bindGo(p, guard)
	if err != nil {
		return nil, err
	}
	for _, object := range p.schema.Objects {
		for _, field := range object.Fields {
			switch field.Source.(type) {
			case nil, *schema.Result, *schema.Token:
				continue
			}
			if bound[field] != nil {
				continue
			}
			resolver, err := g.source(p, field)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", field.Coordinate, err)
			}
			if field.Batch != nil {
				resolver = batch.New(field, resolver)
			}
			bound[field] = resolver
		}
	}
	return bound, nil
}

func (g *Gateway) source(p *project, field *schema.Field) (resolvers.Resolver, error) {
	if _, ok := field.Source.(*schema.HTTP); ok {
		return rest.New(field, p.services.Get(field.Service)), nil
	}
	return nil, fmt.Errorf("no resolver serves a %T", field.Source)
}
