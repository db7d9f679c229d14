package server_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/server"
	"github.com/mainstay/mainstay/server/admission"
)

// bare returns a server with nothing behind it but an engine, whose one field makes no call.
func bare(t testing.TB, opts server.Options) *server.Server {
	t.Helper()
	cfg := config.Default()
	cfg.Schema = []string{filepath.Join(t.TempDir(), "schema.graphqls")}
	if err := os.WriteFile(cfg.Schema[0], []byte(`type Query { one(id: ID): Int! @value(jq: "1") }`), 0o600); err != nil {
		t.Fatal(err)
	}
	loaded, problems := schema.Load(cfg, nil)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	s := server.New(opts)
	t.Cleanup(s.Close)
	engine := graph.New(graph.Options{Schema: loaded, Limits: cfg.Limits, Deadline: cfg.Deadline, CoreDeadline: cfg.CoreDeadline})
	if err := s.Load(server.Project{Config: cfg, Schema: loaded, Engine: engine}); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAnOverloadedServerRefusesOperationsButNotProbes(t *testing.T) {
	s := bare(t, server.Options{Admit: func() admission.Verdict { return admission.Refuse }})
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/graphql?query={one}", nil))
	equal(t, "status", w.Code, http.StatusServiceUnavailable)
	equal(t, "Retry-After", w.Header().Get("Retry-After"), "1")
	contains(t, w.Body.String(), "OVERLOADED")

	w = httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/healthz", nil))
	equal(t, "the probe's status", w.Code, http.StatusOK)
}

func TestACancelledRequestIsNoEmptySuccess(t *testing.T) {
	s := startShop(t, "")
	for _, body := range []string{params("{ held }"), "[" + params("{ held }") + "]"} {
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-s.holding; cancel() }()
		r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/graphql", strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		w := httptest.NewRecorder()
		s.ServeHTTP(w, r)
		contains(t, w.Body.String(), "cancelled")
	}
}

// sink is a ResponseWriter that costs nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header            { return s.header }
func (s *sink) WriteHeader(status int)         { s.status = status }
func (*sink) Write(p []byte) (int, error)      { return len(p), nil }
func (*sink) SetWriteDeadline(time.Time) error { return nil }

// BenchmarkPost measures all that a plain POST costs above net/http, with the least that an engine can do.
func BenchmarkPost(b *testing.B) {
	s := bare(b, server.Options{})
	const text = `{"operationName":"One","variables":{"id":"7"},"query":"query One($id: ID) { one(id: $id) }"}`
	body := strings.NewReader(text)
	r := httptest.NewRequest(http.MethodPost, "/graphql", body)
	r.Body = io.NopCloser(body)
	r.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {graphqlJSON + ",application/json;q=0.9"}}
	w := &sink{header: http.Header{}}
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(text)
		clear(w.header)
		if s.ServeHTTP(w, r); w.status != http.StatusOK {
			b.Fatal(w.status)
		}
	}
}
