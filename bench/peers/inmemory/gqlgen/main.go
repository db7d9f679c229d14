// Gqlgen serves the in-memory blog on gqlgen's own executor, with no timeout, breaker or limit.
package main

//go:generate go tool gqlgen generate

import (
	"log"
	"net/http"
	"os"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/bench/peers/inmemory/blog"
)

type root struct{ blog *blog.Blog }

func (r root) Query() QueryResolver { return r.blog }
func (r root) Post() PostResolver   { return r.blog }

func main() {
	graphql := handler.New(NewExecutableSchema(Config{Resolvers: root{blog.New()}}))
	graphql.AddTransport(transport.POST{})
	graphql.SetQueryCache(lru.New[*ast.QueryDocument](1000))
	server := &http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), ReadHeaderTimeout: 10 * time.Second, Handler: graphql}
	log.Fatal(server.ListenAndServe())
}
