package admin_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/server/admin"
)

const testSchema = `
type Query {
  name: String! @http(service: "catalog", get: "/ok")
  motto: String @http(service: "social", get: "/ok") @fallback(value: "none")
  broken: String @http(service: "flaky", get: "/fail")
}`

type fixture struct {
	*gatewaytest.Gateway
	t *testing.T
}

func start(t *testing.T, settings, moreSchema string) fixture {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fail" {
			w.WriteHeader(http.StatusInternalServerError)
		}
		fmt.Fprint(w, `"yes"`)
	}))
	t.Cleanup(service.Close)
	return fixture{t: t, Gateway: gatewaytest.Start(t, map[string]string{
		"schema.graphqls": testSchema + moreSchema,
		"mainstay.yaml": fmt.Sprintf(`
services:
  catalog: {url: %[1]q, headers: {x-api-key: catalog-s3cret}}
  social: {url: %[1]q}
  flaky: {url: %[1]q, retries: 0, breaker: {minCalls: 2, openFor: 1h}}
%s`, service.URL, settings),
	})}
}

// ask hands a request to the admin handler, as if from this machine. The headers
// alternate names and values; "Host" and "Peer" set those parts of the request.
func (f fixture) ask(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequestWithContext(f.t.Context(), method, target, strings.NewReader(body))
	r.Host, r.RemoteAddr = "localhost:9090", "127.0.0.1:50000"
	for i := 0; i < len(headers); i += 2 {
		switch name, text := headers[i], headers[i+1]; name {
		case "Host":
			r.Host = text
		case "Peer":
			r.RemoteAddr = text
		default:
			r.Header.Set(name, text)
		}
	}
	w := httptest.NewRecorder()
	f.Admin().ServeHTTP(w, r)
	return w
}

func decode[T any](f fixture, line string) (answer T) {
	f.t.Helper()
	w := f.ask(line, "")
	if err := json.Unmarshal(w.Body.Bytes(), &answer); err != nil || w.Code != http.StatusOK {
		f.t.Fatalf("%s: %d %s", line, w.Code, w.Body)
	}
	return answer
}

func TestAccess(t *testing.T) {
	const token, bearer = "admin: {token: a-long-admin-token-0123456789}", "Bearer a-long-admin-token-0123456789"
	gateways := map[string]fixture{"": start(t, "", ""), token: start(t, token, "")}
	for _, c := range []struct {
		name, settings string
		headers        []string
		want           int
	}{
		{"this machine", "", nil, 200},
		{"IPv6 loopback", "", []string{"Host", "[::1]:9090", "Peer", "[::1]:50000"}, 200},
		{"the dashboard's own page", "", []string{"Origin", "http://localhost:9090", "Sec-Fetch-Site", "same-origin"}, 200},
		{"another site", "", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{"another port", "", []string{"Sec-Fetch-Site", "same-site"}, 403},
		{"another site in an old browser", "", []string{"Origin", "https://other.example"}, 403},
		{"a sandboxed page", "", []string{"Origin", "null"}, 403},
		{"a rebound name", "", []string{"Host", "other.example:9090", "Sec-Fetch-Site", "same-origin"}, 403},
		{"a name that starts like ours", "", []string{"Host", "127.0.0.1.other.example"}, 403},
		{"another machine", "", []string{"Peer", "192.0.2.1:50000"}, 403},
		{"a proxy on this machine", "", []string{"X-Forwarded-For", "192.0.2.1"}, 403},
		{"no token", token, nil, 401},
		{"a wrong token", token, []string{"Authorization", bearer + "x"}, 401},
		{"the token from afar", token, []string{"Authorization", bearer, "Host", "gateway.example", "Peer", "192.0.2.1:50000"}, 200},
		{"the token on another site", token, []string{"Authorization", bearer, "Sec-Fetch-Site", "cross-site"}, 403},
	} {
		f := gateways[c.settings]
		for _, line := range []string{"GET /metrics", "GET /api/status", "PUT /api/switches/social"} {
			if got := f.ask(line, "", c.headers...); got.Code != c.want {
				t.Errorf("%s: %s: %d %s", c.name, line, got.Code, got.Body)
			}
		}
		if isOff := f.Query("{ motto }").Degraded() != ""; isOff != (c.want == 200) {
			t.Errorf("%s: switched off: %v", c.name, isOff)
		}
		f.ask("DELETE /api/switches/social", "", "Authorization", bearer)
	}
}

func TestThePageLoadsWithoutATokenButNotInAFrame(t *testing.T) {
	page := start(t, "admin: {token: a-long-admin-token-0123456789}", "").ask("GET /", "")
	if page.Code != http.StatusOK || !strings.Contains(page.Header().Get("Content-Security-Policy"), "frame-ancestors 'none'") {
		t.Error(page.Code, page.Header())
	}
}

func TestSwitches(t *testing.T) {
	f := start(t, "", "")
	off := decode[[]admin.Switch](f, "PUT /api/switches/Query.motto?for=1h")
	if len(off) != 1 || off[0].Target != "Query.motto" || time.Until(off[0].Until).Round(time.Hour) != time.Hour {
		t.Errorf("%+v", off)
	}
	decode[[]admin.Switch](f, "PUT /api/switches/flaky")
	if got := f.Query("{ name motto }"); got.Data() != `{"name":"yes","motto":"none"}` || got.Degraded() != "motto SWITCHED_OFF FALLBACK" {
		t.Error(got.Body)
	}
	if status := decode[admin.Status](f, "GET /api/status"); status.Calls.Why["SWITCHED_OFF"] != 1 || len(status.Switches) != 2 {
		t.Errorf("%+v", status)
	}
	decode[[]admin.Switch](f, "DELETE /api/switches/Query.motto")
	if got := f.Query("{ motto }"); got.Data() != `{"motto":"yes"}` {
		t.Error(got.Body)
	}
}

func TestBadRequestsSayWhyAndChangeNothing(t *testing.T) {
	f := start(t, "", "")
	for _, c := range []struct{ line, body, want string }{
		{"PUT /api/switches/socail", "", "social"},
		{"DELETE /api/switches/socail", "", "social"},
		{"PUT /api/switches/Query.name", "", "core"},
		{"GET /api/operations?key=1042", "", `needs \"field\"`},
		{"PUT /api/switches/social?for=10", "", "such as 30s"},
		{"PUT /api/switches/social?for=-1m", "", "above zero"},
		{"PUT /api/switches/social?for=", "", "above zero"},
		{"PUT /api/switches/social?ttl=1m", "", "?for=10m"},
		{"PUT /api/switches/social", `{"for":"1m"}`, "?for=10m"},
		{"GET /api/status?window=1h", "", "at most a minute"},
	} {
		if got := f.ask(c.line, c.body); got.Code != http.StatusBadRequest || !strings.Contains(got.Body.String(), c.want) {
			t.Errorf("%s: %d %s", c.line, got.Code, got.Body)
		}
	}
	if off := decode[[]admin.Switch](f, "GET /api/switches"); len(off) != 0 {
		t.Errorf("%+v", off)
	}
}

func TestStatusAndMetricsShowAnOutage(t *testing.T) {
	f := start(t, "", "")
	for _, query := range []string{"{ name }", "{ name broken }", "{ name broken }", "{ name broken }", "{ nonsense }"} {
		f.Query(query)
	}
	if err := f.Reload(); err != nil {
		t.Fatal(err)
	}

	status := decode[admin.Status](f, "GET /api/status")
	flaky := status.Services[1]
	if status.Requests.Degraded != 0.6 || flaky.Name != "flaky" || flaky.Protection.NonCoreBreaker != "open" ||
		flaky.Fields[0].Traffic.Why["CIRCUIT_OPEN"] != 1 || flaky.Fields[0].Traffic.Served["NULL"] != 3 {
		t.Errorf("%+v", status)
	}
	metrics := f.ask("GET /metrics", "").Body.String()
	for _, want := range []string{
		`mainstay_requests_total{outcome="DEGRADED",type="query"} 3`,
		`mainstay_request_duration_seconds_count{type="query"} 4`,
		`mainstay_refusals_total{code="GRAPHQL_VALIDATION_FAILED"} 1`,
		`mainstay_calls_total{core="true",field="Query.name",outcome="OK",service="catalog"} 4`,
		`mainstay_calls_total{core="false",field="Query.broken",outcome="UPSTREAM_ERROR",service="flaky"} 2`,
		`mainstay_call_duration_seconds_count{core="false",field="Query.broken",service="flaky"} 2`,
		`mainstay_lost_values_total{code="CIRCUIT_OPEN",field="Query.broken",served="NULL",service="flaky"} 1`,
		`mainstay_breaker_open{core="false",service="flaky"} 1`,
		`mainstay_breaker_open{core="true",service="flaky"} 0`,
	} {
		if !strings.Contains(metrics, want+"\n") {
			t.Errorf("no %s", want)
		}
	}
	if all := metrics + f.ask("GET /api/status", "").Body.String(); strings.Contains(all, "s3cret") || strings.Contains(all, "127.0.0.1") {
		t.Errorf("a secret or an address is shown:\n%s", all)
	}
}

func TestAnErrorsRequestIDFindsItsCauseInTheLog(t *testing.T) {
	f := start(t, "", "")
	id := f.Query("{ broken }").JSON.Get("errors").Index(0).Get("extensions").Get("requestId").Text()
	if log := f.Log(); id == "" || !strings.Contains(log, "requestId="+id) || !strings.Contains(log, "500") {
		t.Errorf("request %q in the log:\n%s", id, log)
	}
}
