package writes_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

const shapesSchema = `
type Query { one: Int! @value(jq: "1") }
type Mutation {
  pay: Payment! @http(service: "bank", post: "/") @async
  ping: Job! @http(service: "bank", post: "/") @async
  order: Order! @http(service: "snake", post: "/")
  note: Note @http(service: "bank", post: "/")
  either: Either! @http(service: "bank", post: "/")
}
type Payment { id: ID!, status: String!, result: Receipt }
type Job { id: ID!, status: String! }
type Receipt { reference: String! }
type Order {
  orderId: ID!
  state: State
  lines: [Line!]!
  parent: Order
  buyer: String! @http(service: "bank", get: "/buyers/{.buyer_id}")
  label: String! @value(jq: ".title")
}
type Line { count: Int! }
enum State { OPEN SHUT }
type Note { text: String }
union Either = Note | Receipt`

func TestResultShapes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"schema.graphqls": shapesSchema,
		"mainstay.yaml":   `services: {bank: {url: "http://bank"}, snake: {url: "http://snake", keys: snake_case}}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cfg, _ := config.Load(filepath.Join(dir, "mainstay.yaml"))
	s, problems := schema.Inspect(cfg)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ field, result, refusal string }{
		{"pay", `{"reference": "PAY-7", "more": 1}`, ""},
		{"pay", `null`, ""},
		{"pay", `"PAY-7"`, `the result is not of type Receipt. It must look like {"reference": String!}`},
		{"pay", `{"id": "1", "status": "DONE", "result": {"reference": "PAY-7"}}`, `"reference" in the result is null or missing`},
		{"ping", `"anything"`, ""},
		{"removed", `"anything"`, ""},
		{"order", `{"order_id": 7, "lines": [{"count": 1}]}`, ""},
		{"order", `{"orderId": 7, "lines": []}`, ""},
		{"order", `[]`, `{"order_id": ID!, "state": State, "lines": [{"count": Int!}], "parent": Order}`},
		{"order", `{"order_id": 7, "lines": [{"count": "one"}]}`, `"count" in item 1 of "lines" in the result is not of type Int!`},
		{"order", `{"order_id": 7, "lines": {"count": 1}}`, "not of type [Line!]!"},
		{"order", `{"order_id": 7, "lines": [], "state": "open"}`, "not of type State"},
		{"note", `{"txet": "a"}`, "none of the keys of Note"},
		{"either", `{"text": "a"}`, "needs a __typename, one of Note, Receipt"},
		{"either", `{"__typename": "Note", "text": "a"}`, ""},
	} {
		err := writes.ShapeOf(cfg, s, c.field).Check(value.FromJSON([]byte(c.result)))
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s %s: got %v, want %q", c.field, c.result, err, c.refusal)
		}
	}
}
