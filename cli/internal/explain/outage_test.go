package explain_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli/internal/explain"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/value"
)

// What explain predicts for each outage is what a running gateway does, over random schemas.
func TestOutagesMatchTheGateway(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/"+r.Header.Get("Down") {
			w.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = io.WriteString(w, r.URL.Query().Get("reply"))
	}))
	defer service.Close()
	settings := fmt.Sprintf(`
deadline: 20s
services:
  a: &service {url: %q, forward: [down], timeout: 20s, retries: 0, breaker: {minCalls: 1000000}}
  b: *service
  c: *service`, service.URL)
	gw := gatewaytest.Start(t, map[string]string{"mainstay.yaml": settings, "schema.graphqls": `type Query { a: Int! @value(jq: "1") }`})

	for seed := range uint64(100) {
		sdl, query := randomProject(rand.New(rand.NewPCG(seed, 0)))
		gw.Write("schema.graphqls", sdl)
		gw.Write("page.graphql", query)
		if err := gw.Reload(); err != nil {
			t.Fatal(err)
		}
		for _, outage := range reports(t, gw.Dir, explain.Options{})[0].Outages {
			var predicted []string
			for _, loss := range outage.Losses {
				predicted = append(predicted, loss.Path+" "+string(loss.Served))
			}
			slices.Sort(predicted)
			if actual := lossesIn(gw.Query(query, "Down", outage.Service).JSON); !slices.Equal(predicted, actual) {
				t.Fatalf("seed %d, %s down:\n%s\npredicted %q\n   actual %q", seed, outage.Service, sdl, predicted, actual)
			}
		}
	}
}

// randomProject returns three layers of types with two fields each, and the query for all of them.
func randomProject(random *rand.Rand) (sdl, query string) {
	bang := func() string { return []string{"", "!"}[random.IntN(2)] }
	layers := []string{"Query", "A", "B", "Int"}
	for i, owner := range layers[:3] {
		sdl += "type " + owner + " {\n"
		for _, name := range []string{"x", "y"} {
			typ, reply := layers[i+1], map[bool]string{true: "1", false: "%7B%7D"}[i == 2]
			for range max(0, random.IntN(5)-2) {
				typ, reply = "["+typ+bang()+"]", "%5B"+reply+"%5D"
			}
			typ += bang()
			service := []string{"a", "b", "c"}[random.IntN(3)]
			sdl += fmt.Sprintf(`  %s: %s @http(service: %q, get: "/%[3]s?reply=%s")`, name, typ, service, reply)
			if !strings.HasSuffix(typ, "!") {
				sdl += []string{"", " @core", " @fallback(value: null)"}[random.IntN(3)]
			}
			sdl += "\n"
		}
		sdl += "}\n"
		query = "{ x " + query + " y " + query + " }"
	}
	return sdl, query
}

// lossesIn lists a response's nulls as explain would write them.
func lossesIn(response value.Value) []string {
	fallbacks := map[string]bool{}
	for _, entry := range response.Get("extensions").Get("degraded").Items() {
		path := ""
		for _, step := range entry.Get("path").Items() {
			path += map[bool]string{true: "[]", false: "." + step.Text()}[step.Kind() == value.Number]
		}
		fallbacks[path] = true
	}
	var losses []string
	var walk func(path string, v value.Value)
	walk = func(path string, v value.Value) {
		if v.IsNull() {
			losses = append(losses, strings.TrimPrefix(path, ".")+map[bool]string{true: " FALLBACK", false: " NULL"}[fallbacks[path]])
		}
		for name, member := range v.Members() {
			walk(path+"."+name, member)
		}
		for _, item := range v.Items() {
			walk(path+"[]", item)
		}
	}
	walk("", response.Get("data"))
	slices.Sort(losses)
	return losses
}
