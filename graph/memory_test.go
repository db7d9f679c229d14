package graph_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/resolvers"
)

const shelves = `
	type Query { shelf: [Book!]! CALL, pick: Book CALL, slow: Book CALL, patient: Book CALL @timeout(after: "5s") }
	type Book { id: Int!, author: Name CALL, editor: Name BATCH, gone: Name CALL, late: Name CALL }
	type Name { id: Int!, name: String! }`

var shelfServices = services{
	"shelf":    {after: 7 * time.Millisecond, body: `[{"id":1},{"id":2},{"id":2}]`},
	"pick":     {after: 3 * time.Millisecond, body: `{"id":1}`},
	"slow":     {after: time.Minute},
	"patient":  {after: time.Minute},
	"author/1": {after: 20 * time.Millisecond, body: `{"id":1,"name":"one"}`},
	"author/2": {after: 40 * time.Millisecond, body: `{"id":2,"name":"two"}`},
	"editor":   {after: 11 * time.Millisecond, body: `[{"id":2,"name":"second"}]`},
	"gone":     {code: resolvers.Unavailable},
	"late":     {after: time.Minute},
}

// answer returns an operation's payloads, with the time that they took.
func (w *world) answer(ctx context.Context, t *testing.T, query string) string {
	op, errs := w.Prepare(graph.Request{Query: query})
	if errs != nil {
		t.Error(errs)
		return ""
	}
	start, text := time.Now(), ""
	for payload := range op.Run(ctx, &resolvers.Caller{}) {
		text += string(payload.JSON)
	}
	return fmt.Sprint(time.Since(start), " ", text)
}

// With sources that return by their timeout, executions pass their memory on to later ones.
// That may not change an answer, or when it comes.
func TestSourcesThatKeepTheirTimeoutGiveTheSameAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plain, timely := newWorld(t, shelves, shelfServices), newWorld(t, shelves, shelfServices)
		timely.keepsTimeouts = true
		var clients sync.WaitGroup
		for seed := range uint64(8) {
			r := rand.New(rand.NewPCG(seed, 1))
			some := func(fields ...string) string {
				r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
				return "{" + strings.Join(fields[:1+r.IntN(3)], " ") + "}"
			}
			book := func() string { return some("id", "author{name}", "editor{id name}", "gone{id}", "late{id}") }
			clients.Go(func() {
				for range 60 {
					query := some("shelf"+book(), "pick"+book(), "slow{id}", "patient{id}", "__typename")
					if got, want := timely.answer(t.Context(), t, query), plain.answer(t.Context(), t, query); got != want {
						t.Errorf("%s\n got %s\nwant %s", query, got, want)
					}
				}
			})
		}
		clients.Wait()
		time.Sleep(time.Hour)
	})
}

func TestAnOperationEndsWithItsClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, shelves, shelfServices)
		w.keepsTimeouts = true

		hurried, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		leaving, leave := context.WithCancel(t.Context())
		got := []string{w.answer(hurried, t, "{slow{id}}")}
		time.AfterFunc(100*time.Millisecond, leave)
		got = append(got, w.answer(leaving, t, "{slow{id}}"))
		time.Sleep(time.Hour)

		if want := []string{"100ms ", "100ms "}; !slices.Equal(got, want) || w.abandoned.Load() != 2 {
			t.Errorf("got %q with %d calls abandoned, want %q with 2", got, w.abandoned.Load(), want)
		}
	})
}
