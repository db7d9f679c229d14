package storefront_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/storefront"
)

// start serves the root project, with one service of fixed replies standing for all of its own.
func start(t *testing.T) *gatewaytest.Gateway {
	t.Helper()
	catalog := map[string]string{
		"pan":  `{"id": "pan", "category": "Kitchen", "price": 4000}`,
		"pot":  `{"id": "pot", "category": "Kitchen", "price": 3500}`,
		"lamp": `{"id": "lamp", "category": "Light", "price": 4000}`,
		"peg":  `{"id": "peg", "category": "Camp", "price": 100}`,
	}
	replies := map[string]string{
		"/products/pan": catalog["pan"], "/products/peg": catalog["peg"],
		"/similar?product=pan": `[{"productId": "peg", "score": 0.62}, {"productId": "gone", "score": 1}, {"productId": "pan", "score": 1},
			{"productId": "lamp", "score": 0.6}, {"productId": "pot", "score": 0.5}]`,
		"/carts/empty": `{"lines": []}`,
		"/carts/small": `{"lines": [{"productId": "peg", "quantity": 3}]}`,
		"/carts/free":  `{"lines": [{"productId": "pan", "quantity": 1}, {"productId": "pot", "quantity": 1}]}`,
		"/carts/old":   `{"lines": [{"productId": "gone", "quantity": 1}]}`,
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := replies[r.RequestURI]
		if r.URL.Path == "/products" {
			var rows []string
			for _, id := range r.URL.Query()["id"] {
				if row, sold := catalog[id]; sold {
					rows = append(rows, row)
				}
			}
			reply, ok = "["+strings.Join(rows, ",")+"]", true
		}
		if !ok {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(service.Close)
	files := map[string]string{}
	for _, name := range []string{"mainstay.yaml", "schema.graphqls"} {
		text, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	return gatewaytest.Start(t, files, gateway.WithResolvers(storefront.Bindings()),
		gateway.WithEnv(func(name string) (string, bool) {
			if !strings.HasSuffix(name, "_URL") {
				return "", false
			}
			return service.URL, true
		}))
}

func TestStorefront(t *testing.T) {
	g := start(t)
	const totals = `{totals {items shipping total}}}`
	for _, c := range []struct{ query, data, errors string }{
		{`{product(id: "pan") {recommendations {id}}}`, `{"product":{"recommendations":[{"id":"pot"},{"id":"lamp"},{"id":"peg"}]}}`, ""},
		{`{product(id: "pan") {recommendations(limit: 1) {price}}}`, `{"product":{"recommendations":[{"price":3500}]}}`, ""},
		{`{product(id: "pan") {quotes(quantities: [1, 2]) {total}}}`, `{"product":{"quotes":[{"total":4600},{"total":8000}]}}`, ""},
		{`{product(id: "pan") {quotes(quantities: [0]) {total}}}`, "null", "product.quotes BAD_USER_INPUT"},
		{`{product(id: "pan") {recommendations(limit: -1) {id}}}`, `{"product":{"recommendations":null}}`, "product.recommendations BAD_USER_INPUT"},
		{`{product(id: "peg") {id recommendations {id}}}`, `{"product":{"id":"peg","recommendations":null}}`, "product.recommendations UPSTREAM_ERROR"},
		{`{cart(id: "empty") ` + totals, `{"cart":{"totals":{"items":0,"shipping":0,"total":0}}}`, ""},
		{`{cart(id: "small") ` + totals, `{"cart":{"totals":{"items":300,"shipping":600,"total":900}}}`, ""},
		{`{cart(id: "free") ` + totals, `{"cart":{"totals":{"items":7500,"shipping":0,"total":7500}}}`, ""},
		{`{cart(id: "old") ` + totals, "null", "cart.totals NOT_FOUND"},
	} {
		if r := g.Query(c.query); r.Data() != c.data || r.Errors() != c.errors {
			t.Errorf("%s\n got %s\nwant %s %s", c.query, r.Body, c.data, c.errors)
		}
	}
}
