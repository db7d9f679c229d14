package gateway_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestARefusedReloadStartsNoTracing(t *testing.T) {
	var exports atomic.Int32
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exports.Add(1) }))
	defer collector.Close()
	g := gatewaytest.Start(t, map[string]string{"mainstay.yaml": "deadline: 1s", "schema.graphqls": `type Query { n: Int! @value(jq: "1") }`})

	g.Write("manifest.json", "not JSON")
	g.Write("mainstay.yaml", "documents: {manifests: [manifest.json]}\ntracing: {endpoint: '"+collector.URL+"'}")
	if g.Reload() == nil {
		t.Fatal("a broken manifest was taken")
	}
	g.Query("{n}")
	g.Write("mainstay.yaml", "deadline: 1s")
	if err := g.Reload(); err != nil {
		t.Fatal(err)
	}
	if err := g.Close(); err != nil || exports.Load() > 0 {
		t.Errorf("got %v, and %d exports of spans", err, exports.Load())
	}
}
