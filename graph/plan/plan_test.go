package plan_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// wideSupergraph has an interface with many implementations, whose fields are shared and require each other.
func wideSupergraph(url string) string {
	const types = 60
	var sdl strings.Builder
	fmt.Fprintf(&sdl, `
		schema @link(url: "https://specs.apollo.dev/link/v1.0") @link(url: "https://specs.apollo.dev/join/v0.3", for: EXECUTION) { query: Query }
		enum join__Graph { A @join__graph(name: "a", url: %[1]q) B @join__graph(name: "b", url: %[1]q) }
		type Query @join__type(graph: A) @join__type(graph: B) { node: Node, loop: Loop }
		interface Node @join__type(graph: A) @join__type(graph: B) { id: ID!, next: Node }
		type Loop @join__type(graph: A, key: "id") @join__type(graph: B, key: "id") {
			id: ID!
			x: Int @join__field(graph: A, requires: "y") @join__field(graph: B, external: true)
			y: Int @join__field(graph: B, requires: "x") @join__field(graph: A, external: true)
		}`, url)
	for i := range types {
		fmt.Fprintf(&sdl, `
			type T%d implements Node @join__type(graph: A, key: "id") @join__type(graph: B, key: "id")
				@join__implements(graph: A, interface: "Node") @join__implements(graph: B, interface: "Node") {
				id: ID!, next: Node @join__field(graph: A, provides: "id") @join__field(graph: B)
			}`, i)
	}
	return sdl.String()
}

func TestPlanningIsBounded(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": {"r0": {"__typename": "T1", "id": "1", "next": null}}}`)
	}))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{"mainstay.yaml": "supergraph: s.graphql", "s.graphql": wideSupergraph(service.URL)})
	nested := func(depth int) string { return strings.Repeat("next{", depth) + "id" + strings.Repeat("}", depth) }
	var aliases strings.Builder
	for i := range 600 {
		fmt.Fprintf(&aliases, "a%d:node{%s}", i, nested(25))
	}
	for name, c := range map[string]struct{ query, want string }{
		"an ordinary query":      {"{node{id next{id}}}", `{"data":{"node":{"id":"1","next":null}}}`},
		"deep interfaces":        {"{node{" + nested(28) + "}}", `{"data":{"node":{"next":null}}}`},
		"many deep interfaces":   {"{" + aliases.String() + "}", "LIMIT_EXCEEDED"},
		"a loop of requirements": {"{loop{x}}", "LIMIT_EXCEEDED"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := g.Query(c.query).Body
		runtime.ReadMemStats(&after)
		allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
		if !strings.Contains(got, c.want) || allocated > 200 {
			t.Errorf("%s: allocated %d MiB, and got %.300s", name, allocated, got)
		}
	}
}
