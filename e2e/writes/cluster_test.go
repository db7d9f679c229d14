//go:build unix

// Package writes tests the promise that a write happens once, with two real gateway
// processes on each store. It counts effects at the service, and the product has no
// hooks for it: a step is held by the service or by a lock in the database, and the
// gateway's stacks show when a write has reached it.
package writes

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/mainstay/mainstay/guard/store/storetest"
	"github.com/mainstay/mainstay/internal/value"
)

// binary is built from testdata/gateway.
var binary, _ = filepath.Abs("../../.cache/e2e/mainstay-writes")

func TestMain(m *testing.M) {
	if output, err := exec.Command("go", "build", "-o", binary, "./testdata/gateway").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
	m.Run()
}

// cluster is two gateways with one store, one service, and perhaps Redis.
type cluster struct {
	t        *testing.T
	a, b     *gateway
	shop     *shop
	store    string
	postgres *storetest.Server
	redis    *storetest.Server
	client   *http.Client
}

type setup struct {
	// timeout is that of each write. A lease is two seconds more.
	timeout time.Duration
	redis   bool
}

// onBothStores runs a test on SQLite and on PostgreSQL at once, as it mostly waits.
func onBothStores(t *testing.T, s setup, test func(*testing.T, *cluster)) {
	if testing.Short() {
		t.Skip("starts several processes")
	}
	t.Parallel()
	var wg sync.WaitGroup
	for _, name := range []string{"sqlite", "postgres"} {
		wg.Go(func() { t.Run(name, func(t *testing.T) { test(t, newCluster(t, name, s)) }) })
	}
	wg.Wait()
}

func newCluster(t *testing.T, kind string, s setup) *cluster {
	c := &cluster{t: t, shop: newShop(t), store: "sqlite:" + filepath.Join(t.TempDir(), "store.db")}
	c.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: 2 * time.Minute}
	t.Cleanup(c.client.CloseIdleConnections)
	if kind == "postgres" {
		c.postgres = storetest.Postgres(t)
		c.store = c.postgres.URL
	}
	c.a, c.b = c.newGateway(binary, "testdata/mainstay.yaml"), c.newGateway(binary, "testdata/mainstay.yaml")
	env := []string{"STORE=" + c.store, "SHOP_URL=" + c.shop.URL, "TIMEOUT=" + cmp.Or(s.timeout, time.Minute).String()}
	if s.redis {
		c.redis = storetest.Redis(t)
		env = append(env, "REDIS="+c.redis.URL)
	}
	// Each gateway gives out the other's address, so every callback crosses between them.
	for g, other := range map[*gateway]*gateway{c.a: c.b, c.b: c.a} {
		g.env = slices.Concat(g.env, env, []string{"PUBLIC_URL=http://" + other.address})
		g.spawn() // both at once, so that they race to migrate
	}
	for _, g := range []*gateway{c.a, c.b} {
		g.awaitReady()
		ref := "warm-up " + g.address
		eventually(t, "the first write", func() bool { return g.write("buy", ref).code != "UNAVAILABLE" })
	}
	return c
}

// freeAddress picks from below the ports that the kernel gives to outgoing
// connections, so that the port is still free when a killed gateway comes back.
func freeAddress(t *testing.T) string {
	for range 100 {
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 12000+rand.N(18000))); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no port is free")
	return ""
}

// holdStore stops all writes to the table of operations, as a hung database would, until release is called.
func (c *cluster) holdStore() (release func()) {
	db := storetest.Connect(c.t, c.store)
	tx, err := db.Begin()
	if err == nil && c.postgres != nil {
		_, err = tx.Exec("LOCK TABLE mainstay_operations IN EXCLUSIVE MODE")
	}
	if err != nil {
		c.t.Fatal(err)
	}
	return func() {
		_ = tx.Rollback()
		_ = db.Close()
	}
}

// loseStore crashes PostgreSQL. SQLite has no server to lose, so its file is held instead.
func (c *cluster) loseStore() (bringBack func()) {
	if c.postgres == nil {
		return c.holdStore()
	}
	return c.lose(c.postgres)
}

func (c *cluster) lose(server *storetest.Server) (bringBack func()) {
	server.Stop()
	return func() {
		if err := server.Start(); err != nil {
			c.t.Fatal(err)
		}
	}
}

// operations runs `mainstay operations`.
func (c *cluster) operations(args ...string) (string, error) {
	cmd := exec.Command(binary, append(append([]string{"operations"}, args...), "--config", "testdata/mainstay.yaml")...)
	cmd.Env = []string{"STORE=" + c.store}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

type gateway struct {
	*cluster
	program, settings               string
	address, stacksAddress, logFile string
	env                             []string
	cmd                             *exec.Cmd
}

// newGateway returns a gateway that has not been started, and is killed when the test ends.
func (c *cluster) newGateway(program, settings string) *gateway {
	g := &gateway{
		cluster: c, program: program, settings: settings,
		address: freeAddress(c.t), stacksAddress: freeAddress(c.t), logFile: filepath.Join(c.t.TempDir(), "log"),
	}
	g.env = []string{"LISTEN=" + g.address, "STACKS=" + g.stacksAddress}
	c.t.Cleanup(func() {
		if g.cmd != nil && g.cmd.Process != nil {
			g.kill()
		}
		if text := g.log(); c.t.Failed() {
			c.t.Logf("the log of %s ends:\n%s", g.address, text[max(0, len(text)-3000):])
		}
	})
	return g
}

func (g *gateway) spawn() {
	output, err := os.OpenFile(g.logFile, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err == nil {
		defer output.Close()
		g.cmd = storetest.Command(g.program, "serve", "--config", g.settings)
		g.cmd.Env, g.cmd.Stderr = g.env, output
		err = g.cmd.Start()
	}
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *gateway) awaitReady() {
	eventually(g.t, "a gateway to start", func() bool { return g.query("{ __typename }").code == "" })
}

// awaitStack waits until one of the gateway's goroutines is inside all of the given functions.
func (g *gateway) awaitStack(functions ...string) {
	g.t.Helper()
	eventually(g.t, fmt.Sprint("a goroutine in ", functions), func() bool {
		_, stacks := g.post("http://"+g.stacksAddress+"/?debug=1", "")
		return slices.ContainsFunc(strings.Split(string(stacks), "\n\n"), func(stack string) bool {
			return !slices.ContainsFunc(functions, func(function string) bool { return !strings.Contains(stack, function) })
		})
	})
}

// pause returns once the process has stopped.
func (g *gateway) pause() {
	g.signal(syscall.SIGSTOP)
	var status syscall.WaitStatus
	if _, err := syscall.Wait4(g.cmd.Process.Pid, &status, syscall.WUNTRACED, nil); err != nil || !status.Stopped() {
		g.t.Fatalf("the gateway did not stop: %v, %v", status, err)
	}
}

func (g *gateway) log() string {
	text, _ := os.ReadFile(g.logFile)
	return string(text)
}

func (g *gateway) signal(s syscall.Signal) { _ = g.cmd.Process.Signal(s) }

func (g *gateway) kill() {
	g.signal(syscall.SIGKILL)
	_ = g.cmd.Wait()
}

func (g *gateway) start() {
	g.spawn()
	g.awaitReady()
}

// answer is the first field of a response.
type answer struct {
	// code is that of its error, or noAnswer, or "".
	code string
	// serial is the order's, or 0. id and status are those of an @async write.
	serial     int
	id, status string
	value      value.Value
}

const noAnswer = "NO_ANSWER"

func (a answer) String() string { return cmp.Or(a.code, a.value.String()) }

// query posts an operation as one caller. headers alternates names and values.
func (g *gateway) query(query string, headers ...string) answer {
	status, body := g.post("http://"+g.address+"/graphql", fmt.Sprintf(`{"query": %q}`, query),
		append([]string{"Content-Type", "application/json", "Authorization", "first caller"}, headers...)...)
	if status == 0 {
		return answer{code: noAnswer}
	}
	var a answer
	response := value.FromJSON(body)
	for _, err := range response.Get("errors").Items() {
		a.code = err.Get("extensions").Get("code").Text()
	}
	for _, v := range response.Get("data").Members() {
		order := v
		if a.value = v; v.Get("status").Exists() {
			a.id, a.status, order = v.Get("id").Text(), v.Get("status").Text(), v.Get("result")
		}
		a.serial, _ = strconv.Atoi(order.Get("serial").Text())
	}
	return a
}

// post returns a status of 0 when no whole answer came.
func (c *cluster) post(url, body string, headers ...string) (status int, _ []byte) {
	// A plain reader keeps net/http from resending a keyed request behind the test's back.
	req, _ := http.NewRequestWithContext(c.t.Context(), http.MethodPost, url, io.MultiReader(bytes.NewBufferString(body)))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	res, err := c.client.Do(req)
	if err != nil {
		return 0, nil
	}
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	if err != nil {
		return 0, nil
	}
	return res.StatusCode, text
}

func keyOf(ref string) string { return "the idempotency key of " + ref }

func isAsync(field string) bool {
	return slices.Contains([]string{"ship", "settle", "start", "await", "charge"}, field)
}

// write sends the mutation for one order, under the key that belongs to that order.
func (g *gateway) write(field, ref string, headers ...string) answer {
	selection := "serial"
	if isAsync(field) {
		selection = "id status result { serial }"
	}
	return g.query(fmt.Sprintf(`mutation { %s(ref: %q) { %s } }`, field, ref, selection),
		append([]string{"Idempotency-Key", keyOf(ref)}, headers...)...)
}

// outcome repeats a write until its answer is one that no retry will change.
func (g *gateway) outcome(field, ref string) (a answer) {
	g.t.Helper()
	eventually(g.t, "the outcome of "+ref, func() bool {
		a = g.write(field, ref)
		return a.serial > 0 || !deduplicates(field) && (a.code == "OUTCOME_UNKNOWN" || a.status == "UNKNOWN")
	})
	return a
}

func deduplicates(field string) bool { return field == "transfer" || field == "settle" }

// later runs a request in the background.
func later(ask func() answer) <-chan answer {
	answered := make(chan answer, 1)
	go func() { answered <- ask() }()
	return answered
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(min(time.Since(start)/4+5*time.Millisecond, time.Second)) {
		if time.Since(start) > 3*time.Minute {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
