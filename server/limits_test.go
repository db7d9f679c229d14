package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// repeat joins n copies of format, each given its number.
func repeat(n int, format string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(strings.ReplaceAll(strings.ReplaceAll(format, "#+1", fmt.Sprint(i+1)), "#", fmt.Sprint(i)))
	}
	return text.String()
}

func TestEachLimitNamesItself(t *testing.T) {
	s := startShop(t, "")
	echo := params("{ echo }")
	for limit, c := range map[string]struct{ setting, within, past string }{
		"body":     {"100", echo + strings.Repeat(" ", 100-len(echo)), echo + strings.Repeat(" ", 101-len(echo))},
		"batch":    {"2", "[" + echo + "," + echo + "]", "[" + echo + "," + echo + "," + echo + "]"},
		"tokens":   {"10", echo, params("{" + repeat(20, " echo") + "}")},
		"depth":    {"3", params("{ root { root { echo } } }"), params("{ root { root { root { echo } } } }")},
		"fields":   {"3", params("{ echo root { echo } }"), params("{ echo root { echo extra } }")},
		"aliases":  {"2", params("{ a: echo b: echo }"), params("{ a: echo b: echo c: echo }")},
		"calls":    {"2", params("{" + repeat(2, " a#: text(size: #)") + "}"), params("{" + repeat(3, " a#: text(size: #)") + "}")},
		"reply":    {"1000", params("{ text(size: 998) }"), params("{ text(size: 999) }")},
		"response": {"1000", params("{ text(size: 900) }"), params("{ text(size: 1000) }")},
	} {
		s.reload(fmt.Sprintf("limits: {%s: %s}", limit, c.setting))
		if body := s.post(c.within).rest(); strings.Contains(body, "errors") {
			t.Errorf("within limits.%s: %s", limit, body)
		}
		contains(t, s.post(c.past).rest(), "limits."+limit)
	}

	half := params("{ text(size: 600) }")
	s.reload("limits: {response: 1000, body: 1000}")
	s.post("["+half+","+half+"]").expect(200, "xxx", "limits.response")
	s.send(http.MethodGet, "/graphql?query="+strings.Repeat("x", 1000), "").expect(413, "limits.body")
	unsized, err := http.Post(s.URL, "application/json", io.MultiReader(strings.NewReader(strings.Repeat(" ", 1001))))
	if err != nil || unsized.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a body of unknown length: got %v, %v", unsized, err)
	}
}

func TestABatchsAnswersCountAgainstItsMemory(t *testing.T) {
	s := startShop(t, "limits: {memory: 1MB, response: 10MB, reply: 200kB}")
	writes := repeat(20, ","+params("mutation { text(size: 100000) }")) // which run one at a time
	s.post("["+writes[1:]+"]").expect(200, "xxx", "limits.memory", `"outcome":"DONE"`)
}

func TestWritesStopWhenTheirRepliesFillTheMemory(t *testing.T) {
	s := startShop(t, "limits: {memory: 1MB, response: 10MB, reply: 200kB}")
	s.post(params("mutation {"+repeat(20, " a#: length(size: 100000)")+"}")).expect(200, `:100000,`, "limits.memory", `"outcome":"FAILED"`)
}

// costly holds small queries that take gqlparser's stock validation seconds, or never end.
var costly = map[string]string{
	"nested inline fragments": "{" + repeat(500, "... on Query { echo ") + repeat(501, "}"),
	"repeats of a field":      "{" + repeat(2000, " echo") + "}",
	"conflicting arguments":   "{" + repeat(1000, ` echo(text: "#")`) + "}",
	"doubling fragments":      "{ ...f0 }" + repeat(30, " fragment f# on Query { a: root { ...f#+1 } b: root { ...f#+1 } }") + " fragment f30 on Query { echo }",
	"doubling spreads":        "{ ...f0 }" + repeat(30, " fragment f# on Query { ...f#+1 ...f#+1 }") + " fragment f30 on Query { echo }",
	"deep lists":              "{ echo(text: " + repeat(20000, "[") + repeat(20000, "]") + ") }",
	"many directives":         "{ echo" + repeat(10000, " @a#") + "}",
	"many tokens":             "{" + repeat(300000, " a") + "}",
}

// allocated stands in for time too: unlike time, it does not depend on the machine's load.
func allocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestCostlyQueriesStayCheap(t *testing.T) {
	s := startShop(t, "")
	for name, query := range costly {
		var r gatewaytest.Response
		if spent := allocated(func() { r = s.Query(query) }); spent > 40<<20 || len(r.Body) > 100<<10 || r.Status != http.StatusOK {
			t.Errorf("%s: allocated %d bytes, and answered %d with %d: %.200s", name, spent, r.Status, len(r.Body), r.Body)
		}
	}
}

// BenchmarkCostlyQueries times the answers, which should each take under 50 ms.
func BenchmarkCostlyQueries(b *testing.B) {
	service := httptest.NewServer(http.NotFoundHandler())
	defer service.Close()
	g := gatewaytest.Start(b, map[string]string{"mainstay.yaml": fmt.Sprintf(shopSettings, service.URL), "schema.graphqls": shopSchema})
	for name, query := range costly {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				g.Query(fmt.Sprint(query, " # ", i)) // no cache has seen it
			}
		})
	}
}

const introspection = `{ __schema { queryType { name } directives { name locations args { ...Input } } types {
  kind name description interfaces { ...Ref } possibleTypes { ...Ref } inputFields { ...Input }
  enumValues(includeDeprecated: true) { name description isDeprecated deprecationReason }
  fields(includeDeprecated: true) { name description args { ...Input } type { ...Ref } isDeprecated deprecationReason }
} } }
fragment Input on __InputValue { name description defaultValue type { ...Ref } }
fragment Ref on __Type { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } } }`

func TestLargeHonestOperationsCostInProportion(t *testing.T) {
	s := startShop(t, "")
	for name, at := range map[string]func(scale int) (query, want string){
		"introspection of 2,000 types": func(scale int) (string, string) {
			s.Write("schema.graphqls", shopSchema+repeat(200*scale, "\ntype T# { id: ID!, name(style: String): String, next: [T#!] }"))
			s.reload("")
			return introspection, fmt.Sprintf(`"T%d"`, 200*scale-1)
		},
		"a page of 2,000 fields": func(scale int) (string, string) {
			return "{" + repeat(200*scale, ` a#: echo(text: "#")`) + "}", fmt.Sprintf(`"%d"}}`, 200*scale-1)
		},
		"a reply of 10 MB": func(scale int) (string, string) { return fmt.Sprintf("{ text(size: %d) }", scale<<20), `xxx"}}` },
	} {
		cost := func(scale int) uint64 {
			query, want := at(scale)
			runtime.GC()
			runtime.GC() // empties the pools, whose buffers would flatter one of the runs
			return allocated(func() { contains(t, s.Query(query).Body, want) })
		}
		if usual, large := cost(1), cost(10); large > 15*usual {
			t.Errorf("%s: allocated %d bytes, against %d at a tenth of the size", name, large, usual)
		}
	}
}
