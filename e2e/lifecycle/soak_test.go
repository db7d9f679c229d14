package lifecycle_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
)

var soakFor = flag.Duration("soak", 4*time.Second, "how long TestSoak runs; with -v it prints its figures")

// visit is one client's use of the gateway. Most leave in the middle, when ctx ends.
type visit func(ctx context.Context, g *running, page string)

var visits = []visit{
	func(_ context.Context, g *running, page string) {
		if body, err := g.query(page); !strings.Contains(body, `"data":{"item":{"id"`) && !strings.Contains(body, "OVERLOADED") {
			g.t.Errorf("a page lost its core data: %s %v", body, err)
		}
	},
	func(ctx context.Context, g *running, page string) { g.listen(ctx, page, "application/json") },
	func(ctx context.Context, g *running, page string) { g.listen(ctx, page, "multipart/mixed") },
	func(ctx context.Context, g *running, _ string) {
		g.listen(ctx, "mutation { write { flaky } }", "application/json")
	},
	func(ctx context.Context, g *running, _ string) { g.listen(ctx, items, "text/event-stream") },
	func(ctx context.Context, g *running, _ string) {
		g.listen(ctx, items, "multipart/mixed;subscriptionSpec=1.0")
	},
	func(ctx context.Context, g *running, page string) {
		conn, _, err := websocket.Dial(ctx, "ws://"+g.address+"/graphql", &websocket.DialOptions{
			HTTPClient: g.client, Subprotocols: []string{"graphql-transport-ws"},
		})
		if err != nil {
			return
		}
		defer func() { _ = conn.CloseNow() }()
		_ = conn.Write(ctx, websocket.MessageText, []byte(`{"type":"connection_init"}`))
		for id, query := range []string{items, page} {
			_ = conn.Write(ctx, websocket.MessageText, fmt.Appendf(nil, `{"type":"subscribe","id":"%d","payload":{"query":%q}}`, id, query))
		}
		<-ctx.Done()
	},
	func(ctx context.Context, g *running, _ string) {
		if conn, err := net.Dial("tcp", g.address); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "POST /graphql HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 99\r\n\r\n{")
			<-ctx.Done()
		}
	},
}

const items = "subscription { items { id flaky } }"

func (g *running) listen(ctx context.Context, query, accept string) {
	if response, err := g.open(ctx, query, "Accept", accept); err == nil {
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
	}
}

// level is what the process holds at rest, the test's own clients and service included.
type level struct {
	heap              uint64
	goroutines, files int
}

func measure() level {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	files, _ := os.ReadDir("/dev/fd")
	return level{memory.HeapAlloc, runtime.NumGoroutine(), len(files)}
}

// TestSoak runs failing services, vanishing clients and reloads in rounds, and
// checks that each round leaves nothing behind.
func TestSoak(t *testing.T) {
	const rounds, clients = 10, 16
	g := newProject(t)
	g.start("").shutDown() // what the process sets up only once is no leak
	_ = g.stopped()
	before := measure()
	g.start("")
	idle := measure()
	defer func() {
		if t.Failed() {
			_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
		}
	}()

	var made atomic.Int64
	var heaps []uint64
	t.Log("round   visits  heap (kB)  goroutines  open files  pooled connections")
	for round := 1; round <= rounds; round++ {
		var load sync.WaitGroup
		until := time.Now().Add(*soakFor / rounds)
		for client := range clients {
			random := rand.New(rand.NewPCG(uint64(round), uint64(client)))
			load.Go(func() {
				for ; time.Now().Before(until); made.Add(1) {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(40_000))*time.Microsecond)
					page := fmt.Sprintf("{ item(id: %d) { id cached ... @defer { flaky } } }", random.IntN(50))
					visits[random.IntN(len(visits))](ctx, g, page)
					cancel()
				}
			})
		}
		g.write("schema.graphqls", schemaAt(round))
		g.hangUp()
		g.awaitVersion(round)
		load.Wait()

		// An idle pooled connection has two ends here, and up to three goroutines.
		var now level
		var pooled int
		await(t, "the round's goroutines and connections to end", func() bool {
			g.client.CloseIdleConnections()
			now, pooled = measure(), int(g.service.connections.Load())
			return g.service.requests.Load() == 0 && now.goroutines <= idle.goroutines+3*pooled+5 && now.files <= idle.files+2*pooled
		})
		heaps = append(heaps, now.heap)
		t.Logf("%5d %8d %10d %11d %11d %19d", round, made.Load(), now.heap>>10, now.goroutines, now.files, pooled)
	}
	if middle, last := heaps[rounds/2-1], heaps[rounds-1]; last > middle+middle/4+2<<20 {
		t.Errorf("the heap grew from %d to %d bytes in the second half", middle, last)
	}

	g.shutDown()
	if err := g.stopped(); err != nil {
		t.Error(err)
	}
	var after level
	await(t, "everything to be released", func() bool {
		after = measure()
		return g.service.connections.Load() == 0 && after.goroutines <= before.goroutines && after.files <= before.files
	})
	t.Logf("before the start: %d goroutines, %d open files; after the stop: %d and %d", before.goroutines, before.files, after.goroutines, after.files)
}
