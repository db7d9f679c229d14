// Package gatewaytest runs a whole gateway on loopback, for black-box tests.
package gatewaytest

import (
	"bytes"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/value"
)

// Gateway is a running gateway. It stops when its test ends.
type Gateway struct {
	*gateway.Gateway
	// Origin is as in http://127.0.0.1:1234, and URL is the GraphQL endpoint there.
	Origin, URL string
	// Dir holds the project's files.
	Dir string

	t      testing.TB
	client *http.Client
	log    logBuffer
}

// Start writes a project, which must have a mainstay.yaml, and serves it.
// The settings may use ${GATEWAY_URL}, which is Origin.
func Start(t testing.TB, files map[string]string, opts ...gateway.Option) *Gateway {
	t.Helper()
	g := &Gateway{Dir: t.TempDir(), t: t}
	for name, text := range files {
		g.Write(name, text)
	}
	listener := httptest.NewUnstartedServer(nil)
	g.Origin = "http://" + listener.Listener.Addr().String()
	g.URL = g.Origin + "/graphql"
	defaults := []gateway.Option{
		gateway.WithLogger(slog.New(slog.NewTextHandler(&g.log, nil))),
		gateway.WithEnv(func(name string) (string, bool) {
			if name == "GATEWAY_URL" {
				return g.Origin, true
			}
			return os.LookupEnv(name)
		}),
	}
	var err error
	if g.Gateway, err = gateway.New(filepath.Join(g.Dir, "mainstay.yaml"), append(defaults, opts...)...); err != nil {
		listener.Close()
		t.Fatalf("the gateway did not start:\n%v", err)
	}
	listener.Config.Handler = g.Gateway
	listener.Start()
	g.client = listener.Client()
	t.Cleanup(func() {
		listener.CloseClientConnections()
		if err := g.Close(); err != nil {
			t.Error(err)
		}
		listener.Close()
		if t.Failed() {
			t.Logf("the gateway's log:\n%s", g.Log())
		}
	})
	return g
}

// Files reads a project for [Start] from the test's own folder.
func Files(t testing.TB, names ...string) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		files[name] = string(text)
	}
	return files
}

// Write writes one of the project's files.
func (g *Gateway) Write(name, text string) {
	g.t.Helper()
	path := filepath.Join(g.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		g.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		g.t.Fatal(err)
	}
}

// Log returns all that the gateway has logged.
func (g *Gateway) Log() string {
	g.log.mu.Lock()
	defer g.log.mu.Unlock()
	return g.log.text.String()
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

// Request is one operation to POST.
type Request struct {
	Query string `json:"query"`
	// Variables and Extensions are JSON.
	Variables  json.RawMessage `json:"variables,omitempty"`
	Extensions json.RawMessage `json:"extensions,omitempty"`
	Header     http.Header     `json:"-"`
}

// Response is the gateway's answer.
type Response struct {
	Status int
	Header http.Header
	Body   string
	// JSON is the body, or a failed value when that is not JSON.
	JSON value.Value
}

// Query posts an operation with no variables. headers alternates names and values.
func (g *Gateway) Query(query string, headers ...string) Response {
	g.t.Helper()
	header := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		header.Add(headers[i], headers[i+1])
	}
	return g.Do(Request{Query: query, Header: header})
}

// Do posts an operation. It may be called from any goroutine.
func (g *Gateway) Do(req Request) Response {
	g.t.Helper()
	response, err := g.post(req)
	if err != nil {
		g.t.Errorf("%s: %v", req.Query, err)
	}
	return response
}

func (g *Gateway) post(req Request) (Response, error) {
	body, err := json.Marshal(req)
	if err != nil {
		return Response{}, err
	}
	post, err := http.NewRequestWithContext(g.t.Context(), http.MethodPost, g.URL, bytes.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	post.Header.Set("Content-Type", "application/json")
	for name, lines := range req.Header {
		post.Header[http.CanonicalHeaderKey(name)] = lines
	}
	answer, err := g.client.Do(post)
	if err != nil {
		return Response{}, err
	}
	defer answer.Body.Close()
	body, err = io.ReadAll(answer.Body)
	return Response{Status: answer.StatusCode, Header: answer.Header, Body: string(body), JSON: value.FromJSON(body)}, err
}

// Data returns the response's data as JSON.
func (r Response) Data() string { return r.JSON.Get("data").String() }

// Errors lists the errors as in "product.reviews.0 TIMEOUT", joined by ", ".
func (r Response) Errors() string {
	return entries(r.JSON.Get("errors"), func(err value.Value) string { return err.Get("extensions").Get("code").Text() })
}

// Degraded lists extensions.degraded as in "product.reviews TIMEOUT FALLBACK", joined by ", ".
func (r Response) Degraded() string {
	return entries(r.JSON.Get("extensions").Get("degraded"), func(entry value.Value) string {
		return entry.Get("code").Text() + " " + entry.Get("served").Text()
	})
}

func entries(list value.Value, describe func(value.Value) string) string {
	var lines []string
	for _, entry := range list.Items() {
		var path []string
		for _, step := range entry.Get("path").Items() {
			path = append(path, step.Text())
		}
		lines = append(lines, strings.TrimSpace(strings.Join(path, ".")+" "+describe(entry)))
	}
	return strings.Join(lines, ", ")
}
