// Package storefront holds the Go resolvers of the root schema.graphqls: the work
// that suits code better than a directive. `mainstay generate` writes generated.go,
// the models and the signatures in schema.resolvers.go.
package storefront

import (
	"context"

	"github.com/mainstay/mainstay/resolvers/storefront/model"
	"github.com/mainstay/mainstay/resolvers/typed"
)

// Resolver holds what the resolvers share.
type Resolver struct {
	products *typed.Loader[string, *model.Product]
}

// Bindings returns the storefront's resolvers, for gateway.WithResolvers.
func Bindings() *typed.Bindings {
	return NewExecutableSchema(Config{Resolvers: &Resolver{products: typed.NewLoader(fetchProducts)}})
}

// fetchProducts asks the catalog once for all the products that a page has come to need.
func fetchProducts(ctx context.Context, ids []string) (map[string]*model.Product, error) {
	products, err := typed.Get[[]*model.Product](ctx, "catalog", "/products?id={$args.ids}", typed.Args{"ids": ids})
	byID := make(map[string]*model.Product, len(products))
	for _, product := range products {
		byID[product.ID] = product
	}
	return byID, err
}
