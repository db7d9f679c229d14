package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/server/admin"
)

const supergraph = `
schema @link(url: "https://specs.apollo.dev/link/v1.0") @link(url: "https://specs.apollo.dev/join/v0.3", for: EXECUTION) { query: Query }
enum join__Graph { SHOP @join__graph(name: "shop", url: "%[1]s/shop") SOCIAL @join__graph(name: "social", url: "%[1]s/social") }
type Query @join__type(graph: SHOP) { product: Product }
type Product @join__type(graph: SHOP, key: "id") @join__type(graph: SOCIAL, key: "id") {
  id: ID!
  stars: Int @join__field(graph: SOCIAL)
}`

func TestASubgraphIsShownAsAService(t *testing.T) {
	subgraphs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/social" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `{"data": {"r0": {"__typename": "Product", "id": "1"}, "product": {"__typename": "Product", "id": "1"}}}`)
	}))
	defer subgraphs.Close()
	f := fixture{t: t, Gateway: gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": "supergraph: supergraph.graphql", "supergraph.graphql": fmt.Sprintf(supergraph, subgraphs.URL),
	})}
	if got := f.Query("query Page { product { id stars } }"); got.Errors() != "product.stars UPSTREAM_ERROR" {
		t.Fatal(got.Body)
	}

	all := f.activities()
	if shop, social := all["shop"], all["social"]; shop.Traffic.Count != 1 || shop.Traffic.Degraded != 0 || shop.Switchable || social.Traffic.Degraded != 1 || !social.Switchable {
		t.Errorf("shop: %+v\nsocial: %+v", shop, social)
	}
	lost := decode[admin.Status](f, "GET /api/status").ByName[0].Lost
	if len(lost) != 1 || lost[0] != (admin.LostField{Field: "Product.stars", Service: "social", Count: 1}) {
		t.Errorf("%+v", lost)
	}
}
