package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestPage(t *testing.T) {
	var calls atomic.Int32
	running := map[string]*httptest.Server{}
	for _, s := range services() {
		server, handler := httptest.NewUnstartedServer(nil), s.server.Handler
		server.Config = s.server
		server.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			handler.ServeHTTP(w, r)
		})
		server.Start()
		t.Cleanup(server.Close)
		t.Setenv(strings.ToUpper(s.name)+"_URL", server.URL)
		running[s.name] = server
	}
	files := gatewaytest.Files(t, "mainstay.yaml", "schema.graphqls", "stock.proto", "page.graphql")
	g := gatewaytest.Start(t, files)

	got := g.Query(files["page.graphql"])
	if got.Data() != `{"products":[`+
		`{"name":"Storm lantern","stock":{"available":12},"reviews":[{"stars":5,"text":"Lights the whole tent.","rival":{"name":"Head torch"}}]},`+
		`{"name":"Head torch","stock":{"available":0},"reviews":[{"stars":4,"text":"Leaves both hands free.","rival":null}]}]}` || calls.Load() != 4 {
		t.Errorf("%d calls gave %s", calls.Load(), got.Body)
	}

	running["reviews"].Close()
	got = g.Query(files["page.graphql"])
	if !strings.Contains(got.Data(), `"stock":{"available":12},"reviews":[]`) ||
		got.Errors()+got.Degraded() != "products.0.reviews UNAVAILABLE FALLBACK, products.1.reviews UNAVAILABLE FALLBACK" {
		t.Errorf("without reviews: %s", got.Body)
	}
}
