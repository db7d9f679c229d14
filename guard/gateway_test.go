package guard_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
)

// These tests run a whole gateway before a real HTTP service.

func startGateway(t *testing.T, settings, fields string, service http.HandlerFunc) *gatewaytest.Gateway {
	t.Helper()
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return gatewaytest.Start(t, map[string]string{
		"mainstay.yaml":   fmt.Sprintf("deadline: 1m\nservices: {shop: {url: %q, timeout: 1m, forward: [authorization], %s}}", server.URL, settings),
		"schema.graphqls": fmt.Sprintf("type Query { %s } type Row { id: ID! }", fields),
	}, gateway.Dev())
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStaleAnswerOverHTTP(t *testing.T) {
	var down atomic.Bool
	var confirmed atomic.Int64
	g := startGateway(t, "retries: 0", `me: String @http(service: "shop", get: "/me") @cache(staleIfError: "1h")`,
		func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("ETag", `"v1"`)
			switch {
			case down.Load():
				w.WriteHeader(http.StatusBadGateway)
			case r.Header.Get("If-None-Match") == `"v1"`:
				confirmed.Add(1)
				w.WriteHeader(http.StatusNotModified)
			default:
				_ = json.NewEncoder(w).Encode(r.Header.Get("Authorization"))
			}
		})
	for range 2 {
		same(t, g.Query(`{me}`, "Authorization", "a").Body, `{"data":{"me":"a"}}`)
	}
	same(t, fmt.Sprint(confirmed.Load()), "1")
	same(t, g.Query(`{me}`, "Authorization", "a", "Mainstay-Drill", "shop=fail").Degraded(), "me UPSTREAM_ERROR STALE")

	down.Store(true)
	if err := g.Reload(); err != nil {
		t.Fatal(err)
	}
	stale := g.Query(`{me}`, "Authorization", "a")
	same(t, stale.Data()+stale.Degraded(), `{"me":"a"}me UPSTREAM_ERROR STALE`)
	same(t, g.Query(`{me}`, "Authorization", "b").Errors(), "me UPSTREAM_ERROR")
	for range 20 {
		g.Query(`{me}`, "Authorization", "a")
	}
	same(t, g.Query(`{me}`, "Authorization", "a").Degraded(), "me CIRCUIT_OPEN STALE")
}

func TestGreedyClientOverHTTP(t *testing.T) {
	var held atomic.Int64
	release := make(chan struct{})
	g := startGateway(t, "maxConcurrent: 256", `row(id: Int!): Row @http(service: "shop", get: "/rows/{$args.id}")
		page: Row @http(service: "shop", get: "/html") slow(id: Int!): Row @http(service: "shop", get: "/slow?id={$args.id}")
		must(id: Int!): Row! @http(service: "shop", get: "/rows/{$args.id}")
	} type Mutation { save(id: Int!): Row! @http(service: "shop", post: "/rows/{$args.id}")`,
		func(w http.ResponseWriter, r *http.Request) {
			switch id := path.Base(r.URL.Path); {
			case id == "html":
				fmt.Fprint(w, "<html>")
			case id == "slow":
				held.Add(1)
				<-release
			case id[0] == '-':
				w.WriteHeader(http.StatusInternalServerError)
			default:
				fmt.Fprintf(w, `{"id":%s}`, id)
			}
		})
	aliases := func(field string, from, n int) string {
		var query strings.Builder
		for i := range n {
			fmt.Fprintf(&query, "a%d: %s(id: -%d) {id} ", i, field, from+i)
		}
		return "{" + query.String() + "}"
	}
	good := 0
	othersAreServed := func() {
		t.Helper()
		good++
		same(t, g.Query(fmt.Sprintf(`{row(id: %d){id} must(id: 1%[1]d){id}}`, good)).Errors(), "")
		same(t, g.Query(fmt.Sprintf(`mutation {save(id: %d){id}}`, good)).Errors(), "")
	}
	g.Query(aliases("row", 1, 25))
	g.Query(aliases("must", 1, 25))
	othersAreServed()
	for n := range 40 {
		for _, query := range []string{aliases("row", 1+n, 1), "mutation" + aliases("save", 1+n, 1), `{page{id}}`} {
			g.Query(query, "Authorization", fmt.Sprint("made up ", n))
		}
	}
	othersAreServed()

	var batch []map[string]string
	for n := range 10 {
		batch = append(batch, map[string]string{"query": aliases("slow", 100*n+1, 60)})
	}
	body, _ := json.Marshal(batch)
	var greedy sync.WaitGroup
	defer greedy.Wait()
	defer close(release)
	greedy.Go(func() {
		if response, err := http.Post(g.URL, "application/json", bytes.NewReader(body)); err == nil {
			_ = response.Body.Close()
		}
	})
	for held.Load() < 64 {
		time.Sleep(ms)
	}
	for range 20 {
		othersAreServed()
	}
	if n := held.Load(); n > 96 {
		t.Errorf("one batch holds %d of the 128 slots for non-core calls", n)
	}
}

func TestHedgeHangsUpOnTheLoser(t *testing.T) {
	var calls atomic.Int64
	hungUp := make(chan struct{})
	g := startGateway(t, "", `n: Int! @http(service: "shop", get: "/n") @hedge(after: "200ms")`,
		func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) == 1 {
				<-r.Context().Done()
				close(hungUp)
			}
			fmt.Fprint(w, 7)
		})
	same(t, g.Query(`{n}`).Data(), `{"n":7}`)
	<-hungUp
}

func TestWindowOverHTTP(t *testing.T) {
	var calls atomic.Int64
	g := startGateway(t, "", `row(id: ID!): Row @http(service: "shop", get: "/rows?id={$keys}")
		@batch(key: "$args.id", match: ".id", window: "500ms") @cache(ttl: "1h")`,
		func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			var rows []map[string]string
			for _, id := range r.URL.Query()["id"] {
				rows = append(rows, map[string]string{"id": id})
			}
			_ = json.NewEncoder(w).Encode(rows)
		})
	askAll := func() int64 {
		var asking sync.WaitGroup
		for id := range 20 {
			asking.Go(func() {
				same(t, g.Query(fmt.Sprintf(`{row(id: %d){id}}`, id)).Body, fmt.Sprintf(`{"data":{"row":{"id":"%d"}}}`, id))
			})
		}
		asking.Wait()
		return calls.Swap(0)
	}
	if merged, cached := askAll(), askAll(); merged > 10 || cached != 0 {
		t.Errorf("20 requests made %d calls, and then %d", merged, cached)
	}
}

func TestCachedRowsDependOnAllThatPickedThem(t *testing.T) {
	const field = `row(id: ID!): Row @http(service: "shop", get: "/rows?id={$keys}", select: %q)
		@batch(key: "$args.id", match: ".key") @cache(ttl: "1h")`
	g := startGateway(t, "", fmt.Sprintf(field, `map(select(.id == $headers["x-user"]))`),
		func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `[{"key":1,"id":"a"},{"key":1,"id":"b"}]`) })
	ask := func(user string) string { return g.Query(`{row(id: 1){id}}`, "X-User", user).Data() }
	same(t, ask("a"), `{"row":{"id":"a"}}`)
	same(t, ask("b"), `{"row":{"id":"b"}}`)

	g.Write("schema.graphqls", "type Row { id: ID! } type Query { "+fmt.Sprintf(field, `map(select(.id != $headers["x-user"]))`)+" }")
	if err := g.Reload(); err != nil {
		t.Fatal(err)
	}
	same(t, ask("a"), `{"row":{"id":"b"}}`)
}

func TestUnknownKeyMakesNoOtherRecordNull(t *testing.T) {
	g := startGateway(t, "", `row(id: ID!): Row @http(service: "shop", get: "/rows?id={$keys}", select: ".rows", nullOn: [404])
		@batch(key: "$args.id", match: ".id", window: "200ms") @cache(ttl: "1h")`,
		func(w http.ResponseWriter, r *http.Request) {
			switch ids := r.URL.Query()["id"]; {
			case slices.Contains(ids, "unknown"):
				w.WriteHeader(http.StatusNotFound)
			case slices.Contains(ids, "invalid"):
				fmt.Fprint(w, `{"error":"invalid id"}`)
			default:
				fmt.Fprintf(w, `{"rows":[{"id":%q}]}`, ids[0])
			}
		})
	for good, bad := range map[string]string{"1": "unknown", "2": "invalid"} {
		var asking sync.WaitGroup
		asking.Go(func() { same(t, g.Query(`{row(id: "`+bad+`"){id}}`).Data(), `{"row":null}`) })
		for range 2 {
			same(t, g.Query(`{row(id: `+good+`){id}}`).Body, `{"data":{"row":{"id":"`+good+`"}}}`)
		}
		asking.Wait()
	}
}

func TestRefusedReloadKeepsTheCacheAndTheBreakers(t *testing.T) {
	var calls atomic.Int64
	g := startGateway(t, "retries: 0, breaker: {minCalls: 2, openFor: 1h}",
		`kept: Int! @http(service: "shop", get: "/kept") @cache(ttl: "1h") broken: Int @http(service: "shop", get: "/broken")`,
		func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/broken" {
				w.WriteHeader(http.StatusInternalServerError)
			}
			fmt.Fprint(w, calls.Add(1))
		})
	for _, query := range []string{`{kept}`, `{broken}`, `{broken}`} {
		g.Query(query)
	}
	settings, err := os.ReadFile(filepath.Join(g.Dir, "mainstay.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	g.Write("manifest.json", "not JSON")
	g.Write("mainstay.yaml", strings.Replace(string(settings), "minCalls: 2", "minCalls: 3", 1)+"\nlimits: {cache: 1}\ndocuments: {manifests: [manifest.json]}")
	if err := g.Reload(); err == nil || !strings.Contains(err.Error(), "manifest.json") {
		t.Fatalf("got %v", err)
	}
	same(t, g.Query(`{kept}`).Data(), `{"kept":1}`)
	g.Write("mainstay.yaml", string(settings))
	if err := g.Reload(); err != nil {
		t.Fatal(err)
	}
	same(t, g.Query(`{broken}`).Errors(), "broken CIRCUIT_OPEN")
}
