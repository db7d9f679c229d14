package typed_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library/stock"
)

// BenchmarkRequest is a whole request, less the network.
func BenchmarkRequest(b *testing.B) {
	resolvers := &library.Library{Do: func(_ context.Context, arg string) (string, error) { return arg, nil }}
	ours := gatewaytest.Start(b, files("http://127.0.0.1:1"), gateway.WithResolvers(library.NewExecutableSchema(resolvers.Config())))
	const small = `{book(id: 1) {title isbn inPrint tags author {id name}}}`
	for _, c := range []struct {
		name, query string
		handler     http.Handler
	}{
		{"small", small, ours},
		{"small on gqlgen", small, stock.Handler()},
		{"1000 objects", `{jobs(count: 1000) {n}}`, ours},
		{"1000 resolvers", `{jobs(count: 1000) {result}}`, ours},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				post := httptest.NewRequest(http.MethodPost, "http://127.0.0.1/graphql", strings.NewReader(`{"query": "`+c.query+`"}`))
				post.Header.Set("Content-Type", "application/json")
				response := httptest.NewRecorder()
				if c.handler.ServeHTTP(response, post); !strings.HasPrefix(response.Body.String(), `{"data":{`) {
					b.Fatal(response.Body)
				}
			}
		})
	}
}
