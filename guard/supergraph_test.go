package guard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/graph-gophers/graphql-go"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/guard/store/storetest"
)

const supergraph = `
schema @link(url: "https://specs.apollo.dev/link/v1.0") @link(url: "https://specs.apollo.dev/join/v0.3", for: EXECUTION) { query: Query }
enum join__Graph { SHOP @join__graph(name: "shop", url: %q) }
type Query @join__type(graph: SHOP) { products(from: Int!): [Product!]! }
type Product @join__type(graph: SHOP, key: "id") { id: Int!, times(n: Int!): Int!, next: Product! }`

type (
	subgraphRoot   struct{}
	product        struct{ id int32 }
	representation struct{ id int32 }
)

func (subgraphRoot) Products(args struct{ From int32 }) []product {
	return []product{{args.From}, {args.From + 1}}
}

func (subgraphRoot) Entities(args struct{ Representations []representation }) (all []*product) {
	for _, r := range args.Representations {
		all = append(all, &product{r.id})
	}
	return all
}

func (p product) ID() int32                          { return p.id }
func (p product) Times(args struct{ N int32 }) int32 { return p.id * args.N }
func (p product) Next() product                      { return product{p.id + 1} }
func (p product) ToProduct() (*product, bool)        { return &p, true }

func (representation) ImplementsGraphQLType(name string) bool { return name == "_Any" }

func (r *representation) UnmarshalGraphQL(input any) error {
	r.id = int32(input.(map[string]any)["id"].(float64))
	return nil
}

func TestASupergraphsAnswersComeBackFromRedisWithTheirAliases(t *testing.T) {
	t.Parallel()
	subgraph := graphql.MustParseSchema(`scalar _Any union _Entity = Product
		type Query { products(from: Int!): [Product!]!, _entities(representations: [_Any!]!): [_Entity]! }
		type Product { id: Int!, times(n: Int!): Int!, next: Product! }`, &subgraphRoot{})
	var calls atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Query     string
			Variables map[string]any
		}
		calls.Add(1)
		_ = json.NewDecoder(r.Body).Decode(&request)
		_ = json.NewEncoder(w).Encode(subgraph.Exec(r.Context(), request.Query, "", request.Variables))
	}))
	defer service.Close()
	files := map[string]string{
		"mainstay.yaml":      "supergraph: supergraph.graphql\nschema: overlay.graphqls\n" + sharedValues + "\nredis: " + storetest.Redis(t).URL,
		"supergraph.graphql": fmt.Sprintf(supergraph, service.URL),
		"overlay.graphqls":   `extend type Query { products: [Product!]! @cache(ttl: "1h") } extend type Product { next: Product! @cache(ttl: "1h", tags: ".id") }`,
	}
	a, b := gatewaytest.Start(t, files), gatewaytest.Start(t, files)
	from := 0
	eventually(t, "a page from Redis alone", func() bool {
		from += 10
		query := fmt.Sprintf(`{x: products(from: %d) {id: times(n: 2) next {a: times(n: 3) b: times(n: 4)}} y: products(from: 1%[1]d) {id}}`, from)
		fetched := a.Query(query).Body
		if want := fmt.Sprintf(`{"data":{"x":[{"id":%d,"next":{"a":%d,`, 2*from, 3*(from+1)); !strings.HasPrefix(fetched, want) {
			t.Fatalf("got %s, want %s", fetched, want)
		}
		time.Sleep(20 * ms)
		calls.Store(0)
		same(t, b.Query(query).Body, fetched)
		return calls.Load() == 0
	})
}
