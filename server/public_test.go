package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestOnlyWhatIsTheSameForEveryoneIsPublic(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Cache-Control", r.URL.Query().Get("control")); r.URL.Path == "/down" {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, `[{"id": 1, "__typename": "Row"}]`)
	}))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": fmt.Sprintf("deadline: 1m\nauth: {secret: 0123456789abcdef0123456789abcdef, issuer: i, audience: a}\n"+
			"services: {s: {url: %q, timeout: 1m, retries: 0, forward: [x-tenant], forwardCookies: [session]}}", service.URL),
		"schema.graphqls": `union Any = Row
		type Row { id: Int, agent: String @value(jq: "$headers.agent"), secret: Int @auth
		  batched: Row @http(service: "s", get: "/?id={$keys}") @batch(key: ".id", match: ".id") @cache(ttl: "100s")
		  byHeader: [Row!] @http(service: "s", get: "/{$headers.agent}") @cache(ttl: "1h") }
		type Query {
		  rows(control: String): [Row!]! @http(service: "s", get: "/?control?={$args.control}") @cache(ttl: "1000s")
		  any: [Any!]! @http(service: "s", get: "/") @cache(ttl: "1000s")
		  picked: Int! @http(service: "s", get: "/", select: "$headers.n // 0") @cache(ttl: "1000s")
		  taggedByHeader: [Row!]! @http(service: "s", get: "/") @cache(ttl: "1000s", tags: "$headers.team")
		  uncached: [Row!]! @http(service: "s", get: "/")
		  inFlight: [Row!]! @http(service: "s", get: "/") @cache(staleIfError: "1h")
		  down: Int @http(service: "s", get: "/down") @cache(ttl: "1h") @fallback(value: 0)
		}`,
	})
	get := func(query string, headers ...string) (*http.Response, string) {
		t.Helper()
		r, _ := http.NewRequest(http.MethodGet, g.URL+"?query="+url.QueryEscape(query), nil)
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		response, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return response, string(body)
	}
	const long, short, never = `^public, max-age=9\d\d$`, `^public, max-age=\d\d$`, `^no-store$`
	for _, c := range []struct {
		query, want string
		headers     []string
	}{
		{`{rows {id}}`, long, nil},
		{`{rows {id}}`, long, []string{"Cookie", "_ga=1"}},
		{`{any {... on Row {id}}}`, long, nil},
		{`{rows {batched {id}}}`, short, nil},
		{`{rows {id}}`, never, []string{"X-Tenant", "a"}},
		{`{rows {id}}`, never, []string{"Cookie", "session=1"}},
		{`{rows {id}}`, never, []string{"Authorization", "Basic YTpi"}},
		{`{rows {agent}}`, never, nil},
		{`{any {... on Row {agent}}}`, never, nil},
		{`{rows {byHeader {id}}}`, never, nil},
		{`{any {__typename} picked}`, never, nil},
		{`{taggedByHeader {id}}`, never, nil},
		{`{rows {secret}}`, never, nil},
		{`{rows {id} uncached {id}}`, never, nil},
		{`{rows {id} inFlight {id}}`, never, nil},
		{`{rows {id} down}`, never, nil},
		{`{rows(control: "private") {id}}`, never, nil},
		{`{rows(control: "no-store") {id}}`, never, nil},
		{`{__typename}`, never, nil},
	} {
		for range 3 {
			response, body := get(c.query, c.headers...)
			if got := response.Header.Get("Cache-Control"); !regexp.MustCompile(c.want).MatchString(got) || (c.want == never) != (response.Header.Get("ETag") == "") {
				t.Errorf("%s %v: got %v %s, want %s", c.query, c.headers, response.Header, body, c.want)
			}
		}
	}

	first, _ := get(`{rows {id}}`)
	if got, want := first.Header.Get("Vary"), "Accept, Accept-Encoding, Authorization, Cookie, Origin, Sec-Fetch-Site, X-Tenant"; got != want {
		t.Errorf("Vary is %q, want %q", got, want)
	}
	tag := first.Header.Get("ETag")
	if again, body := get(`{rows {id}}`, "If-None-Match", `"other", `+tag); again.StatusCode != http.StatusNotModified || body != "" || again.Header.Get("ETag") != tag {
		t.Errorf("got %d %v %s", again.StatusCode, again.Header, body)
	}
	if other, _ := get(`{rows {n: id}}`, "If-None-Match", tag); other.StatusCode != http.StatusOK {
		t.Errorf("another body got %d", other.StatusCode)
	}
	if got := g.Query(`{rows {id}}`).Header; got.Get("Cache-Control")+got.Get("ETag") != "" {
		t.Errorf("a POST got %v", got)
	}
}

func TestAPublicResponseVariesByWhatALookupReads(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, 1) }))
	defer service.Close()
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": fmt.Sprintf("deadline: 1m\nauth: {lookup: {service: s, get: /me, headers: '{key: $headers[\"x-api-key\"]}'}}\n"+
			"services: {s: {url: %q, timeout: 1m}}", service.URL),
		"schema.graphqls": `type Query { n: Int! @http(service: "s", get: "/") @cache(ttl: "1h"), me: String @value(jq: "$claims.sub") }`,
	})
	response, err := http.Get(g.URL + "?query=" + url.QueryEscape("{n me}"))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	equal(t, "Vary", response.Header.Get("Vary"), "Accept, Accept-Encoding, Authorization, Origin, X-Api-Key")
}
