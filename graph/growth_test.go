package graph_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

func numbered(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestALargeVariableCannotBeRepeated(t *testing.T) {
	w := newWorld(t, `type Query { count(texts: [String]): Int @value(jq: "$args.texts | length") }`, nil)
	variables := value.Marshal(map[string]string{"big": strings.Repeat("x", 1<<20), "small": "x"})
	for selection, refused := range map[string]bool{
		"count(texts:[$big $big " + strings.Repeat("$small ", 100) + "])": false,
		"count(texts:[$small " + strings.Repeat("$big ", 100) + "])":      true,
		numbered(100, "a%d:count(texts:[$big $small]) "):                  true,
	} {
		_, errs := w.Prepare(graph.Request{Query: "query($big:String $small:String){" + selection + "}", Variables: variables})
		if (errs != nil) != refused || refused && !strings.Contains(errs[0].Message, "arguments expand") {
			t.Errorf("%.50s: got %v", selection, errs)
		}
	}
}

func TestDefaultsCannotMultiplyVariables(t *testing.T) {
	w := newWorld(t, `input Row { text: String = "`+strings.Repeat("x", 1000)+`" }
		type Query { count(rows: [Row]): Int @value(jq: "$args.rows | length") }`, nil)
	for rows, refused := range map[int]bool{100: false, 300_000: true} {
		variables := value.FromJSON([]byte(`{"rows":[{}` + strings.Repeat(",{}", rows) + `]}`))
		_, errs := w.Prepare(graph.Request{Query: "query($rows:[Row]){count(rows:$rows)}", Variables: variables})
		if (errs != nil) != refused || refused && !strings.Contains(errs[0].Message, "with their defaults") {
			t.Errorf("%d rows: got %v", rows, errs)
		}
	}
}

// Each of these asks for a hundred times the limit, or more.
func TestWorkStopsAtTheResponseLimit(t *testing.T) {
	const limit = 1 << 20
	long := strings.Repeat("x", limit/2)
	rows := "[" + numbered(199, `{"id":%d},`) + `{"id":199}]`
	w := newWorld(t, `
		type Query { post: Post CALL, posts: [Post] CALL }
		type Post {
			id: ID, text: String
			named(id: ID): Post @value(jq: "$args")
			likes: Int CALL
			related(ids: [Int]): [Post] @http(service: "s", get: "/?id={$keys}") @batch(key: "$args.ids", match: ".id")
		}`,
		services{"post": {body: `{"text":"` + long + `"}`}, "posts": {body: rows}},
		func(o *graph.Options) { o.Limits.Response, o.Limits.Memory = limit, 4*limit })

	for name, query := range map[string]string{
		"aliases of one leaf":  "{post{" + numbered(200, "a%d:text ") + "}}",
		"large requests":       `{posts{named(id:"` + long + `"){likes}}}`,
		"keys for each parent": "{posts{related(ids:[" + strings.Repeat("1 ", 10_000) + "]){id}}}",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		o := w.query(t, query)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 50*limit || !strings.Contains(o.payloads[0], "LIMIT_EXCEEDED") {
			t.Errorf("%s: allocated %d MiB, and got %.100s", name, allocated>>20, o.payloads[0])
		}
	}
}

// account is a Go value that a write changes for a second, and the resolver of that write.
type account struct {
	resolvers.Request
	changing, readMeanwhile atomic.Bool
}

func (*account) Traits() resolvers.Traits                             { return resolvers.Traits{} }
func (a *account) Prepare(resolvers.Input) (resolvers.Request, error) { return a, nil }
func (a *account) Read(*resolvers.Reply) value.Value                  { return value.Of(a) }
func (*account) Key() string                                          { return "pay" }
func (*account) Kind() value.Kind                                     { return value.Object }
func (*account) AppendJSON(dst []byte) []byte                         { return append(dst, "{}"...) }

func (a *account) Send(context.Context) (*resolvers.Reply, error) {
	a.changing.Store(true)
	defer a.changing.Store(false)
	time.Sleep(time.Second)
	return &resolvers.Reply{}, nil
}

func (a *account) Member(string, string) value.Value {
	if a.changing.Load() {
		a.readMeanwhile.Store(true)
	}
	return value.NewInt(1)
}

func TestAResultIsNotReadWhileTheNextWriteRuns(t *testing.T) {
	shared := &account{}
	w := newWorld(t, `
		type Query { a: Int CALL }
		type Mutation { pay: Account! @http(service: "s", post: "/") }
		type Account { balance: Int! }`, nil,
		func(o *graph.Options) { o.Resolvers[o.Schema.Objects["Mutation"].Fields["pay"]] = shared })
	w.query(t, "mutation{a:pay{balance} b:pay{balance}}").expect(t, `2s {"a":{"balance":1},"b":{"balance":1}}`)
	if shared.readMeanwhile.Load() {
		t.Error("the first result was read during the second write")
	}
}
