package server_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"
)

// startUnderGqlgen returns a shop whose requests go to gqlgen's handler.
func startUnderGqlgen(t *testing.T) (*shop, *handler.Server) {
	s := startShop(t, "")
	stock := handler.New(s.ExecutableSchema())
	stock.AddTransport(transport.Websocket{})
	stock.AddTransport(transport.POST{})
	stock.SetQueryCache(lru.New[*ast.QueryDocument](10))
	stock.Use(extension.AutomaticPersistedQuery{Cache: lru.New[string](10)})
	server := httptest.NewServer(stock)
	t.Cleanup(server.Close)
	s.Origin, s.URL = server.URL, server.URL+"/graphql"
	return s, stock
}

func TestGqlgensHandlerKeepsTheGatewaysRules(t *testing.T) {
	s, _ := startUnderGqlgen(t)
	s.post(params("{ me }"), "Authorization", token(t, "u1", time.Hour)).expect(200, `{"data":{"me":"u1"}}`)
	s.post(params("{ me }")).expect(200, "UNAUTHENTICATED", `"path":["me"]`)
	s.post(params("{ echo }"), "Authorization", token(t, "u1", -time.Hour)).expect(200, "expired", `"data":null`)
	s.post(params("{ __schema { description } }")).expect(200, "Introspection is turned off")
	s.post(`{"query":"query ($n: Int!) { text(size: $n) }","variables":{"n":3}}`).expect(200, `"xxx"`)

	hash := fmt.Sprintf(`"extensions":{"persistedQuery":{"version":1,"sha256Hash":"%x"}}`, sha256.Sum256([]byte("{ extra }")))
	s.post(`{"query":"{ extra }",`+hash+"}").expect(200, `"extra":"x"`)
	s.post("{"+hash+"}").expect(200, `"extra":"x"`)

	const key = "0123456789-0123456789-0123456789"
	count := params("mutation { count }")
	s.post(count, "Idempotency-Key", key).expect(200, `"count":1`)
	s.post(`{"query":"mutation { count }","extensions":{"idempotencyKey":"`+key+`"}}`).expect(200, `"count":1`)
	s.connect("{}", http.Header{"Idempotency-Key": {key}}).ask(count, "cannot cover several")

	s.reload("documents: {manifests: [manifest.json], only: true}")
	s.post(params("{ echo }")).expect(200, `"hi"`)
	s.post(params("{ extra }")).expect(200, "documents.only")
}

func TestGqlgensHandlerFollowsReloadsAndShowsFallbacks(t *testing.T) {
	s, _ := startUnderGqlgen(t)
	s.post(params("{ echo }")).expect(200, `"hi"`)
	s.Write("schema.graphqls", `type Query { down: Int @http(service: "shop", get: "/held") @timeout(after: "1ms") @fallback(value: 7) }`)
	s.reload("")
	s.post(params("{ down }")).expect(200, `"data":{"down":7}`, `"degraded":[{"code":"TIMEOUT","path":["down"],"served":"FALLBACK"}]`)
	s.post(params("{ echo }")).expect(200, "GRAPHQL_VALIDATION_FAILED") // gqlgen's cache still has it
}

func TestGqlgensHandlerEndsOperations(t *testing.T) {
	s, stock := startUnderGqlgen(t)
	defer close(s.release)
	c := s.connect("{}", nil)
	c.subscribe("1", params("subscription { ticks(count: 2) { n } }"))
	c.expect(`"n":1`)
	c.expect(`"n":2`)
	c.say(`{"type":"complete","id":"1"}`)
	<-s.hungUp

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-s.holding; cancel() }()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(params("mutation { held }")))
	r.Header.Set("Content-Type", "application/json")
	stock.ServeHTTP(w, r)
	contains(t, w.Body.String(), unknown)
}
