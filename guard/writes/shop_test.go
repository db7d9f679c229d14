package writes_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/value"
)

// These tests run a whole gateway on SQLite. Those in e2e/writes run two processes on each store.

const (
	jwtSecret = "a secret of at least thirty-two bytes"
	longKey   = "0123456789abcdefghijkl"
	keyHeader = "Idempotency-Key"
)

const types = `
type Order { id: ID!, itemName: String, note: String }
type Failure { code: String!, message: String! }
type Step { state: String }
enum Status { QUEUED RUNNING DONE FAILED UNKNOWN }
type Job { id: ID!, status: Status!, result: Order, error: Failure, progress: Step }
type Query { ping: String! @http(service: "shop", get: "/ping") }
`

// shop is a gateway with a service behind it. By default the service makes a new order for each request.
type shop struct {
	*gatewaytest.Gateway
	t       *testing.T
	service *httptest.Server

	mu       sync.Mutex
	requests []request
	handler  func(http.ResponseWriter, request)
}

// request is one that the service got. N counts from 1.
type request struct {
	*http.Request
	N    int
	JSON value.Value
}

// open starts a shop. serviceSettings goes under services.shop, in flow style, and more at the top level.
func open(t *testing.T, schema, serviceSettings string, more ...string) *shop {
	t.Helper()
	s := &shop{t: t}
	s.service = httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(s.service.Close)
	t.Cleanup(s.service.CloseClientConnections)
	s.Gateway = gatewaytest.Start(t, map[string]string{
		"schema.graphqls": types + schema,
		"mainstay.yaml": fmt.Sprintf("publicUrl: ${GATEWAY_URL}\nauth: {secret: %q, issuer: test, audience: test}\nservices:\n  shop: {url: %q, keys: snake_case, %s}\n%s",
			jwtSecret, s.service.URL, serviceSettings, strings.Join(more, "\n")),
	})
	return s
}

// openAnonymous is open for a gateway that verifies nobody, so that callers are known by what is forwarded.
func openAnonymous(t *testing.T, schema, serviceSettings string) *shop {
	t.Helper()
	s := open(t, schema, serviceSettings)
	s.Write("mainstay.yaml", fmt.Sprintf("publicUrl: ${GATEWAY_URL}\nservices:\n  shop: {url: %q, keys: snake_case, %s}", s.service.URL, serviceSettings))
	if err := s.Reload(); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *shop) serve(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/ping" {
		fmt.Fprint(w, `"pong"`)
		return
	}
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	got := request{r, len(s.requests) + 1, value.FromJSON(body)}
	s.requests = append(s.requests, got)
	handler := s.handler
	s.mu.Unlock()
	if handler == nil {
		handler = order
	}
	handler(w, got)
}

func order(w http.ResponseWriter, r request) {
	fmt.Fprintf(w, `{"id": %d, "item_name": "mug", "note": "n"}`, r.N)
}

func status(code int) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, _ request) { w.WriteHeader(code) }
}

func reset(http.ResponseWriter, request) { panic(http.ErrAbortHandler) }

func (s *shop) answer(handler func(http.ResponseWriter, request)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// hold makes the service wait before each order, until release is called.
func (s *shop) hold() (release func()) {
	released := make(chan struct{})
	s.answer(func(w http.ResponseWriter, r request) {
		<-released
		order(w, r)
	})
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	return release
}

func (s *shop) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.requests)
}

// request waits for the service's nth request.
func (s *shop) request(n int) request {
	s.t.Helper()
	eventually(s.t, fmt.Sprint("request ", n), func() bool { return s.count() >= n })
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[n-1]
}

func (s *shop) sent(want int) {
	s.t.Helper()
	if got := s.count(); got != want {
		s.t.Errorf("the service got %d requests, want %d", got, want)
	}
}

// outcomeOf is the code of a response's error, or else the value of its first field.
func outcomeOf(r gatewaytest.Response) string {
	_, code, _ := strings.Cut(r.Errors(), " ")
	for _, v := range r.JSON.Get("data").Members() {
		return cmp.Or(code, v.String())
	}
	return cmp.Or(code, r.Body)
}

func (s *shop) expect(want, query string, headers ...string) gatewaytest.Response {
	s.t.Helper()
	r := s.Query(query, headers...)
	if outcomeOf(r) != want {
		s.t.Errorf("%s %v\n got %s\nwant %s", query, headers, r.Body, want)
	}
	return r
}

// fails checks the code and the outcome of a query's error, as in "CONFLICT FAILED".
func (s *shop) fails(want, query string, headers ...string) {
	s.t.Helper()
	r, got := s.Query(query, headers...), ""
	for _, err := range r.JSON.Get("errors").Items() {
		got += err.Get("extensions").Get("code").Text() + " " + err.Get("extensions").Get("outcome").Text()
	}
	if got != want {
		s.t.Errorf("%s %v\n got %s\nwant %s", query, headers, r.Body, want)
	}
}

// reaches waits until a query gives want.
func (s *shop) reaches(want, query string, headers ...string) {
	s.t.Helper()
	var got string
	defer func() {
		if got != want {
			s.t.Log("last got", got)
		}
	}()
	eventually(s.t, want, func() bool {
		got = outcomeOf(s.Query(query, headers...))
		return got == want
	})
}

// later runs a query in the background.
func (s *shop) later(query string, headers ...string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- outcomeOf(s.Query(query, headers...)) }()
	return answer
}

// text returns a string from the value of a query's first field: the given member, or the whole.
func (s *shop) text(member, query string, headers ...string) string {
	s.t.Helper()
	got := outcomeOf(s.Query(query, headers...))
	v := value.FromJSON([]byte(got))
	if member != "" {
		v = v.Get(member)
	}
	if v.Kind() != value.String {
		s.t.Fatalf("%s gave %s", query, got)
	}
	return v.Text()
}

// post delivers a callback or a webhook, and checks the status of the answer.
func (s *shop) post(want int, url, body string, headers ...string) {
	s.t.Helper()
	req, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		s.t.Error(err)
		return
	}
	defer res.Body.Close()
	if text, _ := io.ReadAll(res.Body); res.StatusCode != want {
		s.t.Errorf("posting %.80s: got %d %s, want %d", body, res.StatusCode, text, want)
	}
}

// operator returns the operations as `mainstay operations` sees them.
func (s *shop) operator() *writes.Operations {
	return writes.New(writes.Options{Store: s.store()})
}

func bearer(subject string, scopes ...string) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"iss": "test", "aud": "test",
		"sub": subject, "scope": strings.Join(scopes, " "), "exp": time.Now().Add(time.Hour).Unix(), "jti": time.Now().String(),
	}).SignedString([]byte(jwtSecret))
	return "Bearer " + token
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// awaitStack waits until a goroutine is inside a function. A test that uses it must not run in parallel with others.
func awaitStack(t *testing.T, function string) {
	t.Helper()
	eventually(t, "a goroutine in "+function, func() bool {
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder takes every write
		return strings.Contains(stacks.String(), function)
	})
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func (s *shop) store() *store.Store {
	st := store.New("sqlite:"+filepath.Join(s.Dir, "mainstay.db"), nil)
	s.t.Cleanup(func() { _ = st.Close() })
	return st
}
