package graphql_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestOneKeyNeverStandsForTwoSetsOfArguments(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": {"r0": {"details": {"_a4_tags_tags": ["x"]}}}}`)
	}))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": fmt.Sprintf("services: {shop: {url: %q}}", service.URL),
		"schema.graphqls": `
			type Query { product: Product @core @graphql(service: "shop", field: "product") }
			type Product { info: Info @value(jq: ".details") }
			type Info { tags(first: Int): [String!] }`,
	})
	for first, want := range map[int]string{
		1: `{"product":{"a":{"tags":["x"]},"b":{"tags":["x"]}}} `,
		5: `{"product":null} product BAD_USER_INPUT`,
	} {
		r := g.Query(fmt.Sprintf(`{ product { a: info { tags(first: 1) } b: info { tags(first: %d) } } }`, first))
		if got := r.Data() + " " + r.Errors(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
