package typed_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/typed"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library"
)

// settings has deadlines that no loaded machine meets by accident.
const settings = `
schema: ["*.graphqls"]
deadline: 20s
coreDeadline: 20s
auth: {secret: ` + secret + `, issuer: test, audience: test}
services:
  store: {url: STORE, keys: snake_case, forward: [x-tenant], timeout: 10s}
`

const secret = "0123456789abcdef0123456789abcdef"

// resolver is what a test makes the library's open fields do.
type resolver = func(ctx context.Context, arg string) (string, error)

// site is a gateway for the library, and the service behind it.
type site struct {
	*gatewaytest.Gateway
	*library.Library

	mu       sync.Mutex
	replies  map[string]string
	requests []string
}

func files(store string) map[string]string {
	return map[string]string{
		"mainstay.yaml":    strings.Replace(settings, "STORE", store, 1),
		"library.graphqls": library.Schema,
		"gateway.graphqls": library.GatewaySchema,
	}
}

func start(t *testing.T, do resolver, hooks ...func(*typed.Bindings)) *site {
	t.Helper()
	t.Parallel()
	s := &site{Library: &library.Library{Do: do}, replies: map[string]string{}}
	store := httptest.NewServer(s)
	t.Cleanup(store.Close)
	bindings := library.NewExecutableSchema(s.Config())
	for _, hook := range hooks {
		hook(bindings)
	}
	s.Gateway = gatewaytest.Start(t, files(store.URL), gateway.WithResolvers(bindings))
	return s
}

// ask posts a query.
func (s *site) ask(query string, headers ...string) gatewaytest.Response {
	return s.Gateway.Query(query, headers...)
}

// reply makes the service answer a URL. It answers any other with a 500.
func (s *site) reply(url, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replies[url] = body
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, strings.Join(strings.Fields(r.Method+" "+r.RequestURI+" "+string(body)+" "+r.Header.Get("X-Tenant")+" "+r.Header.Get("If-Match")), " "))
	switch reply, ok := s.replies[r.RequestURI]; {
	case !ok:
		http.Error(w, "password=hunter2", http.StatusInternalServerError)
	case reply == "404":
		http.NotFound(w, r)
	default:
		_, _ = io.WriteString(w, reply)
	}
}

// received returns the service's requests since the last time.
func (s *site) received() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := strings.Join(s.requests, "; ")
	s.requests = nil
	return all
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %v\nwant %v", got, want)
	}
}

// answers checks a response's data, and its errors followed by what it degraded.
func answers(t *testing.T, r gatewaytest.Response, data, losses string) {
	t.Helper()
	if r.Data() != data || r.Errors()+r.Degraded() != losses || strings.Contains(r.Body, "hunter2") {
		t.Errorf("\n got %s\nwant %s with %q", r.Body, data, losses)
	}
}

func message(r gatewaytest.Response) string {
	for _, err := range r.JSON.Get("errors").Items() {
		return err.Get("message").Text()
	}
	return ""
}

// stuck returns a channel that closes when the test ends, for resolvers that ignore their context.
func stuck(t *testing.T) <-chan struct{} { return t.Context().Done() }
