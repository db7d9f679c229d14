package gateway_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/wait"
)

func TestDevSeesASaveWithTheSameSizeAndTimestamp(t *testing.T) {
	schema := func(n string) string { return `type Query { n: Int! @value(jq: "` + n + `") }` }
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": "listen: 127.0.0.1:0\nadmin: {listen: '127.0.0.1:0'}", "schema.graphqls": schema("1"),
	}, gateway.Dev())
	file := filepath.Join(g.Dir, "schema.graphqls")
	before, _ := os.Stat(file)
	g.Write("schema.graphqls", schema("2")) // even before Serve has begun to watch
	if err := os.Chtimes(file, time.Time{}, before.ModTime()); err != nil {
		t.Fatal(err)
	}

	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { _ = g.Serve(ctx) })
	for g.Query("{n}").Data() != `{"n":2}` {
		if !wait.For(ctx, 20*time.Millisecond) {
			t.Fatal("the save was not loaded")
		}
	}
}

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
