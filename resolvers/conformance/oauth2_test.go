package conformance

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// startIssuer returns the settings for an issuer whose tokens are numbered, and their count.
func startIssuer(t *testing.T) (string, *atomic.Int32) {
	issued := new(atomic.Int32)
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token": "t%d-", "expires_in": 3600}`, issued.Add(1))
	})
	return ", oauth2: {tokenUrl: '" + url + "', clientId: gateway, clientSecret: secret}", issued
}

func TestARefusedTokenIsRenewedOnce(t *testing.T) {
	t.Parallel()
	for name, start := range sources {
		if name == "Go" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			b := &backend{}
			s := start(t, b)
			oauth2, issued := startIssuer(t)
			r := run{t, b, gatewaytest.Start(t, map[string]string{
				"schema.graphqls": s.schema(),
				"mainstay.yaml":   "deadline: 10s\nservices: {s: {url: '" + s.url + "', retries: 0, timeout: 10s" + s.settings + oauth2 + "}}",
			})}
			r.expect(`{item(id: 1) {name}}`, `{"item":{"name":"Bearer t1-1"}}`, "")
			b.becomes(revokingOnce)
			r.expect(`{item(id: 1) {name}}`, `{"item":{"name":"Bearer t2-1"}}`, "")
			b.becomes(revokingOnce)
			r.expect(`mutation {create(name: "mug") {name}}`, `{"create":{"name":"mug"}}`, "")
			r.called(5)

			b.becomes(revoking)
			for range 5 {
				r.expect(`mutation {create(name: "mug") {name}}`, `{"create":null}`, "create UPSTREAM_ERROR")
			}
			if issued.Load() > 5 || !strings.Contains(r.gateway.Log(), "refused a new token too") {
				t.Errorf("%d tokens were fetched", issued.Load())
			}
		})
	}
}

func TestA401BesideAMutationThatRanRepeatsNothing(t *testing.T) {
	var writes atomic.Int32
	url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		writes.Add(1)
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, `{"data": {"r0": null}, "errors": [{"path": ["r0", "name"], "extensions": {"code": "UNAUTHENTICATED"}}]}`)
	})
	oauth2, _ := startIssuer(t)
	got := gatewaytest.Start(t, map[string]string{
		"schema.graphqls": source{one: `@graphql(service: "s")`, create: `@graphql(service: "s")`}.schema(),
		"mainstay.yaml":   "services: {s: {url: '" + url + "'" + oauth2 + "}}",
	}).Query(`mutation {create(name: "mug") {name}}`)
	if writes.Load() != 1 || !strings.Contains(got.Body, `"outcome":"DONE"`) {
		t.Errorf("%d writes gave %s", writes.Load(), got.Body)
	}
}
