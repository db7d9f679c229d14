package rest_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/internal/value"
)

func TestStatuses(t *testing.T) {
	const schema = `type Query { a(status: Int!): Int @http(get: "/{$args.status}") }`
	byPath := func(w http.ResponseWriter, r *http.Request) {
		status, _ := strconv.Atoi(r.URL.Path[1:])
		answer(status, "private detail")(w, r)
	}
	f := start(t, "", schema, byPath)
	for status, code := range map[int]string{
		302: "UPSTREAM_ERROR", 304: "UPSTREAM_ERROR", 400: "BAD_USER_INPUT", 401: "UPSTREAM_ERROR", 403: "FORBIDDEN", 404: "NOT_FOUND",
		409: "CONFLICT", 412: "CONFLICT", 422: "BAD_USER_INPUT", 429: "UPSTREAM_ERROR", 500: "UPSTREAM_ERROR",
	} {
		response := f.expect(t, fmt.Sprintf("{a(status: %d)}", status), `{"a":null}`, "a "+code)
		same(t, "leaked", strings.Contains(response.Body, "private") || strings.Contains(response.Body, "127.0.0.1"), false)
	}
	f = start(t, "forward: [authorization]", schema, byPath)
	f.expect(t, "{a(status: 401)}", `{"a":null}`, "a UNAUTHENTICATED", "Authorization", "expired")
	f.expect(t, "{a(status: 401)}", `{"a":null}`, "a UNAUTHENTICATED")
	start(t, "forward: [accept-language]", schema, byPath).expect(t, "{a(status: 401)}", `{"a":null}`, "a UPSTREAM_ERROR", "Accept-Language", "fr")
}

func TestReplies(t *testing.T) {
	f := start(t, "", `
		type Query {
			id(p: String!): ID @http(get: "/{$args.p}")
			text(p: String!): String @http(get: "/{$args.p}")
			list(p: String!): [Int!] @http(get: "/{$args.p}", select: ".items | map(. + 1)")
		}
		type Mutation { done(p: String!): Boolean! @http(delete: "/{$args.p}", select: "true") }`,
		routes(map[string]handler{
			"/big":   answer(200, "18446744073709551615"),
			"/none":  answer(204, ""),
			"/empty": answer(200, ""),
			"/bom":   answer(200, "\uFEFF1\r\n"),
			"/word":  answer(201, "Created"),
			"/html":  answer(200, "<html>Sign in</html>"),
			"/half":  answer(200, `{"items":[1`, "Content-Type", "application/json"),
			"/cut":   answer(200, `1`, "Content-Length", "10"),
			"/endless": func(w http.ResponseWriter, _ *http.Request) {
				for err := error(nil); err == nil; {
					_, err = io.WriteString(w, strings.Repeat("1", 4096))
				}
			},
		}))
	f.expect(t, `{id(p: "big") bom: id(p: "bom")}`, `{"id":"18446744073709551615","bom":"1"}`, "")
	f.expect(t, `{id(p: "none") list(p: "empty")}`, `{"id":null,"list":null}`, "")
	f.expect(t, `{text(p: "word") digits: text(p: "big")}`, `{"text":"Created","digits":"18446744073709551615"}`, "")
	f.expect(t, `mutation {a: done(p: "none") b: done(p: "word")}`, `{"a":true,"b":true}`, "")
	f.expect(t, `{list(p: "big")}`, `{"list":null}`, "list BAD_UPSTREAM_DATA")
	for _, bad := range []string{"html", "half", "cut", "endless"} {
		f.expect(t, `{text(p: "`+bad+`") id(p: "bom")}`, `{"text":null,"id":"1"}`, "text BAD_UPSTREAM_DATA")
	}
}

func TestStatusInTheBody(t *testing.T) {
	f := start(t, `status: .code, select: .data, error: "if .code < 500 then {message, extensions: {reason}} else null end"`, `
		type Query { a(p: String!): Int @http(get: "/{$args.p}", nullOn: [404]) }
		type Mutation { b(p: String!): Int @http(post: "/{$args.p}") }`,
		routes(map[string]handler{
			"/ok":      answer(200, `{"code":200,"data":1}`),
			"/missing": answer(200, `{"code":"404","data":2}`),
			"/broken":  answer(200, `{"code":500,"message":"at Shop.java:12","data":3}`),
			"/refused": answer(200, `{"code":409,"message":"Sold out","reason":"STOCK"}`),
			"/odd":     answer(200, `{"code":0,"data":4}`),
			"/proxy":   answer(502, `<html>Bad gateway</html>`),
			"/page":    answer(200, `<html>Maintenance</html>`),
		}))
	f.expect(t, `{ok: a(p: "ok") missing: a(p: "missing")}`, `{"ok":1,"missing":null}`, "")
	same(t, "leaked", strings.Contains(f.expect(t, `{a(p: "broken")}`, `{"a":null}`, "a UPSTREAM_ERROR").Body, "java"), false)
	f.expect(t, `{a(p: "odd")}`, `{"a":null}`, "a BAD_UPSTREAM_DATA")
	f.expect(t, `{a(p: "proxy")}`, `{"a":null}`, "a UPSTREAM_ERROR")
	f.expect(t, `mutation {b(p: "page")}`, `{"b":null}`, "b OUTCOME_UNKNOWN")
	refusal := f.expect(t, `mutation {b(p: "refused")}`, `{"b":null}`, "b CONFLICT").JSON.Get("errors").Index(0)
	same(t, "passed on", refusal.Get("message").Text()+" "+refusal.Get("extensions").Get("reason").Text(), "Sold out STOCK")
}

func TestNullDoesNotDropAFilterFromHeadersOrForms(t *testing.T) {
	f := start(t, "", `
		type Query { parent: Parent @value(jq: "{}") }
		type Parent {
			header: Int @http(get: "/", headers: "{\"x-owner\": .owner}")
			form: Int @http(post: "/", read: true, form: "{owner}")
			claim: Int @http(get: "/", headers: "{\"x-user\": $claims.sub}")
			optional: Int @http(get: "/optional", headers: "{\"x-owner\": (.owner // null)}")
		}`, answer(200, "1"))
	f.expect(t, `{parent {header form claim optional}}`, `{"parent":{"header":null,"form":null,"claim":null,"optional":1}}`, "parent.claim UNAUTHENTICATED")
	same(t, "calls", f.lines(), "GET /optional")
}

func TestRedirects(t *testing.T) {
	const schema = `type Query { a(p: String!): Int @http(get: "/{$args.p}") } type Mutation { b: Int @http(post: "/moved") }`
	service := routes(map[string]handler{
		"/moved": answer(307, "", "Location", "here?a=1"), "/here?a=1": answer(200, "1"),
		"/away": answer(302, "", "Location", "//127.0.0.1:1/here"), "/loop": answer(302, "", "Location", "/loop"),
	})
	start(t, "", schema, service).expect(t, `{a(p: "moved")}`, `{"a":null}`, "a UPSTREAM_ERROR")
	f := start(t, "redirects: true", schema, service)
	f.expect(t, `{a(p: "moved")}`, `{"a":1}`, "")
	f.expect(t, `{a(p: "away")}`, `{"a":null}`, "a UPSTREAM_ERROR")
	f.expect(t, `{a(p: "loop")}`, `{"a":null}`, "a UPSTREAM_ERROR")
	f.take()
	f.expect(t, `mutation {b}`, `{"b":null}`, "b OUTCOME_UNKNOWN")
	same(t, "calls", f.lines(), "POST /moved")
}

func TestBatchPages(t *testing.T) {
	f := start(t, "", `
		type Query { posts: [Post!]! @value(jq: "[{id: 1}, {id: 2}]") }
		type Post {
			paged: [Row!] @http(get: "/rows?id={$keys}") @batch(key: ".id", match: ".id", next: "$response.links.next")
			unread: [Row!] @http(get: "/rows?id={$keys}") @batch(key: ".id", match: ".id")
		}
		type Row { n: Int! }`,
		routes(map[string]handler{
			"/rows?id=1&id=2": answer(200, `[{"id":2,"n":1}]`, "Link", `</a,b>; title="x, <y>; rel=next"; rel=prev, <?page=2>; REL="last Next"`),
			"/rows?page=2":    answer(200, `[{"id":"1","n":2},{"id":2,"n":3}]`),
		}))
	f.expect(t, `{posts {paged {n}}}`, `{"posts":[{"paged":[{"n":2}]},{"paged":[{"n":1},{"n":3}]}]}`, "")
	f.expect(t, `{posts {unread {n}}}`, `{"posts":[{"unread":null},{"unread":null}]}`, "posts.0.unread BAD_UPSTREAM_DATA, posts.1.unread BAD_UPSTREAM_DATA")
}

func TestReturnHeaders(t *testing.T) {
	f := start(t, "", `type Query { a: Int @value(jq: "1") } type Mutation { signIn: Int @http(post: "/", returnHeaders: ["set-cookie"]) }`,
		answer(200, "1", "Set-Cookie", "a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT", "Set-Cookie", "b=2", "X-Internal", "1"))
	header := f.expect(t, `mutation {signIn}`, `{"signIn":1}`, "").Header
	same(t, "cookies", strings.Join(header["Set-Cookie"], "|"), "a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT|b=2")
	same(t, "other header", header.Get("X-Internal"), "")
}

func TestTheLogHoldsNoSecret(t *testing.T) {
	f := start(t, "forward: [authorization]", `type Query { a(token: String!): Int @http(get: "/reset?token={$args.token}") }`,
		func(w http.ResponseWriter, r *http.Request) {
			answer(500, "database is down; "+r.RequestURI+" "+r.URL.Query().Get("token")+" "+r.Header.Get("Authorization"))(w, r)
		})
	f.expect(t, `{a(token: "secret+argument")}`, `{"a":null}`, "a UPSTREAM_ERROR", "Authorization", "Bearer secret-bearer")
	if log := f.Log(); strings.Contains(log, "secret") || !strings.Contains(log, "GET /reset: status 500") || !strings.Contains(log, "database is down") {
		t.Errorf("the log is %s", log)
	}
}

func TestAnUnchangedAnswerIsNotSentAgain(t *testing.T) {
	f := start(t, "", `type Query { a: Int @http(get: "/", select: ".n") @cache(staleIfError: "1h") }`, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("If-None-Match") == `"v1"` {
			w.WriteHeader(http.StatusNotModified)
		} else {
			answer(200, `{"n":1}`, "ETag", `"v1"`)(w, r)
		}
	})
	for _, version := range []string{"", `"v1"`, `"v1"`} {
		same(t, "degraded", f.expect(t, `{a}`, `{"a":1}`, "").Degraded(), "")
		same(t, "version", f.take()[0].header.Get("If-None-Match"), version)
	}
}

func TestAnErrorEventIsNoData(t *testing.T) {
	f := start(t, "", `type Query { ok: Int @value(jq: "1") }
		type Subscription { stock: Stock @http(get: "/", status: ".status", error: ".reason? // .") }
		type Stock { count: Int }`,
		answer(200, "data: {\"count\": 1}\n\nevent: error\ndata: {\"reason\": \"sold out\"}\n\nevent: error\ndata: plain words\n\nevent: error\n\n"+
			"event: error\ndata: {\"status\": 403, \"reason\": \"no\"}\n\ndata: {\"count\": 2}\n\n", "Content-Type", "text/event-stream"))
	post, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, f.URL, strings.NewReader(`{"query": "subscription { stock { count } }"}`))
	post.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(post)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var got []string
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if event, err := value.Parse(bytes.TrimPrefix(lines.Bytes(), []byte("data: "))); err == nil {
			got = append(got, event.Get("data").Get("stock").String())
			for _, e := range event.Get("errors").Items() {
				got = append(got, e.Get("extensions").Get("code").Text(), e.Get("message").Text())
			}
		}
	}
	same(t, "events", strings.Join(got, " | "), `{"count":1} | null | UPSTREAM_ERROR | sold out | null | UPSTREAM_ERROR | plain words | `+
		`null | UPSTREAM_ERROR | The service failed. | null | FORBIDDEN | no | {"count":2}`)
}
