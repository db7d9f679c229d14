package store_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/store/storetest"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/schema"
)

// promised is how soon after a failover the docs say that the store works again.
const promised = 5 * time.Second

// recovers repeats try until it succeeds, which must be within the promised time.
func recovers(t *testing.T, what string, try func() error) {
	t.Helper()
	start := time.Now()
	for err := try(); err != nil; err = try() {
		if time.Sleep(50 * time.Millisecond); time.Since(start) > promised {
			t.Fatalf("%s still fails after %v: %v", what, time.Since(start), err)
		}
	}
	if took := time.Since(start); took > promised {
		t.Errorf("%s took %v to recover", what, took)
	} else {
		t.Logf("%s recovered in %v", what, took.Round(time.Millisecond))
	}
}

// endpoint is one address for whichever server is the primary, as a DNS name or a virtual IP
// is: new connections go to its target, and open ones stay where they are.
type endpoint struct {
	net.Listener
	target atomic.Pointer[string]
	// silent makes it drop all bytes, as a host does that has lost its network.
	silent atomic.Bool
}

func newEndpoint(t *testing.T, target string) *endpoint {
	e := &endpoint{Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	e.target.Store(&target)
	t.Cleanup(func() { _ = e.Close() })
	go func() {
		for client, err := e.Accept(); err == nil; client, err = e.Accept() {
			server, err := net.Dial("tcp", *e.target.Load())
			if err != nil {
				_ = client.Close()
				continue
			}
			context.AfterFunc(t.Context(), func() {
				if e.silent.Load() { // or the test's end would wait for timeouts
					_ = client.Close()
				}
			})
			go e.copy(client, server)
			go e.copy(server, client)
		}
	}()
	return e
}

func (e *endpoint) copy(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	buffer := make([]byte, 4096)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if !e.silent.Load() {
			_, _ = to.Write(buffer[:n]) // a failure ends the other direction
		}
	}
}

// concurrently fills a pool with connections.
func concurrently(n int, run func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { run(i) })
	}
	wg.Wait()
}

func TestPostgresFailover(t *testing.T) {
	demote := func(t *testing.T, primary *storetest.Server, _ *endpoint) {
		db := storetest.Connect(t, primary.URL)
		must(db.Exec(`ALTER SYSTEM SET default_transaction_read_only = on`))
		must(db.Exec(`SELECT pg_reload_conf()`))
		for setting := ""; setting != "on"; {
			check(t, db.QueryRow(`SHOW transaction_read_only`).Scan(&setting))
		}
	}
	for name, c := range map[string]struct {
		listsBoth bool
		lose      func(*testing.T, *storetest.Server, *endpoint)
	}{
		"one address, demoted": {false, demote},
		"two hosts, demoted":   {true, demote},
		"two hosts, crashed":   {true, func(_ *testing.T, primary *storetest.Server, _ *endpoint) { primary.Stop() }},
		"two hosts, cut off":   {true, func(_ *testing.T, _ *storetest.Server, front *endpoint) { front.silent.Store(true) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, primary := t.Context(), storetest.Postgres(t)
			front := newEndpoint(t, primary.Addr)
			before := must(open(t, primary.URL).Claim(ctx, running("before")))
			replica, hosts := storetest.PostgresReplica(t, primary), front.Addr().String()
			if c.listsBoth {
				hosts += "," + replica.Addr
			}
			url := strings.Replace(primary.URL, primary.Addr, hosts, 1)
			writer, reader, worker, worked := open(t, url), open(t, url), open(t, url), make(chan string, 1)
			for _, s := range []*store.Store{writer, reader, worker} {
				concurrently(50, func(int) { must(s.Get(ctx, before.ID)) })
			}
			var working sync.WaitGroup
			t.Cleanup(working.Wait)
			working.Go(func() {
				_ = worker.Work(ctx, map[string]int{"shop": 1}, func(id string) time.Duration { worked <- id; return 0 })
			})
			enqueue := func(key string) error {
				op := running(key)
				op.Status = schema.Queued
				_, err := writer.Enqueue(ctx, op, time.Minute)
				return err
			}
			check(t, enqueue("first"))
			<-worked

			c.lose(t, primary, front)
			if front.silent.Load() { // nobody can tell silence from slowness until a timeout has passed
				concurrently(2, func(i int) {
					if _, err := []*store.Store{writer, reader}[i].Claim(ctx, running("")); err == nil {
						t.Error("a write succeeded without a server")
					}
				})
			}
			must(storetest.Connect(t, replica.URL).Exec(`SELECT pg_promote()`))
			if !c.listsBoth {
				front.target.Store(&replica.Addr)
			}

			var after *store.Operation
			recovers(t, "a write", func() (err error) { after, err = writer.Claim(ctx, running("after")); return err })
			recovers(t, "a store that only reads", func() error { _, err := reader.Get(ctx, after.ID); return err })
			check(t, enqueue("second"))
			recovers(t, "the queue", func() error {
				if len(worked) == 0 {
					return errors.New("no job has been worked")
				}
				return nil
			})
			if must(writer.Claim(ctx, running("before"))).ID != before.ID {
				t.Error("a key from before the failover was forgotten")
			}
		})
	}
}

func redisLeases(t *testing.T, url string) store.Leases {
	client := must(redis.New(url))
	t.Cleanup(func() { check(t, client.Close()) })
	return store.RedisLeases(client)
}

// takeLocks takes enough locks to reach every node of a cluster, one after another.
func takeLocks(ctx context.Context, leases store.Leases) error {
	for i := range 30 {
		if taken, err := leases.Lock(ctx, fmt.Append(nil, i), "me", time.Minute); !taken {
			return fmt.Errorf("lock %d was not taken: %w", i, err)
		}
	}
	return nil
}

func TestRedisFailover(t *testing.T) {
	// Each start returns a URL, and what makes the replica the primary.
	for name, start := range map[string]func(*testing.T) (string, func()){
		"one address": func(t *testing.T) (string, func()) {
			pair := storetest.RedisPair(t)
			front := newEndpoint(t, pair.Primary.Addr)
			return "redis://" + front.Addr().String(), func() {
				host, port, _ := net.SplitHostPort(pair.Replica.Addr)
				pair.Replica.AwaitRedis(t, "OK", "REPLICAOF", "NO", "ONE")
				pair.Primary.AwaitRedis(t, "OK", "REPLICAOF", host, port)
				front.target.Store(&pair.Replica.Addr)
			}
		},
		"Sentinel": func(t *testing.T) (string, func()) {
			group := storetest.RedisSentinel(t)
			return group.URL, func() {
				group.Primary.Stop()
				group.Replica.AwaitRedis(t, "role:master", "INFO", "replication")
			}
		},
		"Cluster": func(t *testing.T) (string, func()) {
			group := storetest.RedisCluster(t)
			check(t, takeLocks(t.Context(), redisLeases(t, group.Primary.URL))) // one node's plain URL will do too
			return group.URL, func() {
				group.Primary.Stop()
				group.Replica.AwaitRedis(t, "OK", "CLUSTER", "FAILOVER", "TAKEOVER")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, failOver := start(t)
			leases := redisLeases(t, url)
			testLeases(t, leases, redisLeases(t, url))
			concurrently(60, func(int) {
				if err := takeLocks(t.Context(), leases); err != nil {
					t.Error(err)
				}
			})
			failOver()
			tries := 0
			recovers(t, "a lock", func() error { tries++; return takeLocks(t.Context(), leases) })
			if name == "one address" && tries > 1 {
				t.Errorf("it took %d tries to leave the former primary", tries)
			}
		})
	}
}

func TestRedisPasswordsAndOptions(t *testing.T) {
	server := storetest.Redis(t, "requirepass hunter2")
	for _, user := range []string{":hunter2", "default:hunter2", "hunter2"} {
		check(t, takeLocks(t.Context(), redisLeases(t, "redis://"+user+"@"+server.Addr+"/2")))
	}
	if _, err := redis.New("redis://:hunter2@" + server.Addr + "?pool=1"); err == nil ||
		!strings.Contains(err.Error(), "option: pool") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
