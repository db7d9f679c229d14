package store_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/store/storetest"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/schema"
)

// TestConformance runs one suite on both databases. Each case gets the URL of an empty store.
func TestConformance(t *testing.T) {
	suite := func(t *testing.T, empty func(*testing.T) string) {
		for name, test := range map[string]func(*testing.T, string){
			"every column survives":         testRoundTrip,
			"one claim of a key wins":       testClaims,
			"spellings share a key":         testNormalKeys,
			"no change is lost":             testChanges,
			"a waiter hears another":        testAwait,
			"listing":                       testList,
			"queue":                         testQueue,
			"sweep":                         testSweep,
			"held webhooks":                 testWebhooks,
			"switches":                      testSwitches,
			"leases":                        func(t *testing.T, url string) { testLeases(t, open(t, url), open(t, url)) },
			"many start at once":            testConcurrentMigration,
			"a newer store is left alone":   testNewer,
			"an interrupted migration ends": testInterruptedMigration,
		} {
			t.Run(name, func(t *testing.T) { test(t, empty(t)) })
		}
	}
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		suite(t, func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "store.db") })
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		server := storetest.Postgres(t)
		suite(t, func(t *testing.T) string { return server.NewDatabase(t) })
	})
}

func open(t *testing.T, url string) *store.Store {
	s := store.New(url, nil)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must panics on an error, so that it can wrap a call and serve in any goroutine.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func running(key string) *store.Operation {
	now := time.Now().Truncate(time.Millisecond)
	op := &store.Operation{
		ID: store.NewID(), Field: "buy", Service: "shop", CallerHash: []byte{0}, ArgsHash: []byte{1},
		Status: schema.Running, Created: now, Updated: now, Due: now.Add(time.Hour),
	}
	if key != "" {
		op.KeyHash = []byte(key)
	}
	return op
}

func ids(ops []*store.Operation) (ids []string) {
	for _, op := range ops {
		ids = append(ids, op.ID)
	}
	return ids
}

func testRoundTrip(t *testing.T, url string) {
	s, op := open(t, url), running("key")
	op.RequestID, op.Async, op.Retention, op.Attempts, op.Sender, op.Accepted = "r", true, 30*24*time.Hour, 2, "me", true
	op.Input, op.Result, op.Failure, op.Progress = []byte(`"\u0000"`), []byte("\xff\x00"), []byte("f"), []byte("p")
	op.CallbackHashes, op.ReferenceHash, op.PollURL, op.PollBy = []byte("c"), []byte("ref"), []byte("/u"), op.Due
	op.NormalKeyHash, op.CallbackURL = []byte("normal"), []byte("url")
	must(s.Claim(t.Context(), op))
	for _, got := range []*store.Operation{
		must(s.Get(t.Context(), op.ID)), must(s.ByKey(t.Context(), op.KeyHash)), must(s.ByKey(t.Context(), nil, op.NormalKeyHash)),
		must(s.ByReference(t.Context(), op.ReferenceHash)),
	} {
		if diff := cmp.Diff(op, got); diff != "" {
			t.Error(diff)
		}
	}
	for _, id := range []string{store.NewID(), "", "a\x00b", strings.Repeat("\xff", len(op.ID))} {
		if _, err := s.Get(t.Context(), id); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Get(%q): %v", id, err)
		}
	}
}

// Two stores claim the same keys in opposite orders, which is also how two transactions would deadlock.
func testClaims(t *testing.T, url string) {
	const keys = 200
	var holders [2][keys]string
	var wg sync.WaitGroup
	for side := range holders {
		s := open(t, url)
		must(s.Claim(t.Context(), running("")))
		for i := range keys {
			key := []int{i, keys - 1 - i}[side]
			wg.Go(func() { holders[side][key] = must(s.Claim(t.Context(), running(fmt.Sprint(key)))).ID })
		}
	}
	wg.Wait()
	if holders[0] != holders[1] {
		t.Error("the two stores disagree on who holds a key")
	}

	s := open(t, url)
	must(s.Change(t.Context(), must(s.Get(t.Context(), holders[0][0])), func(op *store.Operation) bool {
		op.KeyHash = nil
		return true
	}))
	if again := running("0"); must(s.Claim(t.Context(), again)) != again {
		t.Error("a freed key could not be claimed")
	}
}

func testNormalKeys(t *testing.T, url string) {
	s, ctx := open(t, url), t.Context()
	claim := func(spelling string) *store.Operation {
		op := running(spelling)
		op.NormalKeyHash = []byte("7")
		return must(s.Claim(ctx, op))
	}
	holder := claim("7.0")
	if claim("7e0").ID != holder.ID {
		t.Error("two spellings of a key were both claimed")
	}
	old := must(s.Claim(ctx, running("8.0")))
	if got := must(s.ByWrittenKey(ctx, []byte("7.0"), []byte("8.0"))); got.ID != old.ID {
		t.Error("ByWrittenKey found an operation that has a normal key")
	}
	must(s.Change(ctx, holder, func(op *store.Operation) bool { op.KeyHash = nil; return true }))
	if claim("7e0").ID == holder.ID {
		t.Error("a freed key is still held under its normal form")
	}
}

func testChanges(t *testing.T, url string) {
	stores := []*store.Store{open(t, url), open(t, url)}
	op := must(stores[0].Claim(t.Context(), running("key")))
	var wg sync.WaitGroup
	for i := range 20 {
		wg.Go(func() {
			must(stores[i%2].Change(t.Context(), op, func(op *store.Operation) bool { op.Attempts++; return true }))
		})
	}
	wg.Wait()
	if got := must(stores[1].Get(t.Context(), op.ID)); got.Attempts != 20 || got.Version != 20 || op.Attempts != 0 {
		t.Errorf("20 changes left %d attempts at version %d, and the original with %d", got.Attempts, got.Version, op.Attempts)
	}
}

func testAwait(t *testing.T, url string) {
	here, there := open(t, url), open(t, url)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	for _, announced := range []bool{true, false} {
		op := running("")
		op.Async = announced
		must(here.Claim(ctx, op))
		for _, changer := range []*store.Store{there, here, there} {
			later := make(chan *store.Operation)
			go func() { later <- here.Await(ctx, op) }()
			time.Sleep(20 * time.Millisecond) // either order must work; this makes the harder one likely
			must(changer.Change(ctx, op, func(*store.Operation) bool { return true }))
			before := op
			if op = <-later; op.Version != before.Version+1 {
				t.Fatalf("waited for the version after %d, and got %d", before.Version, op.Version)
			}
			if missed := here.Await(ctx, before); missed.Version != op.Version {
				t.Fatal("a change from before the wait was missed")
			}
		}
	}
}

func testList(t *testing.T, url string) {
	s, ctx := open(t, url), t.Context()
	var all []*store.Operation
	for i, status := range []schema.Status{schema.Done, schema.Unknown, schema.Running, schema.Queued, schema.Running} {
		op := running(fmt.Sprint(i))
		if op.Status = status; i < 4 {
			op.Due = op.Created.Add(-time.Second)
		} else {
			op.Field, op.PollBy = "pay", op.Created.Add(-time.Second)
		}
		all = append(all, must(s.Claim(ctx, op)))
		time.Sleep(2 * time.Millisecond) // ids sort by the millisecond
	}
	overdue := ids(must(s.Overdue(ctx, 9)))
	slices.Sort(overdue)
	for name, c := range map[string]struct {
		got  []string
		want []int
	}{
		"newest":   {ids(must(s.List(ctx, store.Filter{Limit: 2}))), []int{4, 3}},
		"page":     {ids(must(s.List(ctx, store.Filter{Limit: 9, Before: all[2].ID}))), []int{1, 0}},
		"both":     {ids(must(s.List(ctx, store.Filter{Limit: 9, Status: schema.Running, Field: "buy"}))), []int{2}},
		"key":      {ids(must(s.List(ctx, store.Filter{Limit: 9, KeyHashes: [][]byte{[]byte("1")}}))), []int{1}},
		"unpolled": {ids(must(s.Unpolled(ctx, "pay", 9))), []int{4}},
		"overdue":  {overdue, []int{2, 3}},
	} {
		if !slices.EqualFunc(c.got, c.want, func(id string, i int) bool { return id == all[i].ID }) {
			t.Errorf("%s: got %v, want %v of %v", name, c.got, c.want, ids(all))
		}
	}
	if a, b, c := must(s.Count(ctx, schema.Running)), must(s.Backlog(ctx, "shop")), must(s.Backlog(ctx, "other")); a != 2 || b != 1 || c != 0 {
		t.Errorf("counted %d running, and backlogs of %d and %d", a, b, c)
	}
}

func testQueue(t *testing.T, url string) {
	s := open(t, url)
	const service = "Any name, at all"
	enqueue := func() *store.Operation {
		op := running("key")
		op.Status, op.Service = schema.Queued, service
		return must(s.Enqueue(t.Context(), op, time.Minute))
	}
	op := enqueue()
	if enqueue().ID != op.ID {
		t.Error("a duplicate was queued")
	}
	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	defer stop()
	var looks atomic.Int32
	check(t, open(t, url).Work(ctx, map[string]int{service: 2}, func(id string) time.Duration {
		if id != op.ID {
			t.Errorf("got a job for %s", id)
		}
		if looks.Add(1) == 1 {
			return time.Millisecond
		}
		stop()
		return 0
	}))
	if looks.Load() != 2 {
		t.Errorf("the worker looked %d times, want twice", looks.Load())
	}
}

func testSweep(t *testing.T, url string) {
	s, ctx := open(t, url), t.Context()
	var wg sync.WaitGroup
	add := func(status schema.Status, due time.Duration) {
		op := running("")
		op.Status, op.Due = status, time.Now().Add(due)
		wg.Go(func() { must(s.Claim(ctx, op)) })
	}
	for range 600 { // more than one chunk
		add(schema.Done, -time.Second)
	}
	add(schema.Done, time.Hour)
	for _, status := range []schema.Status{schema.Failed, schema.Unknown, schema.Running, schema.Queued} {
		add(status, -time.Second)
	}
	wg.Wait()
	for name, life := range map[string]time.Duration{"old": -time.Second, "new": time.Hour} {
		check(t, s.PutToken(ctx, []byte(name), life))
		check(t, s.PutSwitch(ctx, name, time.Now().Add(life)))
		check(t, s.HoldWebhook(ctx, []byte(name), []byte("{}"), life))
		must(s.Lock(ctx, []byte(name), "me", life))
	}
	check(t, s.PutSwitch(ctx, "for good", time.Time{}))
	check(t, s.Sweep(ctx))
	for table, want := range map[string]int{"operations": 4, "tokens": 1, "switches": 2, "webhooks": 1, "locks": 1} {
		if got := selectInt(t, url, "SELECT count(*) FROM mainstay_"+table); got != want {
			t.Errorf("%d %s are left, want %d", got, table, want)
		}
	}
}

func testWebhooks(t *testing.T, url string) {
	s, ctx := open(t, url), t.Context()
	for _, reference := range []string{"mine", "other"} {
		check(t, s.HoldWebhook(ctx, []byte(reference), []byte(reference), time.Hour))
	}
	op := running("")
	op.ReferenceHash = []byte("mine")
	must(s.Claim(ctx, op))
	held := must(s.MatchedWebhooks(ctx, nil, 9))
	if len(held) != 1 || string(held[0].Body) != "mine" || len(must(s.MatchedWebhooks(ctx, []byte("other"), 9))) != 0 {
		t.Fatalf("matched %v", held)
	}
	check(t, s.DropWebhook(ctx, held[0].ID))
	if left := must(s.MatchedWebhooks(ctx, op.ReferenceHash, 9)); len(left) != 0 {
		t.Errorf("%v is left", left)
	}
}

func testSwitches(t *testing.T, url string) {
	s, ctx, later := open(t, url), t.Context(), time.Now().Add(time.Hour).Truncate(time.Millisecond)
	check(t, errors.Join(
		s.PutSwitch(ctx, "a", time.Time{}), s.PutSwitch(ctx, "b", time.Time{}), s.PutSwitch(ctx, "b", later),
		s.PutSwitch(ctx, "expired", time.Now().Add(-time.Second)), s.PutSwitch(ctx, "on", later), s.DeleteSwitch(ctx, "on")))
	if diff := cmp.Diff(map[string]time.Time{"a": {}, "b": later}, must(open(t, url).Switches(ctx))); diff != "" {
		t.Error(diff)
	}
}

func testLeases(t *testing.T, a, b store.Leases) {
	ctx, name := t.Context(), []byte("name")
	expect := func(want bool, what string, leases store.Leases, owner string, lease time.Duration) {
		t.Helper()
		if got := must(leases.Lock(ctx, name, owner, lease)); got != want {
			t.Fatalf("%s: got %v", what, got)
		}
	}
	expect(true, "a free lock", a, "a", time.Hour)
	expect(false, "another's lock", b, "b", time.Hour)
	check(t, b.Unlock(ctx, name, "b"))
	expect(false, "a lock that a stranger released", b, "b", time.Hour)
	expect(true, "one's own lock", a, "a", time.Millisecond)
	check(t, a.PutToken(ctx, []byte("brief"), time.Millisecond))
	check(t, a.PutToken(ctx, []byte("live"), time.Hour))
	time.Sleep(10 * time.Millisecond)
	expect(true, "an expired lock", b, "b", time.Hour)
	check(t, a.Unlock(ctx, name, "a"))
	expect(false, "a lock that its former owner released", a, "a", time.Hour)
	check(t, b.Unlock(ctx, name, "b"))
	expect(true, "a released lock", a, "a", time.Hour)
	for token, want := range map[string]bool{"live": true, "brief": false, "made up": false} {
		if got := must(b.HasToken(ctx, []byte(token))); got != want {
			t.Errorf("HasToken(%s) = %v", token, got)
		}
	}
}

func testConcurrentMigration(t *testing.T, url string) {
	var wg sync.WaitGroup
	for i := range 6 {
		wg.Go(func() {
			if err := open(t, url).PutSwitch(t.Context(), fmt.Sprint(i), time.Time{}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if applied := selectInt(t, url, "SELECT count(*) FROM mainstay_migrations WHERE version_id = 1"); applied != 1 {
		t.Errorf("the first migration ran %d times", applied)
	}
}

// alter creates a store, and then changes it behind the package's back.
func alter(t *testing.T, url, statement string) {
	s := store.New(url, nil)
	check(t, errors.Join(s.PutSwitch(t.Context(), "a", time.Time{}), s.Close()))
	db := storetest.Connect(t, url)
	must(db.Exec(statement))
	check(t, db.Close())
}

func testNewer(t *testing.T, url string) {
	alter(t, url, "INSERT INTO mainstay_migrations (version_id, is_applied) VALUES (99, true)")
	path, _ := strings.CutPrefix(url, "sqlite:")
	before, _ := os.ReadFile(path)
	s := store.New(url, nil)
	for _, err := range []error{s.Check(t.Context()), s.DeleteSwitch(t.Context(), "a"), s.Sweep(t.Context())} {
		if !errors.Is(err, store.ErrNewer) {
			t.Errorf("got %v", err)
		}
	}
	check(t, s.Close())
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) || selectInt(t, url, "SELECT count(*) FROM mainstay_switches") != 1 {
		t.Error("the store was changed")
	}
}

func testInterruptedMigration(t *testing.T, url string) {
	alter(t, url, `DELETE FROM mainstay_migrations WHERE version_id >= 2;
		DROP INDEX mainstay_operations_normal_key;
		DROP INDEX mainstay_operations_settled;
		ALTER TABLE mainstay_operations DROP COLUMN invalidation;
		ALTER TABLE mainstay_operations DROP COLUMN normal_key_hash;
		ALTER TABLE mainstay_operations DROP COLUMN callback_url`)
	must(open(t, url).Claim(t.Context(), running("")))
}

func selectInt(t *testing.T, url, query string) (n int) {
	t.Helper()
	if err := storetest.Connect(t, url).QueryRow(query).Scan(&n); !errors.Is(err, sql.ErrNoRows) {
		check(t, err)
	}
	return n
}

func TestSQLiteFileIsMadeOnlyByAWrite(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	path := filepath.Join(dir, "50% off #1 é?.db")
	s := open(t, "sqlite:"+path)
	check(t, errors.Join(s.Check(ctx), s.Sweep(ctx)))
	if len(must(s.Switches(ctx)))+len(must(s.List(ctx, store.Filter{Limit: 1})))+len(must(os.ReadDir(dir))) != 0 {
		t.Fatal("reading made or found something")
	}
	check(t, open(t, "sqlite:"+path).PutSwitch(ctx, "a", time.Time{}))
	if len(must(s.Switches(ctx))) != 1 {
		t.Error("a store that another process made was not found")
	}
	if info := must(os.Stat(path)); info.Mode().Perm() != 0o600 || info.Size() == 0 {
		t.Errorf("the file has mode %v and %d bytes", info.Mode(), info.Size())
	}
}

func TestAFileThatIsNoStoreIsLeftAlone(t *testing.T) {
	path, text := filepath.Join(t.TempDir(), "notes.txt"), []byte(strings.Repeat("not a database\n", 100))
	check(t, os.WriteFile(path, text, 0o600))
	err := open(t, "sqlite:"+path).PutSwitch(t.Context(), "a", time.Time{})
	if err == nil || !strings.Contains(err.Error(), "not a database") || !bytes.Equal(must(os.ReadFile(path)), text) {
		t.Errorf("got %v", err)
	}
}

func TestBrokenURLsAreNotQuoted(t *testing.T) {
	_, redisErr := redis.New("redis://:hunter2%zz@127.0.0.1")
	for _, err := range []error{redisErr, open(t, "postgres://u:hunter2%zz@127.0.0.1:x/db").Sweep(t.Context())} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
