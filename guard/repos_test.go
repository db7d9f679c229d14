package guard_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
)

// In reposSchema, `git` is forwarded its caller's credentials, and `open` is the same service without them.
const reposSchema = `
type Repo { id: ID!, version: Int!, seenBy: String! }
type Query {
  repo(id: ID!): Repo @core @http(service: "git", get: "/repos?id={$args.id}", select: ".[0]") @cache(ttl: "1h", staleIfError: "1h")
  live(id: ID!): Repo @core @http(service: "git", get: "/repos?id={$args.id}", select: ".[0]") @cache
  tagged(id: ID!): Repo @core @http(service: "git", get: "/repos?tagged&id={$args.id}", select: ".[0]")
    @cache(ttl: "1h", staleIfError: "1h", tags: "[\"repo:\" + $args.id]")
  batched(id: ID!): Repo @core @http(service: "git", get: "/repos?id={$keys}") @batch(key: "$args.id", match: ".id", window: "1ms")
    @cache(ttl: "1h", tags: "\"repo:\" + $keys[0]")
  open(id: ID!): Repo @core @http(service: "open", get: "/repos?id={$args.id}", select: ".[0]")
    @cache(ttl: "1h", staleIfError: "1h", tags: "\"repo:\" + $args.id")
}
type Mutation {
  push(id: ID!): Int! @http(service: "git", post: "/repos?id={$args.id}") @invalidate(tags: "[\"repo:\" + $args.id]")
}`

// repos is a service whose repositories have a version, which each write raises.
type repos struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	versions map[string]int
	reads    int
	// countsReads has each read raise its versions too, so that no two replies are the same.
	countsReads bool
	// status, unless it is 0, answers every request. after runs once a read has its versions, and before it is answered.
	status int
	after  func(http.ResponseWriter, *http.Request)
}

func newRepos(t *testing.T) *repos {
	s := &repos{t: t, versions: map[string]int{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *repos) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var answer any
	s.mu.Lock()
	status, after := s.status, s.after
	if id := r.URL.Query().Get("id"); r.Method == http.MethodPost && status == 0 {
		s.versions[id]++
		answer, after = s.versions[id], nil
	} else {
		var rows []map[string]any
		for _, id := range r.URL.Query()["id"] {
			if s.countsReads {
				s.versions[id]++
			}
			rows = append(rows, map[string]any{"id": id, "version": s.versions[id], "seenBy": r.Header.Get("Authorization")})
		}
		answer, s.reads = rows, s.reads+1
	}
	s.mu.Unlock()
	if after != nil {
		after(w, r)
	}
	if status != 0 {
		w.WriteHeader(status)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *repos) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

// takeReads returns the number of reads since it was last called.
func (s *repos) takeReads() (n int) {
	s.change(func() { n, s.reads = s.reads, 0 })
	return n
}

func (s *repos) expectReads(want int) {
	s.t.Helper()
	if got := s.takeReads(); got != want {
		s.t.Errorf("the service got %d reads, want %d", got, want)
	}
}

// holdNextRead makes the next read wait, with the versions that it has found, until release is called.
func (s *repos) holdNextRead() (arrived <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	s.change(func() {
		s.after = func(http.ResponseWriter, *http.Request) {
			s.change(func() { s.after = nil })
			close(came)
			<-released
		}
	})
	release = sync.OnceFunc(func() { close(released) })
	s.t.Cleanup(release)
	return came, release
}

func (s *repos) setHeader(name, line string) {
	s.change(func() { s.after = func(w http.ResponseWriter, _ *http.Request) { w.Header().Set(name, line) } })
}

// site is a gateway in front of repos.
type site struct {
	*gatewaytest.Gateway
	t *testing.T
}

func (s *repos) start(schema string, settings ...string) site {
	s.t.Helper()
	const service = "url: %q, timeout: 1m, retries: 0, breaker: {minCalls: 100000}"
	return site{t: s.t, Gateway: gatewaytest.Start(s.t, map[string]string{
		"schema.graphqls": schema,
		"mainstay.yaml": fmt.Sprintf("deadline: 1m\nstore: sqlite:mainstay.db\nservices: {git: {"+service+", forward: [authorization, accept-language]}, open: {"+service+"}}\n%s",
			s.url, s.url, strings.Join(settings, "\n")),
	}, gateway.Dev())}
}

func signedIn(user string) []string {
	if user == "" {
		return nil
	}
	return []string{"Authorization", user}
}

// read returns the version that a field gives, and then any error or stand-in.
func (g site) read(user, field, id string) string {
	g.t.Helper()
	r := g.Query(fmt.Sprintf(`{r: %s(id: %q) {version}}`, field, id), signedIn(user)...)
	return strings.TrimSpace(r.JSON.Get("data").Get("r").Get("version").String() + " " + r.Errors() + r.Degraded())
}

func (g site) push(user, id string) gatewaytest.Response {
	g.t.Helper()
	return g.Query(fmt.Sprintf(`mutation {push(id: %q)}`, id), signedIn(user)...)
}

// admin returns the status and the body of an answer of the admin port.
func (g site) admin(method, path string) string {
	r, w := httptest.NewRequest(method, "http://127.0.0.1"+path, nil), httptest.NewRecorder()
	r.RemoteAddr = "127.0.0.1:1"
	g.Admin().ServeHTTP(w, r)
	body, _ := io.ReadAll(w.Body)
	return fmt.Sprint(w.Code, " ", strings.TrimSpace(string(body)))
}

func (g site) purge(query string) string { return g.admin(http.MethodPost, "/api/cache/purge?"+query) }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * ms) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func contains(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %s, want it to hold %s", got, want)
	}
}
