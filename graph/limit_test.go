package graph_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const catalog = `
	type Query { items: [Item!]! CALL, cart: Cart! CALL, text: String CALL }
	type Cart { id: ID!, total: Int! CALL }
	type Item {
		id: Int!, note: String, tag: String CALL, badge: String CALL, size: Int CALL @fallback(value: 0)
		price: Int! @value(jq: ".id"), slow: Int @value(jq: "last(range(1e7))")
	}`

func itemList(n int, member string) string {
	return "[" + strings.TrimSuffix(numbered(n, `{"id":%d`+member+`},`), ",") + "]"
}

// whole returns the one payload of an operation.
func (w *world) whole(ctx context.Context, t *testing.T, req graph.Request) (response value.Value) {
	t.Helper()
	op, errs := w.Prepare(req)
	if errs != nil {
		t.Fatal(errs)
	}
	for payload := range op.Run(ctx, &resolvers.Caller{}) {
		response = value.FromJSON([]byte(string(payload.JSON)))
	}
	return response
}

func TestEveryLimitCutsNonCoreFirst(t *testing.T) {
	long := `"` + strings.Repeat("x", 10_000) + `"`
	for name, c := range map[string]struct {
		selection, member string
		items             int
		tag               reply
		adjust            func(*graph.Options)
		named             string
	}{
		"calls":          {"tag badge", "", 2500, reply{body: `"a"`}, func(o *graph.Options) { o.Limits.Calls = 2000 }, "limits.calls"},
		"replies":        {"tag", "", 1000, reply{body: long}, func(o *graph.Options) { o.Limits.Memory = 2 << 20 }, "limits.memory"},
		"positions":      {numbered(100, "a%d:tag "), "", 1000, reply{body: `"a"`}, func(o *graph.Options) { o.Limits.Memory = 8 << 20 }, "limits.memory"},
		"response":       {"tag", "", 200, reply{body: long}, func(o *graph.Options) { o.Limits.Response = 1 << 20 }, "limits.response"},
		"plain leaves":   {"a:note b:note", `,"note":` + long, 100, reply{}, func(o *graph.Options) { o.Limits.Response = 1 << 20 }, "limits.response"},
		"jq":             {"slow", "", 100, reply{}, func(o *graph.Options) { o.Limits.Compute = 20 * ms }, "limits.compute"},
		"a dead service": {"tag", "", 20_000, reply{code: resolvers.Unavailable}, func(o *graph.Options) { o.Limits.Response = 1 << 20 }, ""},
		"mistyped data":  {"note", `,"note":1`, 20_000, reply{}, func(o *graph.Options) { o.Limits.Response = 1 << 20 }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, catalog, services{
				"items": {body: itemList(c.items, c.member)}, "tag": c.tag, "badge": c.tag,
				"cart": {after: 50 * ms, body: `{"id":"c"}`}, "total": {body: "7"},
			}, c.adjust, func(o *graph.Options) { o.Deadline = time.Minute })
			got := w.whole(t.Context(), t, graph.Request{Query: "{items{" + c.selection + " price} cart{total}}"})
			data, errs := got.Get("data"), got.Get("errors")
			if list := data.Get("items"); list.Len() != c.items || list.Index(c.items-1).Get("price").IsNull() || data.Get("cart").String() != `{"total":7}` {
				t.Fatalf("core data was lost: %.300s", got)
			}
			if text := errs.String(); errs.Len() == 0 || !strings.Contains(text, c.named) || len(text) > 1<<20 {
				t.Errorf("got %d bytes of errors, want some that name %q: %.300s", len(text), c.named, text)
			}
		})
	}
}

func TestSmallNonCoreValuesStopAtTheMemoryLimit(t *testing.T) {
	const items, limit = 100, 4 << 20
	w := newWorld(t, catalog, services{"items": {body: itemList(items, `,"note":"`+strings.Repeat("x", 1000)+`"`)}},
		func(o *graph.Options) { o.Deadline, o.Limits.Memory = time.Minute, limit })
	got := w.whole(t.Context(), t, graph.Request{Query: "{items{" + numbered(200, "a%d:note ") + " price}}"})
	if data := got.Get("data"); len(data.String()) > limit || data.Get("items").Index(items-1).Get("price").IsNull() {
		t.Errorf("got %d bytes of data: %.300s", len(data.String()), got)
	}
}

func TestLossesThatAreLeftOutAreCounted(t *testing.T) {
	const n = 10_000
	down := reply{code: resolvers.Unavailable}
	w := newWorld(t, catalog, services{"items": {body: itemList(n, "")}, "tag": down, "size": down, "text": down},
		func(o *graph.Options) { o.Deadline, o.Limits.Calls = time.Minute, 3*n })
	got := w.whole(t.Context(), t, graph.Request{Query: "{items{tag size} text}"})
	errs, extensions := got.Get("errors"), got.Get("extensions")
	omittedErrors, _ := extensions.Get("omitted").Get("errors").Float()
	omittedDegraded, _ := extensions.Get("omitted").Get("degraded").Float()
	if omittedErrors == 0 || errs.Len()+int(omittedErrors) != n+1 || extensions.Get("degraded").Len()+int(omittedDegraded) != n {
		t.Errorf("got %d errors and %d degraded, with %s left out", errs.Len(), extensions.Get("degraded").Len(), extensions.Get("omitted"))
	}
	if last := errs.Index(errs.Len() - 1).Get("path").String(); last != `["text"]` {
		t.Errorf("each field's first error is listed, but the last one is at %s", last)
	}
}

func TestOperationsShareTheirRequestsBudget(t *testing.T) {
	w := newWorld(t, catalog, services{"cart": {body: `{"id":"c"}`}, "total": {body: "7"}}, func(o *graph.Options) { o.Limits.Calls = 5 })
	batch, connection := w.NewBudget(), w.NewBudget()
	connection.Renew()
	for b, want := range map[*budget.Budget]string{batch: "++--", connection: "++++"} {
		got := ""
		for range 4 {
			if w.whole(t.Context(), t, graph.Request{Query: "{cart{total}}", Budget: b}).Get("data").IsNull() {
				got += "-"
			} else {
				got += "+"
			}
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// leaver is a context that ends after it has been asked about some number of times.
type leaver struct {
	context.Context
	asked int
}

func (l *leaver) Err() error {
	if l.asked++; l.asked > 50 {
		return context.Canceled
	}
	return nil
}

func TestComputingStopsWhenTheClientLeaves(t *testing.T) {
	w := newWorld(t, `type Query { n: Int! @value(jq: "1") }`, nil)
	ctx := &leaver{Context: t.Context()}
	if got := w.whole(ctx, t, graph.Request{Query: "{" + numbered(4000, "a%d:n ") + "}"}); got.Exists() || ctx.asked > 60 {
		t.Errorf("got %.100s after %d fields", got, ctx.asked)
	}
}

func TestAStreamRepeatsLittleAndEndsWithEveryDegradedEntry(t *testing.T) {
	const n = 1000
	s := services{"items": {body: itemList(n, "")}}
	for i := range n {
		s["size/"+value.NewInt(int64(i)).String()] = reply{after: time.Duration(i) * 500 * time.Microsecond, code: resolvers.Unavailable}
	}
	w := newWorld(t, catalog, s)
	w.pace = n
	o := w.run(t, graph.Request{Query: "{items @stream{size}}", Delivery: graph.IncrementalV02}, &resolvers.Caller{})
	var size int
	var seen value.Value // what a client that merges extensions shallowly has
	for _, line := range o.payloads {
		_, text, _ := strings.Cut(line, " ")
		if degraded := value.FromJSON([]byte(text)).Get("extensions").Get("degraded"); degraded.Exists() {
			if degraded.Len() <= seen.Len() {
				t.Fatalf("%d entries follow %d", degraded.Len(), seen.Len())
			}
			seen = degraded
		}
		size += len(text)
	}
	if len(o.payloads) < n || seen.Len() != n || size > 300*n {
		t.Errorf("got %d entries from %d bytes in %d payloads", seen.Len(), size, len(o.payloads))
	}
}

func TestASlowFieldDelaysEachEventOnce(t *testing.T) {
	const n = 100
	w := newWorld(t, `
		type Query { a: Int CALL }
		type Subscription { ticks: Tick! CALL }
		type Tick { id: Int!, note: String CALL }`,
		services{"ticks": {body: itemList(n, "")}, "note": {after: time.Hour}, "note/7": {body: `"quick"`}})
	w.eventEvery = 100 * ms
	op, _ := w.Prepare(graph.Request{Query: "subscription{ticks{id note}}"})
	synctest.Test(t, func(t *testing.T) {
		start, i := time.Now(), 0
		for payload := range op.Run(t.Context(), &resolvers.Caller{}) {
			id, _ := value.FromJSON([]byte(string(payload.JSON))).Get("data").Get("ticks").Get("id").Float()
			if late := time.Since(start) - time.Duration(i+1)*w.eventEvery; int(id) != i || late > time.Second {
				t.Fatalf("event %d came as number %d, %v late", int(id), i, late)
			}
			i++
		}
		if time.Sleep(2 * time.Hour); i != n {
			t.Errorf("got %d events", i)
		}
	})
}

// Once core has passed a limit, values are no longer given their nodes. The reply comes just as the tree is due to be pruned.
func TestATreeThatALimitLeftUnfinishedIsNotRead(t *testing.T) {
	const shelves = `
		type Query { shelf: Shelf! CALL }
		type Shelf { items: [Item!]! CALL }
		type Item { id: Int!, stock: Int! CALL }`
	for range 50 {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, shelves, services{"shelf": {body: "{}"}, "items": {after: 25 * ms, body: itemList(2000, "")}},
				func(o *graph.Options) { o.Limits.Memory = 1 << 20 })
			got := w.whole(t.Context(), t, graph.Request{Query: "{" + numbered(5, "a%d:shelf{items{stock}} ") + "}"})
			if !got.Get("data").IsNull() || !strings.Contains(got.String(), "limits.memory") {
				t.Fatalf("got %.300s", got)
			}
		})
	}
}
