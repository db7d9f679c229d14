package server_test

import (
	"regexp"
	"strings"
	"testing"
	"time"
)

// logged waits for a line of the request log that holds the text, and returns it from its type on.
func (s *shop) logged(text string) string {
	s.t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(5 * time.Millisecond) {
		for line := range strings.Lines(s.Log()) {
			if _, rest, ok := strings.Cut(line, "msg=request "); ok && strings.Contains(line, text) {
				return regexp.MustCompile(`requestId=\w+ | durationMs=[\d.]+|\n`).ReplaceAllString(rest, "")
			}
		}
	}
	s.t.Fatalf("no request with %q in the log", text)
	return ""
}

func TestTheRequestLog(t *testing.T) {
	s := startShop(t, "")
	s.post(params("query Unlogged { echo }")).expect(200)
	s.Write("schema.graphqls", shopSchema+`
		extend type Query { slow: String @http(service: "shop", get: "/held") @timeout(after: "1ms") @fallback(value: "") }`)
	s.reload("log: {requests: true, level: error}")
	good := token(t, "u1", time.Hour)

	r := s.post(`{"query": "query Page($t: String) { echo(text: $t) a: echo(text: \"PRIVATE\") extra slow }", "variables": {"t": "PRIVATE"}}`,
		"Authorization", good, "Apollographql-Client-Name", "web", "Apollographql-Client-Version", "4.2")
	equal(t, "a page", s.logged(r.Header.Get("X-Request-Id")), "type=query name=Page client=web clientVersion=4.2 subject=u1 outcome=DEGRADED calls=2 lost=Query.slow")

	s.post(`[` + params("mutation Pay { missing }") + `, {"query": "{ nope }", "operationName": "a\nlevel=ERROR"}]`).expect(200)
	equal(t, "a mutation", s.logged("Pay"), "type=mutation name=Pay outcome=OK code=NOT_FOUND calls=1")
	equal(t, "a refusal", s.logged("VALIDATION"), `name="a\nlevel=ERROR" outcome=REFUSED code=GRAPHQL_VALIDATION_FAILED`)

	s.post(params("{ echo }"), "Authorization", "Bearer PRIVATE", "Graphql-Client-Name", `" `+strings.Repeat("é", 5000)).expect(401)
	equal(t, "a bad token", s.logged("UNAUTH"), `client="\" `+strings.Repeat("é", 63)+`…" outcome=REFUSED code=UNAUTHENTICATED`)

	c := s.connect("{}", nil)
	c.subscribe("1", params("subscription Ticks { ticks { n } }"))
	c.expect(`"n":1`)
	c.say(`{"type":"complete","id":"1"}`)
	equal(t, "a subscription", s.logged("Ticks"), "type=subscription name=Ticks outcome=OK calls=0")

	if log := s.Log(); strings.Count(log, "msg=request ") != 5 || strings.Contains(log, "PRIVATE") || strings.Contains(log, good[20:]) {
		t.Errorf("the log:\n%s", log)
	}
}
