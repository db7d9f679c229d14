package rest_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

type handler = http.HandlerFunc

// call is one request as the service saw it.
type call struct {
	line, body string
	header     http.Header
}

// fixture is a gateway in front of one service, "s".
type fixture struct {
	*gatewaytest.Gateway
	mu    sync.Mutex
	calls []call
}

// start serves schema. settings continues the service's flow mapping, and may be "".
func start(t *testing.T, settings, schema string, handler http.HandlerFunc) *fixture {
	t.Helper()
	f := &fixture{}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		f.mu.Lock()
		f.calls = append(f.calls, call{r.Method + " " + r.RequestURI, string(body), r.Header})
		f.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(service.Close)
	f.Gateway = gatewaytest.Start(t, map[string]string{
		"mainstay.yaml":   "deadline: 10s\nlimits: {reply: 100000}\nservices:\n  s: {url: \"" + service.URL + "\", retries: 0, timeout: 10s, " + settings + "}",
		"schema.graphqls": strings.ReplaceAll(schema, "@http(", `@http(service: "s", `),
	})
	return f
}

// take returns the calls since the last time.
func (f *fixture) take() []call {
	f.mu.Lock()
	defer f.mu.Unlock()
	calls := f.calls
	f.calls = nil
	return calls
}

// lines is take, as request lines.
func (f *fixture) lines() string {
	var lines []string
	for _, c := range f.take() {
		lines = append(lines, c.line)
	}
	return strings.Join(lines, ", ")
}

// expect checks an operation's data and errors.
func (f *fixture) expect(t *testing.T, query, data, errors string, headers ...string) gatewaytest.Response {
	t.Helper()
	response := f.Query(query, headers...)
	if response.Data() != data || response.Errors() != errors {
		t.Errorf("%s\n got %s\nwant data %s and errors %q", query, response.Body, data, errors)
	}
	return response
}

// answer replies with a status and a body. headers alternates names and values.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Add(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// routes replies by path and query.
func routes(all map[string]handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if handler := all[r.RequestURI]; handler != nil {
			handler(w, r)
		} else {
			http.NotFound(w, r)
		}
	}
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
