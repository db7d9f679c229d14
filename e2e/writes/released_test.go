//go:build unix

package writes

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/guard/store/storetest"
)

// The dumps in testdata/released were made by the gateway of commit 18f39df, and never change.
// To add those of a later release, run this test with -record BINARY after changing releasedDump.
var record = flag.String("record", "", "a released `binary`, with which TestAReleasedStore makes its dumps")

const releasedDump = "testdata/released/18f39df.%s.sql"

// storedWrite is a write that the released gateway left in some state, and that its client repeats after the upgrade.
type storedWrite struct {
	// ref names the write, and tells [releasedService] how to answer it.
	field, ref string
	// args are more arguments. headers are the request's, with $NAME for a saved value.
	args    string
	headers []string
	// before is the answer of the released gateway, and after that of this one. sends counts what this one sends.
	before, after string
	sends         int
}

const (
	// old is a result from before the upgrade, and fresh one from after it.
	old, fresh         = `{"serial":1}`, `{"serial":2}`
	oldJob, freshJob   = "DONE " + old, "DONE " + fresh
	runningJob, reused = "RUNNING null", "IDEMPOTENCY_KEY_REUSED"
)

var (
	alice   = []string{"Authorization", "$alice"}
	cookies = []string{"Cookie", "session=a; _ga=1; theme=dark"}
)

var storedWrites = []storedWrite{
	{"buy", "anonymous", "", nil, old, old, 0},
	{"buy", "verified", "", []string{"Authorization", "$alice", "Idempotency-Key", "1"}, old, old, 0},
	{"join", "API key", "", []string{"X-Api-Key", "k", "Accept-Language", "en", "Idempotency-Key", "2"}, old, old, 0},
	{"join", "cookie", "", cookies, old, old, 0},
	{"join", "other header", "", []string{"X-Locale", "en"}, old, old, 0},
	{"cookieBuy", "all cookies", "", cookies, old, old, 0},
	{"checkout", "used token", "", []string{"Idempotency-Key", "$used"}, old, old, 0},
	{"upgrade", "declared credential", "", []string{"X-Member", "m"}, old, old, 0},
	{"upgrade", "guest", "", []string{"X-Locale", "en"}, old, reused, 0},
	{"pay", "number", "n: 1042", alice, old, old, 0},
	{"pay", "decimal", "n: 7.0", alice, old, old, 0},
	{"renew", "list with a number", "n: 1042", alice, old, old, 0},
	{"renew", "list with text", `n: "7"`, alice, old, old, 0},
	{"renew", "list with a decimal", "n: 8.0", alice, old, old, 0},
	{"buy", "unreadable", "", nil, "BAD_UPSTREAM_DATA", "BAD_UPSTREAM_DATA", 0},
	{"buy", "refused", "", nil, "CONFLICT", fresh, 1},
	{"buy", "broken", "", nil, "OUTCOME_UNKNOWN", "OUTCOME_UNKNOWN", 0},
	{"transfer", "broken, deduplicated", "", nil, "OUTCOME_UNKNOWN", fresh, 1},
	{"start", "async", "", nil, oldJob, oldJob, 0},
	{"ship", "shipped", "", alice, oldJob, oldJob, 0},
	{"ship", "busy", "", alice, "QUEUED null", freshJob, 1},
	{"await", "callback", "", nil, runningJob, freshJob, 0},
	{"charge", "webhook", "", nil, runningJob, freshJob, 0},
	{"export", "polled", "", nil, runningJob, freshJob, 0},
	// These two were being sent when the gateway was killed.
	{"ship", "hanging, queued", "", alice, runningJob, "UNKNOWN null", 0},
	{"locked", "hanging", "", nil, noAnswer, "OUTCOME_UNKNOWN", 0},
}

// TestAReleasedStore opens a store that a released gateway was killed on, with writes in every state.
func TestAReleasedStore(t *testing.T) {
	if testing.Short() {
		t.Skip("starts several processes")
	}
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			file := fmt.Sprintf(releasedDump, kind)
			if *record != "" {
				newUpgrade(t, kind, *record).record(file)
			}
			newUpgrade(t, kind, binary).check(file)
		})
	}
}

// upgrade is one gateway on the project in testdata/released, with its service and an empty store.
type upgrade struct {
	*gateway
	service *releasedService
	saved   map[string]string
}

func newUpgrade(t *testing.T, kind, program string) *upgrade {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/released")); err != nil {
		t.Fatal(err)
	}
	c := &cluster{t: t, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}, store: "sqlite:" + filepath.Join(dir, "store.db")}
	if kind == "postgres" {
		c.store = storetest.Postgres(t).URL
	}
	service := &releasedService{upgraded: program == binary, got: map[string][]releasedRequest{}}
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	u := &upgrade{gateway: c.newGateway(program, filepath.Join(dir, "mainstay.yaml")), service: service, saved: map[string]string{}}
	u.env = append(u.env, "STORE="+c.store, "SHOP_URL="+server.URL, "ADMIN="+freeAddress(t))
	return u
}

// ask sends an operation with the given headers alone, and returns its first field or that field's error code.
func (u *upgrade) ask(query string, headers ...string) answer {
	expanded := []string{"Authorization", ""}
	for _, text := range headers {
		expanded = append(expanded, os.Expand(text, func(name string) string { return cmp.Or(u.saved[name], bearer(name)) }))
	}
	return u.query(query, expanded...)
}

func bearer(subject string) string {
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{
		"iss": "test", "aud": "test", "sub": subject, "exp": time.Now().Add(time.Hour).Unix(),
	}).SignedString([]byte("a secret of at least thirty-two bytes"))
	return "Bearer " + token
}

// send makes or repeats a write.
func (u *upgrade) send(w storedWrite) (a answer, shown string) {
	selection := "serial"
	if isAsync(w.field) || w.field == "export" {
		selection = "id status result { serial }"
	}
	a = u.ask(fmt.Sprintf(`mutation { %s(ref: %q %s) { %s } }`, w.field, w.ref, w.args, selection),
		append([]string{"Idempotency-Key", keyOf(w.ref)}, w.headers...)...)
	if a.status != "" {
		return a, a.status + " " + a.value.Get("result").String()
	}
	return a, a.String()
}

// reach repeats a write for as long as it is in progress and has not given want.
func (u *upgrade) reach(w storedWrite, want string) (a answer) {
	u.t.Helper()
	var shown string
	eventually(u.t, w.ref+" to be "+want, func() bool {
		a, shown = u.send(w)
		return shown == want || a.code != "IN_PROGRESS" && a.status != "QUEUED" && a.status != "RUNNING"
	})
	equal(u.t, w.ref, shown, want)
	return a
}

func (u *upgrade) deliver(want int, path, body string) {
	u.t.Helper()
	status, _ := u.post("http://"+u.address+path, body, "X-Token", "hush")
	equal(u.t, "posting "+body, status, want)
}

func (u *upgrade) run(args ...string) string {
	u.t.Helper()
	cmd := exec.Command(u.program, append(args, "--config", u.settings)...)
	cmd.Env = append(slices.Clip(u.env), "STACKS=")
	output, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%v: %v: %s", args, err, output)
	}
	return string(output)
}

func (u *upgrade) awaitStarted() {
	u.spawn()
	eventually(u.t, "the gateway to start", func() bool { return u.ask("{ __typename }").code == "" })
}

// record makes every write on the released gateway, kills it, and dumps its store.
func (u *upgrade) record(file string) {
	u.awaitStarted()
	u.run("switch", "off", "reviews")
	u.run("switch", "off", "Query.stock", "--for", "1h")
	u.saved["used"], u.saved["unused"] = u.ask("{ token }").value.Text(), u.ask("{ token }").value.Text()
	u.saved["cookieToken"] = u.ask("{ cookieToken }", cookies...).value.Text()
	u.deliver(202, "/webhooks/shop", `{"ref": "early", "serial": 1}`)
	for _, w := range storedWrites {
		if w.before == noAnswer {
			go u.send(w)
		} else if id := u.reach(w, w.before).id; id != "" {
			u.saved["id of "+w.ref] = id
		}
		eventually(u.t, w.ref+" to arrive", func() bool { return len(u.service.requests(w.ref)) > 0 })
		if w.ref == "callback" {
			u.saved["callback"] = strings.TrimPrefix(u.service.requests(w.ref)[0].Notify, "http://gateway.test")
			u.deliver(200, u.saved["callback"], `{"step": "packing"}`)
		}
	}
	db := storetest.Connect(u.t, u.store)
	eventually(u.t, "a completed, a scheduled and a running job", func() bool {
		var states int
		return db.QueryRow(`SELECT count(DISTINCT state) FROM river_job`).Scan(&states) == nil && states == 3
	})
	u.kill()
	u.saved["deduplication key"] = u.service.requests("broken, deduplicated")[0].key
	dump(u.t, u.store, file, notes{Killed: time.Now().UnixMilli(), Saved: u.saved})
}

// check starts this gateway on the dump, and repeats every write.
func (u *upgrade) check(file string) {
	t := u.t
	u.saved = restore(t, u.store, file).Saved
	settings := append(must[[]byte](t)(os.ReadFile(u.settings)), "    credentials: [x-member]\n"...) // the upgrade step
	equal(t, "saving the settings", os.WriteFile(u.settings, settings, 0o600), nil)
	u.awaitStarted()

	payment := `{ payment(id: "` + u.saved["id of callback"] + `") { status progress } }`
	equal(t, "a callback's progress", u.ask(payment).String(), `{"status":"RUNNING","progress":{"step":"packing"}}`)
	u.deliver(200, u.saved["callback"], fresh)
	u.deliver(200, "/webhooks/shop", `{"ref": "webhook", "serial": 2}`)
	for _, w := range storedWrites {
		equal(t, "the id of "+w.ref, u.reach(w, w.after).id, u.saved["id of "+w.ref])
	}
	equal(t, "a resend's key", u.service.requests("broken, deduplicated")[0].key, u.saved["deduplication key"])
	equal(t, "a queued write's claim", u.service.requests("busy")[0].User, "alice")
	shipment := `{ shipment(id: "` + u.saved["id of shipped"] + `") { status } }`
	equal(t, "a result", u.ask(shipment, alice...).status, "DONE")
	equal(t, "another's result", u.ask(shipment, "Authorization", "$bob").code, "NOT_FOUND")

	// Writes that are new, but that meet what was stored.
	others := []storedWrite{
		{field: "checkout", ref: "unused token", headers: []string{"Idempotency-Key", "$unused"}, after: fresh, sends: 1},
		{field: "cookieCheckout", ref: "token for all cookies", headers: append([]string{"Idempotency-Key", "$cookieToken"}, cookies...), after: fresh, sends: 1},
		{field: "charge", ref: "early", after: oldJob, sends: 1},
		{field: "locked", ref: "after the dead gateway's lock", after: fresh, sends: 1},
		{field: "cookieBuy", ref: "all cookies", headers: []string{"Cookie", "session=b; _ga=1; theme=dark"}, after: reused},
		{field: "pay", ref: "respelled", args: `n: "7"`, headers: alice, after: reused},
		{field: "pay", ref: "respelled", args: `n: 1042.0`, headers: alice, after: reused},
		{field: "renew", ref: "respelled", args: `n: "1042"`, headers: alice, after: reused},
		{field: "renew", ref: "respelled", args: `n: 7`, headers: alice, after: reused},
		{field: "renew", ref: "respelled", args: `n: 8`, headers: alice, after: reused},
	}
	for _, w := range others {
		u.reach(w, w.after)
	}
	for _, w := range append(others, storedWrites...) {
		equal(t, "the sends of "+w.ref, len(u.service.requests(w.ref)), w.sends)
	}
	for _, field := range []string{"stars", "stock"} {
		eventually(t, field+" to be switched off", func() bool { return u.ask("{ "+field+" }").code == "SWITCHED_OFF" })
	}

	listed := u.run("operations", "--field", "buy", "--key", keyOf("broken"))
	u.run("operations", "settle", strings.Fields(strings.Split(listed, "\n")[1])[0], "done", "--result", old)
	u.reach(storedWrite{field: "buy", ref: "broken"}, old)
}

// releasedService answers the released gateway as each write's ref says, and takes every write after the upgrade.
type releasedService struct {
	upgraded bool
	mu       sync.Mutex
	got      map[string][]releasedRequest
}

type releasedRequest struct{ Ref, Notify, User, key string }

func (s *releasedService) requests(ref string) []releasedRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.got[ref]
}

func (s *releasedService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := releasedRequest{key: r.Header.Get("Idempotency-Key")}
	if json.NewDecoder(r.Body).Decode(&request) == nil {
		s.mu.Lock()
		s.got[request.Ref] = append(s.got[request.Ref], request)
		s.mu.Unlock()
	}
	switch kind, _, _ := strings.Cut(request.Ref, ","); {
	case s.upgraded:
		fmt.Fprintf(w, `{"ref": %q, "serial": 2}`, request.Ref)
	case kind == "polled" || r.Method == http.MethodGet:
		w.Header().Set("Location", "/exports/1")
		w.WriteHeader(http.StatusAccepted)
	case kind == "unreadable":
		fmt.Fprint(w, "<html>")
	case kind == "refused":
		w.WriteHeader(http.StatusConflict)
	case kind == "broken":
		w.WriteHeader(http.StatusInternalServerError)
	case kind == "busy":
		w.Header().Set("Retry-After", "60")
		w.WriteHeader(http.StatusTooManyRequests)
	case kind == "hanging":
		<-r.Context().Done()
	default:
		fmt.Fprintf(w, `{"ref": %q, "serial": 1}`, request.Ref)
	}
}
