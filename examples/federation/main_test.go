package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestPage(t *testing.T) {
	server := httptest.NewUnstartedServer(nil)
	t.Setenv("BACKEND", "http://"+server.Listener.Addr().String())
	b, err := newBackend()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	server.Config.Handler = b
	server.Start()
	t.Cleanup(server.Close)
	router := gatewaytest.Start(t, gatewaytest.Files(t, "mainstay.yaml", "supergraph.graphql", "overlay.graphqls"))
	hang := func(subgraph string) {
		b.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/"+subgraph+"/hang", nil))
	}

	const whole = `{"products":[` +
		`{"name":"Storm lantern","delivery":"3 days","reviews":[{"stars":5,"text":"Lights the whole tent.","comparedWith":{"name":"Head torch"}}]},` +
		`{"name":"Head torch","delivery":"Tomorrow","reviews":[{"stars":4,"text":"Leaves both hands free.","comparedWith":null}]}]}`
	if got := router.Query(page); got.Data() != whole || got.Errors()+got.Degraded() != "" {
		t.Errorf("got %s", got.Body)
	}

	hang("reviews")
	hang("shipping")
	got := router.Query(page)
	want := strings.NewReplacer("3 days", "Usually within a week", "Tomorrow", "Usually within a week").Replace(whole)
	if got.Data() != want || got.Errors()+got.Degraded() != "products.0.delivery TIMEOUT FALLBACK, products.0.reviews TIMEOUT STALE, "+
		"products.1.delivery TIMEOUT FALLBACK, products.1.reviews TIMEOUT STALE" {
		t.Errorf("with two subgraphs hanging, got %s", got.Body)
	}
}
