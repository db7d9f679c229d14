// Package lifecycle_test runs a gateway on its own listeners, through reloads,
// shutdowns and a soak. It has a process to itself, to signal and to measure.
package lifecycle_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mainstay/mainstay/gateway"
)

// schemaAt returns the schema with a number that tells its version.
func schemaAt(version int) string {
	return fmt.Sprintf(`
type Query {
  version: Int! @value(jq: "%d")
  item(id: ID! = 1): Item! @http(service: "steady", get: "/item/{$args.id}")
}
type Item {
  id: ID!
  again: Item! @http(service: "steady", get: "/item/{.id}")
  flaky: String @http(service: "flaky", get: "/flaky/{.id}") @timeout(after: "50ms")
  cached: String @http(service: "flaky", get: "/flaky/{.id}?cached") @timeout(after: "50ms") @cache(ttl: "10ms", staleIfError: "1s")
}
type Mutation {
  write: Item! @http(service: "steady", post: "/item/1")
  held: String! @http(service: "steady", post: "/held") @timeout(after: "1m")
}
type Subscription { items: Item! @http(service: "steady", get: "/items") }`, version)
}

// service stands behind the gateway, and counts what it has open.
type service struct {
	*httptest.Server
	connections, requests, calls, events atomic.Int64
	// holding hears of each call to /held, which then waits for release to close.
	holding, release chan struct{}
}

func startService(t *testing.T) *service {
	s := &service{holding: make(chan struct{}, 10), release: make(chan struct{})}
	s.Server = httptest.NewUnstartedServer(s)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		s.connections.Add(map[http.ConnState]int64{http.StateNew: 1, http.StateClosed: -1}[state])
	}
	s.Start()
	t.Cleanup(s.Close)
	return s
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	defer s.requests.Add(-1)
	switch route, id, _ := strings.Cut(r.URL.Path[1:], "/"); route {
	case "item":
		fmt.Fprintf(w, `{"id":%q}`, id)
	case "held":
		s.holding <- struct{}{}
		select {
		case <-s.release:
		case <-r.Context().Done():
		}
		fmt.Fprint(w, `"written"`)
	case "items":
		w.Header().Set("Content-Type", "text/event-stream")
		for ; r.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			fmt.Fprint(w, "data: {\"id\":\"1\"}\n\n")
			_ = http.NewResponseController(w).Flush()
			s.events.Add(1)
		}
	case "flaky":
		switch s.calls.Add(1) % 12 { // too rarely to keep a breaker open
		case 0:
			w.WriteHeader(http.StatusInternalServerError)
		case 3:
			<-r.Context().Done()
		case 6:
			panic(http.ErrAbortHandler)
		case 9:
			fmt.Fprint(w, `"cut o`)
		default:
			fmt.Fprint(w, `"fine"`)
		}
	}
}

// running is a gateway in [gateway.Gateway.Serve].
type running struct {
	t       *testing.T
	service *service
	dir     string
	// address is the public port's, and admin the other's.
	address, admin string
	client         *http.Client
	scheme         string
	// shutDown begins the shutdown. stopped waits for it, closes the gateway and returns Serve's error.
	shutDown func()
	stopped  func() error

	mu  sync.Mutex
	log strings.Builder
}

func newProject(t *testing.T) *running {
	g := &running{t: t, service: startService(t), dir: t.TempDir(), scheme: "http"}
	g.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}, Timeout: time.Minute}
	g.write("schema.graphqls", schemaAt(0))
	return g
}

func (g *running) write(name, text string) {
	g.t.Helper()
	if err := os.WriteFile(filepath.Join(g.dir, name), []byte(text), 0o600); err != nil {
		g.t.Fatal(err)
	}
}

func (g *running) configure(settings string) {
	g.write("mainstay.yaml", fmt.Sprintf(`listen: 127.0.0.1:0
admin: {listen: "127.0.0.1:0"}
services: {steady: {url: %q}, flaky: {url: %[1]q}}
%s`, g.service.URL, settings))
}

func (g *running) start(settings string, opts ...gateway.Option) *running {
	g.t.Helper()
	g.configure(settings)
	listening := make(chan struct{})
	gw, err := gateway.New(filepath.Join(g.dir, "mainstay.yaml"), append(opts,
		gateway.WithLogger(slog.New(slog.NewTextHandler(g, nil))),
		gateway.OnListening(func(public, admin net.Addr) {
			g.address, g.admin = public.String(), admin.String()
			close(listening)
		}))...)
	if err != nil {
		g.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(g.t.Context())
	served := make(chan error, 1)
	go func() { served <- gw.Serve(ctx) }()
	g.shutDown = cancel
	g.stopped = sync.OnceValue(func() error {
		defer gw.Close()
		return <-served
	})
	select {
	case <-listening:
	case err := <-served:
		g.t.Fatal(err)
	}
	g.t.Cleanup(func() {
		g.client.CloseIdleConnections()
		_ = g.stopped()
	})
	return g
}

// Write takes the gateway's log.
func (g *running) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(p)
}

func (g *running) awaitLog(text string) {
	g.t.Helper()
	await(g.t, "the log to say "+text, func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return strings.Contains(g.log.String(), text)
	})
}

func (g *running) hangUp() {
	g.t.Helper()
	self, _ := os.FindProcess(os.Getpid())
	if err := self.Signal(syscall.SIGHUP); err != nil {
		g.t.Fatal(err)
	}
}

// open posts an operation. headers alternates names and values.
func (g *running) open(ctx context.Context, query string, headers ...string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, g.scheme+"://"+g.address+"/graphql", strings.NewReader(fmt.Sprintf(`{"query":%q}`, query)))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return g.client.Do(r)
}

func (g *running) query(query string, headers ...string) (string, error) {
	response, err := g.open(g.t.Context(), query, headers...)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (g *running) awaitVersion(version int) {
	g.t.Helper()
	want := fmt.Sprintf(`{"data":{"version":%d}}`, version)
	await(g.t, want, func() bool {
		got, _ := g.query("{ version }")
		return got == want
	})
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
