package rest_test

import (
	"strings"
	"testing"
)

func TestURLs(t *testing.T) {
	f := start(t, "", `
		type Query {
			one(id: ID!): Int @http(get: "/items/{$args.id}")
			some(ids: [ID!]!, limit: Int): [Int!] @http(get: "/items?id={$args.ids}&limit?={$args.limit}", select: "[.]")
			orphan: Parent @value(jq: "{owner: null, dots: \"..\"}")
			mine: Int @http(get: "/users/{$claims.sub}")
		}
		type Parent { orders: Int @http(get: "/orders?owner={.owner}")  odd: Int @http(get: "/a/{.dots}") }
		type Mutation {
			drop(ids: [ID!]!): Int @http(delete: "/items?id={$args.ids}")
			dropOne(id: ID): Int @http(delete: "/items/{$args.id}")
		}`, answer(200, "1"))
	for _, c := range []struct{ query, sent, data, errors string }{
		{`{one(id: "a/b?c%é d")}`, "GET /items/a%2Fb%3Fc%25%C3%A9%20d", `{"one":1}`, ""},
		{`{one(id: "..")}`, "", `{"one":null}`, "one BAD_USER_INPUT"},
		{`{one(id: "")}`, "", `{"one":null}`, "one BAD_USER_INPUT"},
		{`{some(ids: [1, "&x=y"])}`, "GET /items?id=1&id=%26x%3Dy", `{"some":[1]}`, ""},
		{`{some(ids: [1], limit: 0)}`, "GET /items?id=1&limit=0", `{"some":[1]}`, ""},
		{`{some(ids: [])}`, "", `{"some":[]}`, ""},
		{`{orphan {orders}}`, "", `{"orphan":{"orders":null}}`, ""},
		{`{orphan {odd}}`, "", `{"orphan":{"odd":null}}`, "orphan.odd BAD_UPSTREAM_DATA"},
		{`{mine}`, "", `{"mine":null}`, "mine UNAUTHENTICATED"},
		{`mutation {drop(ids: [])}`, "", `{"drop":null}`, "drop BAD_USER_INPUT"},
		{`mutation {dropOne}`, "", `{"dropOne":null}`, "dropOne BAD_USER_INPUT"},
	} {
		f.expect(t, c.query, c.data, c.errors)
		same(t, c.query, f.lines(), c.sent)
	}
}

func TestBodies(t *testing.T) {
	f := start(t, "", `
		scalar JSON
		type Query { search(q: String!): Int @http(post: "/search", body: "{q: $args.q}", read: true) }
		type Mutation {
			json(v: JSON, omitted: Int): Int @http(put: "/", body: "$args")
			form(v: JSON): Int @http(post: "/", form: "$args.v")
			patch: Int @http(patch: "/", body: "{a: 1}", headers: "{\"content-type\": \"application/merge-patch+json\"}")
			none: Int @http(post: "/")
		}`, answer(200, "1"))
	for _, c := range []struct{ query, contentType, body string }{
		{`{search(q: "a\"b")}`, "application/json", `{"q":"a\"b"}`},
		{`mutation {json(v: {id: 9223372036854775807})}`, "application/json", `{"v":{"id":9223372036854775807}}`},
		{`mutation {form(v: {a: {b: ["x y", "&"]}, gone: null, n: 0})}`, "application/x-www-form-urlencoded", "a%5Bb%5D%5B0%5D=x%20y&a%5Bb%5D%5B1%5D=%26&n=0"},
		{`mutation {patch}`, "application/merge-patch+json", `{"a":1}`},
		{`mutation {none}`, "", ""},
	} {
		same(t, "errors", f.Query(c.query).Errors(), "")
		sent := f.take()[0]
		same(t, c.query, strings.Join(sent.header["Content-Type"], "|"), c.contentType)
		same(t, c.query, sent.body, c.body)
	}
}

func TestHeaders(t *testing.T) {
	f := start(t, `forward: [authorization, x-tenant], forwardCookies: [session], headers: {x-api-key: ours}`, `
		type Query { a(v: String, tenant: String): Int @http(get: "/", headers: "{\"x-v\": $args.v, \"x-tenant\": $args.tenant}") }`,
		answer(200, "1"))
	f.expect(t, `{a(tenant: "field")}`, `{"a":1}`, "", "Authorization", "Bearer t", "X-Tenant", "client", "X-Api-Key", "theirs",
		"X-Other", "1", "Cookie", `tracker=1; session="a=b"; session2=2`, "Accept-Language", "fr")
	sent := f.take()[0].header
	for name, want := range map[string]string{
		"Authorization": "Bearer t", "X-Tenant": "field", "X-Api-Key": "ours", "Cookie": `session="a=b"`,
		"Accept": "application/json", "X-Other": "", "X-V": "", "Accept-Language": "",
	} {
		same(t, name, strings.Join(sent[name], "|"), want)
	}
	f.expect(t, `{a(v: "x\r\nX-Admin: 1")}`, `{"a":null}`, "a BAD_USER_INPUT")
	same(t, "calls", f.lines(), "")
}

func TestFieldsWithOneRequestShareACall(t *testing.T) {
	f := start(t, "", `type Query {
		items: [Int!] @http(get: "/items", select: ".items")
		first: Int @http(get: "/items", select: ".items[0]")
		total: Int @http(get: "/items", select: "$response.headers[\"x-total\"] | tonumber")
		lenient: Int @http(get: "/gone", nullOn: [404])
		strict: Int @http(get: "/gone")
	}`, routes(map[string]handler{"/items": answer(200, `{"items":[7,8]}`, "X-Total", "40")}))
	f.expect(t, `{items first total}`, `{"items":[7,8],"first":7,"total":40}`, "")
	same(t, "calls", f.lines(), "GET /items")
	f.expect(t, `{lenient strict}`, `{"lenient":null,"strict":null}`, "strict NOT_FOUND")
}
