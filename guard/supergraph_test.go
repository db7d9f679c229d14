package guard_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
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
type Product @join__type(graph: SHOP, key: "id") { id: Int!, times(n: Int!): Int!, next: Product!, related: [Product!]!, broken: Product! }`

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
func (p product) Related() []product                 { return slices.Repeat([]product{p}, 100) }
func (product) Broken() (product, error)             { return product{}, errors.New("broken") }
func (p product) ToProduct() (*product, bool)        { return &p, true }

func (representation) ImplementsGraphQLType(name string) bool { return name == "_Any" }

func (r *representation) UnmarshalGraphQL(input any) error {
	r.id = int32(input.(map[string]any)["id"].(float64))
	return nil
}

// startSubgraph returns the subgraph's server, and the count of its calls.
func startSubgraph(t *testing.T) (*httptest.Server, *atomic.Int64) {
	subgraph := graphql.MustParseSchema(`scalar _Any union _Entity = Product
		type Query { products(from: Int!): [Product!]!, _entities(representations: [_Any!]!): [_Entity]! }
		type Product { id: Int!, times(n: Int!): Int!, next: Product!, related: [Product!]!, broken: Product! }`, &subgraphRoot{})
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
	t.Cleanup(service.Close)
	return service, &calls
}

func TestASupergraphsAnswersComeBackFromRedisWithTheirAliases(t *testing.T) {
	t.Parallel()
	service, calls := startSubgraph(t)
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

// Six lists of a hundred equal products take few calls and little memory, but there are 100⁶ paths through them.
func TestAFailureBeneathRepeatedEntitiesIsAnswered(t *testing.T) {
	t.Parallel()
	service, _ := startSubgraph(t)
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml":      "supergraph: supergraph.graphql\nschema: overlay.graphqls\ndeadline: 1m\nservices: {shop: {timeout: 1m}}",
		"supergraph.graphql": fmt.Sprintf(supergraph, service.URL),
		// @cache gives each field a fetch of its own.
		"overlay.graphqls": `extend type Product { related: [Product!]! @cache(ttl: "1h") broken: Product! @cache(ttl: "1h") }`,
	})
	got := g.Query(`{products(from: 1) {related {related {related {related {related {related {broken {related {id}}}}}}}}}}`).Body
	if !strings.Contains(got, `"data":null`) || !strings.Contains(got, `"related",0,"broken"]`) {
		t.Errorf("got %s", got)
	}
}
