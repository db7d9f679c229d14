package rest_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/rest"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// BenchmarkCall has a service that allocates nothing, so the counts are the gateway's.
func BenchmarkCall(b *testing.B) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	go fasthttp.Serve(listener, func(ctx *fasthttp.RequestCtx) { ctx.SetBodyString(`{"id":7,"name":"lantern"}`) }) //nolint:errcheck // it ends with the listener

	dir := b.TempDir()
	for name, text := range map[string]string{
		"mainstay.yaml":   "services: {s: {url: 'http://" + listener.Addr().String() + "', forward: [authorization]}}",
		"schema.graphqls": `type Query { a: A @value(jq: "{}") } type A { name: String @http(service: "s", get: "/users/{.id}", select: ".name") }`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	cfg, _ := config.Load(filepath.Join(dir, "mainstay.yaml"))
	s, _ := schema.Load(cfg, nil)
	services, _ := upstream.New(upstream.Options{}).Load(cfg)
	defer services.Close()
	resolver := rest.New(s.Objects["A"].Fields["name"], services.Get("s"))
	in := resolvers.Input{
		Caller:  &resolvers.Caller{Header: http.Header{"Authorization": {"Bearer token"}}},
		Parents: []value.Value{value.FromJSON([]byte(`{"id":7}`))},
	}
	b.Run("prepare", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			_, _ = resolver.Prepare(in)
		}
	})
	b.Run("send", func(b *testing.B) {
		request, _ := resolver.Prepare(in)
		ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
		defer cancel()
		b.ReportAllocs()
		for b.Loop() {
			if _, err := request.Send(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
}
