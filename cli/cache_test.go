package cli_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestCachePurgeReachesARunningGateway(t *testing.T) {
	var calls atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, calls.Add(1)) }))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"schema.graphqls": `type Query { n: Int! @http(service: "social", get: "/") @cache(ttl: "1h", tags: "\"a, b&é\"") }`,
		"mainstay.yaml":   fmt.Sprintf("services: {social: {url: %q}}", service.URL),
	})
	port := httptest.NewServer(g.Admin())
	defer port.Close()
	for _, step := range []struct {
		args    []string
		exit    int
		says, n string
	}{
		{nil, 1, "at least one of the flags", "1"},
		{[]string{"--service", "socail"}, 1, "social", "1"},
		{[]string{"--tag", "a"}, 0, "Purged on this instance", "1"},
		{[]string{"--tag", "a", "--tag", "a, b&é"}, 0, "Purged", "2"},
		{[]string{"--field", "Query.n"}, 0, "Purged", "3"},
		{[]string{"--service", "social"}, 0, "Purged", "4"},
		{[]string{"--all"}, 0, "Purged", "5"},
	} {
		var out strings.Builder
		root := cli.New()
		root.SetOut(&out)
		root.SetErr(&out)
		exit := cli.Run(t.Context(), root, append([]string{"cache", "purge", "--admin", port.URL}, step.args...))
		if got := g.Query("{n}").Data(); exit != step.exit || !strings.Contains(out.String(), step.says) || got != `{"n":`+step.n+`}` {
			t.Errorf("%v: exit %d: %s, and then %s", step.args, exit, &out, got)
		}
	}
}
