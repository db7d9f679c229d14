// Package stock runs library.graphqls on gqlgen's own executor, to compare Mainstay with.
package stock

import (
	"net/http"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/mainstay/mainstay/resolvers/typed/internal/library/resolve"
)

// Handler serves the library.
func Handler() http.Handler {
	server := handler.New(NewExecutableSchema(Config{
		Resolvers:  root{&resolve.State{}},
		Directives: DirectiveRoot{HasRole: resolve.HasRole, Upper: resolve.Upper, Length: resolve.Length, Ordered: resolve.Ordered},
	}))
	server.AddTransport(transport.POST{})
	return server
}

type root struct{ *resolve.State }

func (r root) Query() QueryResolver               { return resolve.Query(r) }
func (r root) Mutation() MutationResolver         { return resolve.Mutation(r) }
func (r root) Subscription() SubscriptionResolver { return resolve.Subscription(r) }
func (r root) Book() BookResolver                 { return resolve.Book(r) }
func (r root) Author() AuthorResolver             { return resolve.Author(r) }
func (r root) Filter() FilterResolver             { return resolve.Filter(r) }
