package gateway_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/transport"

	"github.com/mainstay/mainstay/cli/demo/services"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/storefront"
)

// gqlgen's own handler serves the gateway, with one of gqlgen's extensions and one of the program's.
func ExampleGateway_ExecutableSchema() {
	shop, err := services.Start() // stands in for your services
	if err != nil {
		log.Fatal(err)
	}
	defer shop.Close()
	gw, err := gateway.New("../mainstay.yaml",
		gateway.WithResolvers(storefront.Bindings()),
		gateway.WithEnv(func(name string) (string, bool) {
			setting, ok := shop.Env()[name]
			return setting, ok
		}))
	if err != nil {
		log.Panic(err)
	}
	defer gw.Close()

	srv := handler.New(gw.ExecutableSchema())
	srv.AddTransport(transport.POST{})
	srv.Use(extension.FixedComplexityLimit(3))
	srv.AroundResponses(func(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
		graphql.RegisterExtension(ctx, "region", "eu")
		return next(ctx)
	})

	for _, fields := range []string{"name", "name recommendations { name }"} {
		body := `{"query": "{ product(id: \"kettle\") { ` + fields + ` } }"}`
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/graphql", strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		srv.ServeHTTP(w, r)
		fmt.Println(w.Body)
	}
	// Output:
	// {"data":{"product":{"name":"Galley Kettle"}},"extensions":{"region":"eu"}}
	// {"errors":[{"message":"operation has complexity 4, which exceeds the limit of 3","extensions":{"code":"COMPLEXITY_LIMIT_EXCEEDED"}}],"data":null,"extensions":{"region":"eu"}}
}
