package telemetry_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestFailureSeriesExistBeforeTheirFirstFailure(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotImplemented) }))
	defer service.Close()
	fields := `a: Int! @http(service: "shop", get: "/") b: Int @http(service: "shop", get: "/") @fallback(value: 0)`
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml":   fmt.Sprintf("admin: {token: token}\nservices: {shop: {url: %q}}", service.URL),
		"schema.graphqls": "type Query {" + fields + "}",
	})
	expect := func(count int, series ...string) (page string) {
		t.Helper()
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil)
		r.Header.Set("Authorization", "Bearer token")
		g.Admin().ServeHTTP(w, r)
		for _, name := range series {
			if !strings.Contains(w.Body.String(), fmt.Sprintf("\nmainstay_%s %d\n", name, count)) {
				t.Errorf("%s is not %d", name, count)
			}
		}
		return w.Body.String()
	}
	const coreFailures = `core_failures_total{service="shop"}`
	series := []string{
		coreFailures,
		`calls_total{core="true",field="Query.a",outcome="UPSTREAM_ERROR",service="shop"}`,
		`calls_total{core="false",field="Query.b",outcome="UPSTREAM_ERROR",service="shop"}`,
		`lost_values_total{code="UPSTREAM_ERROR",field="Query.b",served="FALLBACK",service="shop"}`,
	}
	expect(0, append(series, `requests_total{outcome="DEGRADED",type="mutation"}`, `refusals_total{code="OVERLOADED"}`)...)
	g.Query("{ a }")
	g.Query("{ b }")
	expect(1, series...)

	var many strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&many, "f%d: Int! @http(service: \"shop\", get: \"/\")\n", i)
	}
	g.Write("schema.graphqls", "type Query {"+many.String()+"}")
	if err := g.Reload(); err != nil {
		t.Fatal(err)
	}
	g.Query("{ f9999 }")
	if n := strings.Count(expect(2, coreFailures), "\nmainstay_"); n > 5000 {
		t.Errorf("%d series for 10,000 fields", n)
	}
}
