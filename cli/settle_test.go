package cli_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/guard/writes"
)

func TestSettleChecksTheResult(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": fmt.Sprintf("services: {bank: {url: %q}}", service.URL),
		"schema.graphqls": `type Query { one: Int! @value(jq: "1") }
			type Mutation { pay(order: ID!): Receipt! @http(service: "bank", post: "/") @idempotent(key: "$args.order") }
			type Receipt { reference: String! }`,
	})
	operations := func(args ...string) (exit int, output string) {
		var out strings.Builder
		root := cli.New()
		root.SetIn(strings.NewReader(""))
		root.SetOut(&out)
		root.SetErr(&out)
		exit = cli.Run(t.Context(), root, append([]string{"operations", "--config=" + filepath.Join(g.Dir, "mainstay.yaml")}, args...))
		return exit, out.String()
	}
	for order, c := range []struct {
		flags []string
		exit  int
		says  string
	}{
		{[]string{`--result="PAY-7"`}, 1, `It must look like {"reference": String!}`},
		{[]string{`--result="PAY-7"`, "--force"}, 0, "is DONE"},
		{[]string{`--result={"reference": "PAY-7"}`}, 0, "is DONE"},
		{nil, 0, "Warning: with no --result"},
	} {
		g.Query(fmt.Sprintf("mutation { pay(order: %d) { reference } }", order))
		find := func() writes.Summary {
			var found []writes.Summary
			if _, list := operations("--json", "--field=pay", fmt.Sprint("--key=", order)); json.Unmarshal([]byte(list), &found) != nil || len(found) != 1 {
				t.Fatal(list)
			}
			return found[0]
		}
		exit, output := operations(append([]string{"settle", find().ID, "done"}, c.flags...)...)
		if status := find().Status; exit != c.exit || !strings.Contains(output, c.says) || (status == "DONE") != (exit == 0) {
			t.Errorf("%v: exit %d, %s: %s", c.flags, exit, status, output)
		}
	}
}
