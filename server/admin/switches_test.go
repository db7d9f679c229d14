package admin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/server/admin"
)

const reachSchema = `
extend type Query {
  page: Page! @http(service: "catalog", get: "/ok")
  extra: Extra @http(service: "social", get: "/ok")
}
type Mutation { pay: Page @http(service: "bank", post: "/ok") }
type Page {
  title: String
  next: Page! @value(jq: ".")
  stock: Int! @http(service: "stock", get: "/ok")
  pinned: Int @http(service: "stock", get: "/ok") @core
  author: Author! @value(jq: ".")
}
union Extra = Author | Advert
type Author { name: String! @http(service: "people", get: "/ok") }
type Advert { text: String! @http(service: "social", get: "/ok") }
type Orphan { name: String @http(service: "social", get: "/ok") }`

func startWithReach(t *testing.T) fixture {
	return start(t, `  bank: {url: "http://127.0.0.1:1"}
  stock: {url: "http://127.0.0.1:1"}
  people: {url: "http://127.0.0.1:1"}
  unused: {url: "http://127.0.0.1:1"}`, reachSchema)
}

// activities returns the status of each service and field, by name.
func (f fixture) activities() map[string]admin.Activity {
	all := map[string]admin.Activity{}
	for _, service := range decode[admin.Status](f, "GET /api/status").Services {
		all[service.Name] = service.Activity
		for _, field := range service.Fields {
			all[field.Name] = field.Activity
		}
	}
	return all
}

func TestOnlyWhatHasNonCoreCallsCanBeSwitchedOff(t *testing.T) {
	f := startWithReach(t)
	before := f.activities()
	for target, refusal := range map[string]string{
		"bank":         "has only writes",
		"Mutation.pay": "is a write",
		"stock":        "has only core calls",
		"Page.stock":   "core wherever it can be reached",
		"Page.pinned":  "core wherever it can be reached",
		"Page.title":   "no call of its own",
		"Orphan.name":  "no operation can reach",
		"unused":       "no field calls",
		"Page.nothing": "neither",
		"Advert.text":  "", // non-null, but only ever beneath a nullable field
		"Author.name":  "",
		"people":       "",
	} {
		got := f.ask("PUT /api/switches/"+target, "")
		if (got.Code == http.StatusOK) != (refusal == "") || !strings.Contains(got.Body.String(), refusal) {
			t.Errorf("%s: %d %s", target, got.Code, got.Body)
		}
		if before[target].Switchable != (refusal == "") {
			t.Errorf("%s: %+v", target, before[target])
		}
	}
	for _, off := range decode[[]admin.Switch](f, "GET /api/switches") {
		if off.CoreCalls != (off.Target != "Advert.text") {
			t.Errorf("%+v", off)
		}
	}
}

func TestAFieldIsOffWithItsService(t *testing.T) {
	f := startWithReach(t)
	decode[[]admin.Switch](f, "PUT /api/switches/social")
	decode[[]admin.Switch](f, "PUT /api/switches/Query.extra")
	all := f.activities()
	for name, want := range map[string]string{"social": "social", "Query.motto": "social", "Query.extra": "Query.extra", "Query.broken": ""} {
		if got := all[name].SwitchedOffBy; got != want {
			t.Errorf("%s is switched off by %q", name, got)
		}
	}
}
