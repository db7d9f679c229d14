// Package gosource is the conformance suite's schema, with Go resolvers for it.
package gosource

//go:generate go run ../../typed/generate

import (
	"context"
	_ "embed"

	"github.com/mainstay/mainstay/resolvers/typed"
)

// Schema is the text of the schema.
//
//go:embed schema.graphqls
var Schema string

// Backend is what stands behind every source.
type Backend interface {
	// Find returns the items that exist, in any order.
	Find(ctx context.Context, user string, ids ...string) ([]*Item, error)
	Create(ctx context.Context, name string) (*Item, error)
}

// Resolver fills the schema's fields from a backend.
type Resolver struct{ Backend Backend }

func (r *Resolver) find(ctx context.Context, ids ...string) (map[string]*Item, error) {
	items, err := r.Backend.Find(ctx, typed.Header(ctx).Get("Authorization"), ids...)
	byID := map[string]*Item{}
	for _, item := range items {
		byID[item.ID] = item
	}
	return byID, err
}

func (r *Resolver) one(ctx context.Context, id string) (*Item, error) {
	items, err := r.find(ctx, id)
	return items[id], err
}
