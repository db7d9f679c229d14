package graph_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// The tests' guard has no cache, so each call that it sees is an execution's own.
func TestOnlyIdenticalRequestsShareAnExecution(t *testing.T) {
	header := func(name string) *resolvers.Caller { return &resolvers.Caller{Header: http.Header{name: {"x"}}} }

	for name, c := range map[string]struct {
		selection, variables string
		second               *resolvers.Caller
		after                time.Duration
		executions           int
	}{
		"identical":                      {"", "", &resolvers.Caller{}, 50 * ms, 1},
		"a header that no service sees":  {"", "", header("Agent"), 50 * ms, 1},
		"after the first reply":          {"", "", &resolvers.Caller{}, 150 * ms, 2},
		"other variables":                {"", `{"n":1}`, &resolvers.Caller{}, 50 * ms, 2},
		"other credentials":              {"", "", header("Authorization"), 50 * ms, 2},
		"other claims":                   {"", "", &resolvers.Caller{Claims: value.NewObject()}, 50 * ms, 2},
		"a drill":                        {"", "", &resolvers.Caller{Drills: []resolvers.Drill{{Target: "s"}}}, 50 * ms, 2},
		"a call without @cache":          {"own", "", &resolvers.Caller{}, 50 * ms, 2},
		"an expression that has headers": {"agent", "", header("Agent"), 50 * ms, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `
				type Query { post(n: Int): Post! CALL @cache }
				type Post { id: ID, ads: Int CALL @cache, own: Int CALL, agent: String @value(jq: "$headers.agent") }`,
				services{"post": {after: 100 * ms, body: `{"id":1}`}, "ads": {after: 100 * ms, code: resolvers.Unavailable}, "own": {body: "1"}},
				func(o *graph.Options) { o.Forwarded = []string{"Authorization"} })
			ask := func(ctx context.Context, variables string, caller *resolvers.Caller) (body string) {
				op, _ := w.Prepare(graph.Request{Query: "query($n:Int){post(n:$n){id ads " + c.selection + "}}", Variables: value.FromJSON([]byte(variables))})
				for payload := range op.Run(ctx, caller) {
					body = string(payload.JSON)
				}
				return body
			}
			synctest.Test(t, func(t *testing.T) {
				ask(t.Context(), "", &resolvers.Caller{}) // a query's plan is kept from its second coming
				w.start, w.calls = time.Now(), nil
				var first sync.WaitGroup
				first.Go(func() { ask(t.Context(), "", &resolvers.Caller{RequestID: "first"}) })
				time.Sleep(c.after)
				c.second.RequestID = "second"
				if body := ask(t.Context(), c.variables, c.second); !strings.Contains(body, `{"id":"1","ads":null`) || !strings.Contains(body, `"requestId":"second"`) {
					t.Errorf("the second request got %s", body)
				}
				first.Wait()
				time.Sleep(time.Minute)
			})
			if posts := slices.DeleteFunc(w.calls, func(call string) bool { return !strings.HasPrefix(call, "post") }); len(posts) != c.executions {
				t.Errorf("got the calls %v, want %d", posts, c.executions)
			}
		})
	}
}

func TestALeaderThatLeavesEndsAtOnceAndFailsNoFollower(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, `type Query { post: Post! CALL @cache } type Post { id: ID }`, services{"post": {after: 100 * ms, body: `{"id":1}`}})
		w.answer(t.Context(), t, "{post{id}}")
		w.start = time.Now()
		leaving, leave := context.WithTimeout(t.Context(), 30*ms)
		defer leave()
		answers := make([]string, 3)
		var clients sync.WaitGroup
		for i, ctx := range []context.Context{leaving, t.Context(), t.Context()} {
			clients.Go(func() { answers[i] = w.answer(ctx, t, "{post{id}}") })
			synctest.Wait()
		}
		clients.Wait()
		const whole = `130ms {"data":{"post":{"id":"1"}}}`
		if want := []string{"30ms ", whole, whole}; !slices.Equal(answers, want) || len(w.calls) != 2 {
			t.Errorf("got %q from the calls %v, want %q from two", answers, w.calls, want)
		}
	})
}
