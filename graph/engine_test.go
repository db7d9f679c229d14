package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

func TestOnePlanServesDifferentVariables(t *testing.T) {
	w := newWorld(t, `type Query { echo(n: Int): Int @value(jq: "$args.n") }`, nil)
	for range 2 {
		for variables, want := range map[string]string{
			`{"n":1,"on":true}`: `0s {"a":1,"b":1}`, `{"n":2,"on":true}`: `0s {"a":2,"b":2}`, `{"n":3,"on":false}`: `0s {"a":3}`,
		} {
			w.run(t, graph.Request{
				Query:     "query($n:Int,$on:Boolean!){a:echo(n:$n) b:echo(n:$n)@include(if:$on)}",
				Variables: value.FromJSON([]byte(variables)),
			}, &resolvers.Caller{}).expect(t, want)
		}
	}
}

func TestThePlanOfANestedInterfaceStaysSmall(t *testing.T) {
	const implementations, depth = 70, 6
	sdl := "type Query { node: Node CALL } interface Node { id: ID, next: Node }"
	for i := range implementations {
		sdl += fmt.Sprintf("type T%d implements Node { id: ID, next: Node }", i)
	}
	var opts graph.Options
	newWorld(t, sdl, nil, func(o *graph.Options) { opts = *o })
	reader := document.Reader{Schema: opts.Schema.AST, Limits: opts.Limits}
	doc, errs := reader.Read("{node" + strings.Repeat("{id next", depth-1) + "{id" + strings.Repeat("}", depth+1))
	if errs != nil {
		t.Fatal(errs)
	}
	planned := plan.NewPlanner(opts.Schema, map[*schema.Field]resolvers.Resolver{}).Plan(doc.Operations[0], value.Value{}, false, plan.Routing{}, nil)
	if planned.Size() != 1 {
		t.Errorf("%d fields were planned before any type was met", planned.Size())
	}
	seen := map[*plan.Shape]bool{}
	var meetAll func(*plan.Shape)
	meetAll = func(shape *plan.Shape) {
		if shape == nil || seen[shape] {
			return
		}
		seen[shape] = true
		for i := range implementations {
			for _, f := range shape.For(fmt.Sprint("T", i)).Fields {
				meetAll(f.Type.Shape)
			}
		}
	}
	meetAll(planned.Root.Fields[0].Type.Shape)
	if most := 2 * implementations * depth; planned.Size() > most {
		t.Errorf("%d fields were planned, want at most %d", planned.Size(), most)
	}
}

// BenchmarkExecute is the executor alone, from Prepare to the payload, with parsing the replies.
func TestQueryIsPlannedAtMostTwice(t *testing.T) {
	w := newWorld(t, `type Query { n: Int CALL }`, nil)
	prepare := func() { _, _ = w.Prepare(graph.Request{Query: "{n}"}) }
	prepare()
	if allocations := testing.AllocsPerRun(5, prepare); allocations > 5 { // it runs once more before it counts
		t.Errorf("a known query takes %v allocations to prepare", allocations)
	}
}

func BenchmarkExecute(b *testing.B) {
	var posts, users []string
	for i := range 100 {
		posts = append(posts, fmt.Sprintf(`{"id":%d,"title":"a title of the usual length","body":%q}`, i/10, strings.Repeat("words ", 30)))
	}
	for i := range 10 {
		users = append(users, fmt.Sprintf(`{"id":%d,"name":"user %d"}`, i, i))
	}
	w := newWorld(b, `
		type Query { posts: [Post!]! CALL, one: User! CALL }
		type Post { id: Int!, title: String!, user: User CALL, author: User BATCH, down: User CALL }
		type User { id: Int!, name: String! }`,
		services{
			"posts": {body: "[" + strings.Join(posts, ",") + "]"}, "author": {body: "[" + strings.Join(users, ",") + "]"},
			"one": {body: users[0]}, "user": {body: users[0]}, "down": {code: resolvers.CircuitOpen},
		})
	w.keepsTimeouts = true
	for name, query := range map[string]string{
		"smallest": "{one{id}}",
		"list":     "{posts{id title}}",
		"nested":   "{posts{id title user{id name}}}",
		"batch":    "{posts{id title author{id name}}}",
		"degraded": "{posts{id title down{id name}}}",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				op, errs := w.Prepare(graph.Request{Query: query})
				if errs != nil {
					b.Fatal(errs)
				}
				for payload := range op.Run(b.Context(), &resolvers.Caller{}) {
					b.SetBytes(int64(len(payload.JSON)))
				}
			}
		})
	}
}
