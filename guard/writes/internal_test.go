package writes

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/guard/resilience"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// A change to any of these would let a retry from before an upgrade write twice.
func TestStoredHashesNeverChange(t *testing.T) {
	caller := &resolvers.Caller{Header: map[string][]string{"Authorization": {"a"}, "Cookie": {"s=1"}}}
	who := callerInputs{headers: []string{"authorization"}, cookies: []string{"s"}}.identify(caller).whole
	all := [][]byte{
		keyHash(clientKey, "f", "sub", "k"), keyHash(businessKey, "f", "", "k"), keyHash(tokenKey, "f", "", "k"),
		callerHash("id", who), argsHash("id", canonical(value.FromJSON([]byte(`{"b": [1, "é"], "a": null}`)))), callbackHash("s"),
	}
	if got := hex.EncodeToString(hash(fmt.Sprint(all))); got != "000d9fb739dc6e2ae8db5fb4ef3bbf09444fe7853074a8009dc2c0ca2a2d6fd0" {
		t.Errorf("got %s", got)
	}
}

func FuzzCanonical(f *testing.F) {
	for _, seed := range []string{`{"b":[1,{"y":"\u00e9","x":null}],"a":{}}`, `[[],""]`, `{"a":1,"a":2}`, `12345678901234567890`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := value.Parse(text)
		if err != nil {
			return
		}
		again := value.FromJSON([]byte(canonical(v)))
		if canonical(again) != canonical(v) || !reflect.DeepEqual(again.Any(), v.Any()) {
			t.Errorf("%s became %s", text, again)
		}
	})
}

func TestUnusedMutexesAreForgotten(t *testing.T) {
	var locks keyedMutex
	var wg sync.WaitGroup
	for i := range 300 {
		wg.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*time.Microsecond)
			defer cancel()
			if unlock := locks.lock(ctx, fmt.Sprint(i%7)); unlock != nil {
				time.Sleep(50 * time.Microsecond)
				unlock()
			}
		})
	}
	if wg.Wait(); len(locks.byName) != 0 {
		t.Errorf("%d mutexes are left", len(locks.byName))
	}
}

// source is a resolver, and its request, that runs a function.
type source struct {
	localRequest
	run func()
}

func (source) Traits() resolvers.Traits                             { return resolvers.Traits{} }
func (s source) Prepare(resolvers.Input) (resolvers.Request, error) { return s, nil }

func (s source) Send(context.Context) (*resolvers.Reply, error) {
	s.run()
	return replyOf(value.NewInt(1)), nil
}

// callTo returns a guard and a call, for a Go field that runs a function and never looks at its context.
func callTo(t testing.TB, root ast.Operation, run func()) (*Guard, *resolvers.Call) {
	field := &schema.Field{Def: &ast.FieldDefinition{Name: "f", Type: ast.NamedType("Int", nil)}, Root: root, Source: &schema.Go{}}
	cfg, s := config.Default(), source{run: run}
	g := New(Options{}).Guard(cfg, &schema.Schema{}, resilience.New(cfg, nil, slog.New(slog.DiscardHandler)), map[*schema.Field]resolvers.Resolver{field: s})
	return g, &resolvers.Call{Field: field, Resolver: s, Request: s, Core: true, Timeout: time.Second,
		Input: resolvers.Input{Caller: &resolvers.Caller{}, Parents: []value.Value{{}}}}
}

func TestASourceThatHangsOrPanicsIsUnknownOnTime(t *testing.T) {
	for _, run := range []func(){func() { time.Sleep(time.Minute) }, func() { panic("half way") }} {
		synctest.Test(t, func(t *testing.T) {
			g, call := callTo(t, ast.Mutation, run)
			start := time.Now()
			_, err := g.Send(t.Context(), call)
			if took := time.Since(start); resolvers.AsError(err).Code != resolvers.OutcomeUnknown || took > call.Timeout+cancelGrace {
				t.Errorf("got %v after %v", err, took)
			}
			time.Sleep(time.Minute)
		})
	}
}

func TestAWriteIsNotSentPastItsLease(t *testing.T) {
	g, call := callTo(t, ast.Mutation, func() { t.Error("it was sent") })
	got, _ := g.writes["f"].transmit(t.Context(), call, lease{until: time.Now().Add(-time.Millisecond)}, true)
	if got.err == nil || got.err.Delivery != resolvers.Unsent {
		t.Errorf("got %v", got.err)
	}
}

// BenchmarkSend shows that a read costs what it costs in the next guard alone.
func BenchmarkSend(b *testing.B) {
	run := func(name string, g resolvers.Guard, call *resolvers.Call) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = g.Send(context.Background(), call)
			}
		})
	}
	g, read := callTo(b, ast.Query, func() {})
	run("read, next guard alone", g.Guard, read)
	run("read", g, read)
	g, write := callTo(b, ast.Mutation, func() {})
	run("write without a key", g, write)
}
