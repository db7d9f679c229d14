package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// startSessions returns a gateway before a service that renews the session at each read.
func startSessions(t *testing.T) *shop {
	var renewals atomic.Int64
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			w.Header().Set("Set-Cookie", "session=; Max-Age=0")
			fmt.Fprint(w, "{}")
			return
		}
		n := renewals.Add(1)
		w.Header().Set("Set-Cookie", fmt.Sprintf("%s=%d", r.URL.Path[1:], n))
		w.Header().Set("X-Token", fmt.Sprint(n))
		if r.URL.Path == "/flaky" && n%2 == 1 {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, n)
	}))
	t.Cleanup(service.Close)
	g := gatewaytest.Start(t, map[string]string{
		"mainstay.yaml": fmt.Sprintf("deadline: 1m\nservices: {shop: {url: %q, timeout: 1m}}", service.URL),
		"schema.graphqls": `
			type Query {
			  viewer(cookie: String! = "session"): Int! @http(service: "shop", get: "/{$args.cookie}", returnHeaders: ["Set-Cookie", "X-Token"])
			  plain: Int! @http(service: "shop", get: "/session")
			  nodes(count: Int! = 1): [Node!]! @value(jq: "[range($args.count) | {__typename: \"Item\", id: .}]")
			}
			interface Node { seen: Int! }
			type Item implements Node { seen: Int! @http(service: "shop", get: "/item{.id}", returnHeaders: ["Set-Cookie"]) }
			type Mutation { signOut: Query! @http(service: "shop", post: "/", returnHeaders: ["Set-Cookie"]) }`,
	})
	return &shop{Gateway: g, t: t}
}

func (r reply) cookies() string { return strings.Join(r.Header["Set-Cookie"], " | ") }

func TestAQueryReturnsItsRenewedCookie(t *testing.T) {
	s := startSessions(t)
	r := s.post(params(`{ viewer(cookie: "flaky") }`))
	equal(t, "after a retry", r.cookies()+" "+strings.Join(r.Header["X-Token"], ","), "flaky=2 2")
	equal(t, "a field without returnHeaders", s.post(params("{ plain }")).cookies(), "")

	r = s.post(params("{ plain viewer }"))
	var plain, viewer int
	_, _ = fmt.Sscanf(r.rest(), `{"data":{"plain":%d,"viewer":%d}}`, &plain, &viewer)
	equal(t, "two fields with one URL", fmt.Sprint(plain+viewer, " ", r.cookies()), fmt.Sprint(4+5, " session=", viewer))

	equal(t, "a batch", s.post("["+params("{ viewer }")+"]").cookies(), "session=6")
	equal(t, "a GET", s.send(http.MethodGet, "/graphql?query={viewer}", "").cookies(), "session=7")
	equal(t, "another site's GET", s.send(http.MethodGet, "/graphql?query={viewer}", "", "Sec-Fetch-Site", "cross-site").cookies(), "")
	equal(t, "cookies for a long list", len(s.post(params("{ nodes(count: 80) { seen } }")).Header["Set-Cookie"]), 50)
}

func TestARenewalDoesNotUndoASignOut(t *testing.T) {
	s := startSessions(t)
	equal(t, "beneath it", s.post(params("mutation { signOut { viewer } }")).cookies(), "session=; Max-Age=0")
	equal(t, "in its batch", s.post("["+params("mutation { signOut { __typename } }")+","+params("{ viewer }")+"]").cookies(), "session=; Max-Age=0")
}

func TestAFieldThatReturnsHeadersIsNotPutOff(t *testing.T) {
	s := startSessions(t)
	for query, want := range map[string]string{
		"{ __typename ... @defer { viewer } }":                                  "session=",
		"{ __typename ...F @defer } fragment F on Query { nodes { seen } }":     "item0=",
		"{ nodes @stream { ... on Item { seen } } }":                            "item0=",
		"{ nodes { __typename ... @defer { ... @defer { seen } } } }":           "item0=",
		"{ __typename ... @defer { viewer } ... @defer { other: plain } }":      "session=",
		"{ __typename ... @defer { other: plain viewer @include(if: false) } }": "",
	} {
		r := s.post(params(query), "Accept", "multipart/mixed, application/json")
		contains(t, r.cookies(), want)
		equal(t, query+" comes in parts", strings.Contains(r.rest(), `"incremental"`), strings.Contains(query, "other"))
	}
}
