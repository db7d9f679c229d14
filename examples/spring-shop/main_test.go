package main

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestShop(t *testing.T) {
	service := httptest.NewServer(newShop())
	defer service.Close()
	t.Setenv("SHOP_URL", service.URL)
	g := gatewaytest.Start(t, gatewaytest.Files(t, "mainstay.yaml", "schema.graphqls"))

	const order = `mutation {placeOrder(orderNumber: "A-1", productId: "1803241592653589793", quantity: 2) {quantity}}`
	for _, step := range []struct{ query, user, data, trouble, message string }{
		{`{products(keyword: "Lan") {id promotions}}`, "", `{"products":[{"id":"1803241592653589793","promotions":[]}]}`, "products.0.promotions UPSTREAM_ERROR FALLBACK", ""},
		{`{product(id: 1) {name}}`, "", `{"product":null}`, "", ""},
		{order, "", `null`, "placeOrder UNAUTHENTICATED", "Sign in to order."},
		{strings.Replace(order, ": 2", ": 9", 1), "demo", `null`, "placeOrder CONFLICT", "Only 5 left."},
		{order, "demo", `{"placeOrder":{"quantity":2}}`, "", ""},
		{order, "demo", `{"placeOrder":{"quantity":2}}`, "", ""},
		{`{products {stock}}`, "", `{"products":[{"stock":3},{"stock":2}]}`, "", ""},
	} {
		got := g.Query(step.query, "Authorization", step.user)
		if got.Data() != step.data || got.Errors()+got.Degraded() != step.trouble || !strings.Contains(got.Body, step.message) || strings.Contains(got.Body, "java") {
			t.Errorf("%s\ngot %s", step.query, got.Body)
		}
	}
}
