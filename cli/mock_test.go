package cli_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli/mock"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/value"
)

// mocked serves the project in the working directory.
func mocked(t *testing.T, services ...string) *gatewaytest.Gateway {
	t.Helper()
	files := map[string]string{}
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		if !entry.IsDir() {
			files[entry.Name()] = read(t, entry.Name())
		}
	}
	return gatewaytest.Start(t, files, mock.Services(services...), gateway.Dev())
}

// whole returns the data of a query that must lose nothing.
func whole(t *testing.T, gw *gatewaytest.Gateway, query string, headers ...string) value.Value {
	t.Helper()
	r := gw.Query(query, headers...)
	if r.Errors()+r.Degraded() != "" || strings.Contains(r.Data(), "null") || strings.Contains(r.Data(), "[]") {
		t.Fatalf("%s gave %s", query, r.Body)
	}
	return r.JSON.Get("data")
}

// firstEvent returns the data of a subscription's first event.
func firstEvent(t *testing.T, gw *gatewaytest.Gateway, query string) string {
	t.Helper()
	post, _ := http.NewRequest(http.MethodPost, gw.URL, strings.NewReader(fmt.Sprintf(`{"query": %q}`, query)))
	post.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok && !strings.Contains(data, "errors") {
			return value.FromJSON([]byte(data)).Get("data").String()
		} else if ok {
			t.Fatalf("%s gave %s", query, data)
		}
	}
	t.Fatalf("%s gave no event", query)
	return ""
}

const productFields = "id name weight seller { id name email } stock { available } price reviews { stars text(length: 9) } similar { similar { name } }"

func TestMocksFillEverySourceAndReachNothingReal(t *testing.T) {
	inShop(t)
	gw, other := mocked(t), mocked(t)
	const page = `{ products { nodes { ` + productFields + ` } } search(text: "a") { __typename ... on Review { stars } ... on Author { name } } }`
	data := whole(t, gw, page)
	golden.Equal(t, "the page at another gateway", whole(t, other, page), data.String())

	first := data.Get("products").Get("nodes").Index(0)
	alone := whole(t, gw, `{ product(id: `+first.Get("id").String()+`) { `+productFields+` } }`).Get("product")
	golden.Equal(t, "a product by its id", alone, first.String())
	if !strings.HasSuffix(first.Get("seller").Get("email").Text(), "@example.com") {
		t.Errorf("the seller is %s", first.Get("seller"))
	}

	for _, field := range []string{"orderChanged { status placedAt }", "reviewAdded(productId: 1) { stars }", "stockChanged(id: 1) { available }", "priceChanged"} {
		query := "subscription { " + field + " }"
		golden.Equal(t, query, firstEvent(t, gw, query), firstEvent(t, other, query))
	}
}

func TestAMockedConnectionCanBePagedToItsEnd(t *testing.T) {
	inShop(t)
	gw, seen := mocked(t), map[string]bool{}
	for after, more := "null", true; more; {
		page := whole(t, gw, `{ products(first: 20, after: `+after+`) { edges { node { id } } pageInfo { hasNextPage endCursor } } }`).Get("products")
		for _, edge := range page.Get("edges").Items() {
			seen[edge.Get("node").Get("id").Text()] = true
		}
		after, more = page.Get("pageInfo").Get("endCursor").String(), page.Get("pageInfo").Get("hasNextPage").Truthy()
	}
	golden.Equal(t, "the number of products", len(seen), "45")
}

func TestGuardsStayRealBeforeMocks(t *testing.T) {
	inShop(t)
	gw := mocked(t)
	const page = "{ product(id: 1) { price reviews { stars } stock { available } } }"
	whole(t, gw, page)
	drilled := gw.Query(page, "Mainstay-Drill", "reviews, prices, stock")
	golden.Equal(t, "degraded", drilled.Degraded(), "product.price UPSTREAM_ERROR STALE, product.reviews UPSTREAM_ERROR FALLBACK")
	golden.Equal(t, "errors", drilled.Errors(), "product.stock UPSTREAM_ERROR")

	const buy = "mutation { buy(input: {product: 1, quantity: 77}) { id quantity total } }"
	golden.Equal(t, "a write with no key", gw.Query(buy).Errors(), "buy IDEMPOTENCY_KEY_REQUIRED")
	key := []string{"Idempotency-Key", "3f9c1e52-7d44-4b0a-9a61-0c5e8f2b7d13", "Authorization", "Bearer ada"}
	bought := whole(t, gw, buy, key...)
	golden.Equal(t, "the quantity", bought.Get("buy").Get("quantity"), "77")
	golden.Equal(t, "the replay", whole(t, gw, buy, key...), bought.String())
	for _, field := range []string{"ship", "refund"} {
		golden.Equal(t, field, whole(t, gw, "mutation { it: "+field+"(order: 1) { status result { id total } } }").Get("it").Get("status").Text(), "DONE")
	}

	token := func(claims string) string {
		return "Bearer " + base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"RS256"}`)) + "." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".AA"
	}
	const orders = "{ orders { id } }"
	golden.Equal(t, "nobody", gw.Query(orders).Errors(), "orders UNAUTHENTICATED")
	golden.Equal(t, "a token without the scope", gw.Query(orders, "Authorization", token(`{"sub":"a"}`)).Errors(), "orders FORBIDDEN")
	whole(t, gw, orders, "Authorization", token(`{"sub":"a","permissions":["orders:read"]}`))
	whole(t, gw, orders, "Cookie", "id_token=anything")
}

func TestMockedAndRealServicesMix(t *testing.T) {
	inStarter(t)
	reviews := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, `[{"stars": 1, "text": "`+r.URL.RawQuery+`", "by": "ada"}]`)
	}))
	defer reviews.Close()
	appendTo(t, "mainstay.yaml", "  catalog: {url: \"${CATALOG_URL}\"}\n")
	appendTo(t, "schema.graphqls", `
		extend type Query { product: Product! @http(service: "catalog", get: "/products/{$args.id}") }
		extend type Review { signature: String! @value(jq: ".by | ascii_upcase"), product: Product! @http(service: "catalog", get: "/p") }`)
	t.Setenv("REVIEWS_URL", reviews.URL)
	review := whole(t, mocked(t, "catalog"), "{ product(id: 7) { reviews { text signature product { name } } } }").Get("product").Get("reviews").Index(0)
	golden.Equal(t, "the real review", review.Get("text").Text()+" "+review.Get("signature").Text(), "product=7 ADA")

	mainstay(t, "serve", "--mock", "reviews").want(t, 1, "CATALOG_URL")
	mainstay(t, "serve", "--mock", "catalog,reviws").want(t, 1, `Did you mean "reviews"?`)
	mainstay(t, "serve", "--mock=catalog,reviws").want(t, 1, `Did you mean "reviews"?`)
	appendTo(t, "mainstay.yaml", "auth: {lookup: {service: catalog, get: \"/{$args.token}\"}}\n")
	mainstay(t, "serve", "--mock", "catalog").want(t, 1, "would sign anyone in")
}

func TestMocksOfSubgraphs(t *testing.T) {
	t.Chdir("testdata/federation")
	gw := mocked(t)
	product := whole(t, gw, `{ product(upc: "a") { upc name reviews(first: 5) { stars product { name } } } }`).Get("product")
	golden.Equal(t, "the key and the reviews", fmt.Sprint(product.Get("upc"), product.Get("reviews").Len()), `"a" 5`)

	feed := whole(t, gw, `{ feed { ... on Notice { text } ... on Review { product { upc name } } } topProducts { name } }`).Get("feed")
	reviews := 0
	for _, post := range feed.Items() {
		if reviewed := post.Get("product"); reviewed.Exists() {
			reviews++
			golden.Equal(t, "an entity from its own subgraph", whole(t, gw, `{ product(upc: `+reviewed.Get("upc").String()+`) { upc name } }`).Get("product"), reviewed.String())
		}
	}
	if reviews == 0 || reviews == feed.Len() {
		t.Errorf("the feed has one type only: %s", feed)
	}
	golden.Equal(t, "a write", whole(t, gw, `mutation { addReview(upc: "a", stars: 2) { stars product { name } } }`).Get("addReview").Get("stars"), "2")
	firstEvent(t, gw, "subscription { reviewAdded { product { name } } }")
	golden.Equal(t, "a drill", gw.Query(`{ product(upc: "a") { name reviews { stars } } }`, "Mainstay-Drill", "reviews").Errors(), "product.reviews UPSTREAM_ERROR")
}
