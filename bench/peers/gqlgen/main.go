// Gqlgen is the gateway that a team would write on stock gqlgen: the generated
// executor, dataloaders, and a breaker and a timeout on each call.
package main

//go:generate go tool gqlgen generate

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/bench/peers/gqlgen/generated"
)

func main() {
	graphql := handler.New(generated.NewExecutableSchema(generated.Config{Resolvers: resolver{}}))
	graphql.AddTransport(transport.POST{})
	graphql.SetQueryCache(lru.New[*ast.QueryDocument](1000))

	blog := newService("http://127.0.0.1:4000")
	server := &http.Server{
		Addr:              "127.0.0.1:" + os.Getenv("PORT"),
		ReadHeaderTimeout: 10 * time.Second,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ctx := context.WithValue(r.Context(), callerKey{}, newCaller(blog, r.Header.Get("Authorization")))
			graphql.ServeHTTP(w, r.WithContext(ctx))
		}),
	}
	log.Fatal(server.ListenAndServe())
}
