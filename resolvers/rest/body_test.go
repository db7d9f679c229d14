package rest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"runtime"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

func TestMultipart(t *testing.T) {
	f := start(t, "", `
		scalar JSON
		type Query { find(v: JSON): Int @http(post: "/", multipart: "$args.v", read: true) }
		type Mutation { send(v: JSON): Int @http(post: "/", multipart: "$args.v") }`, answer(200, "1"))
	send := func(parts string) gatewaytest.Response {
		return f.Do(gatewaytest.Request{Query: `mutation($v: JSON) {send(v: $v)}`, Variables: json.RawMessage(`{"v":` + parts + `}`)})
	}
	for given, want := range map[string]string{
		`{"title": "é\r\n--", "n": 0, "none": null}`:                      `title|||"é\r\n--" n|||"0"`,
		`{"tag": ["a", null, true], "meta": {"name": "x"}}`:               `tag|||"a" tag|||"true" meta||application/json|"{\"name\":\"x\"}"`,
		`[{"a": 1}, {"a": 2}]`:                                            `a|||"1" a|||"2"`,
		`{"f": {"name": "é.png", "type": "image/png", "base64": "/wA="}}`: `f|é.png|image/png|"\xff\x00"`,
		`{"f": [{"base64": "_wA", "type": ""}, {"base64": null}]}`:        `f|f|application/octet-stream|"\xff\x00"`,
		`{"a\"\r\nX: y": {"name": "b\"; name=\"c", "base64": ""}}`:        `a"%0D%0AX: y|b"; name="c|application/octet-stream|""`,
	} {
		same(t, given, send(given).Errors(), "")
		sent := f.take()[0]
		_, params, _ := mime.ParseMediaType(sent.header.Get("Content-Type"))
		var got []string
		for parts := multipart.NewReader(strings.NewReader(sent.body), params["boundary"]); ; {
			part, err := parts.NextPart()
			if err != nil {
				same(t, "the end of "+given, err, io.EOF)
				break
			}
			content, _ := io.ReadAll(part)
			got = append(got, fmt.Sprintf("%s|%s|%s|%q", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), content))
		}
		same(t, given, strings.Join(got, " "), want)
	}
	for bad, reason := range map[string]string{
		`"text"`:                  "cannot be sent to the service.",
		`{"f": {"base64": "*"}}`:  "a file's content is not base64",
		`{"f": {"base64": 1234}}`: "a file's content is not base64",
		`{"f": {"base64": "", "type": "a/b\r\nX: y"}}`: "a file's type is not a media type",
	} {
		if response := send(bad); response.Errors() != "send BAD_USER_INPUT" || !strings.Contains(response.Body, reason) {
			t.Errorf("%s gave %s, want BAD_USER_INPUT with %q", bad, response.Body, reason)
		}
	}
	f.expect(t, `{a: find(v: {q: 1}) b: find(v: {q: 1})}`, `{"a":1,"b":1}`, "")
	same(t, "calls", f.lines(), "POST /")
}

func TestTextBodies(t *testing.T) {
	f := start(t, "", `
		scalar JSON
		type Query { find(type: String): Int @http(post: "/", text: "{type: $args.type, base64: \"AA==\"}", read: true) }
		type Mutation { send(v: JSON, type: String): Int @http(post: "/", text: "$args.v", headers: "{\"content-type\": $args.type}") }`,
		answer(200, "1"))
	for _, c := range []struct{ arguments, contentType, body string }{
		{`v: "# é\n\"x\""`, "text/plain; charset=utf-8", "# é\n\"x\""},
		{`v: "<é/>", type: "text/xml; charset=ISO-8859-1"`, "text/xml; charset=ISO-8859-1", "<\xe9/>"},
		{`v: {type: "image/png", base64: "/wA="}`, "image/png", "\xff\x00"},
		{`v: {base64: null}`, "", ""},
		{`v: null`, "", ""},
	} {
		f.expect(t, "mutation {send("+c.arguments+")}", `{"send":1}`, "")
		sent := f.take()[0]
		same(t, c.arguments, sent.header.Get("Content-Type"), c.contentType)
		same(t, c.arguments, sent.body, c.body)
	}
	f.expect(t, `mutation {send(v: [1])}`, `{"send":null}`, "send BAD_USER_INPUT")
	f.expect(t, `mutation {send(v: "日本", type: "text/plain; charset=latin1")}`, `{"send":null}`, "send BAD_USER_INPUT")
	f.expect(t, `{a: find(type: "a/a") b: find(type: "a/b")}`, `{"a":1,"b":1}`, "")
	same(t, "calls", f.lines(), "POST /, POST /")
}

func TestTextReplies(t *testing.T) {
	f := start(t, `select: .data, error: ".message? // ."`, `type Query {
		text(at: String!): String @http(get: "/{$args.at}", reply: TEXT)
		lines: [String!] @http(get: "/html", reply: TEXT, select: "split(\"\\n\")")
		json(at: String!): String @http(get: "/{$args.at}")
	}`, routes(map[string]handler{
		"/html":    answer(200, "<p>\n", "Content-Type", "text/html"),
		"/json":    answer(200, `{"data":"x"}`, "Content-Type", "application/json"),
		"/empty":   answer(200, ""),
		"/none":    answer(204, ""),
		"/latin":   answer(200, "{\"data\":\"caf\xe9\"}", "Content-Type", `application/json;charset="ISO-8859-1"`),
		"/sjis":    answer(200, "\x93\xfa\x96\x7b", "Content-Type", "text/csv; charset=Shift_JIS; header=present"),
		"/utf16":   answer(200, "\xfe\xff\x00\xe9", "Content-Type", "text/plain; charset=UTF-16"),
		"/binary":  answer(200, "\xff\x00", "Content-Type", "image/png"),
		"/refused": answer(400, `{"message":"No."}`),
		"/plain":   answer(400, "No."),
	}))
	for at, want := range map[string]string{"html": "<p>\n", "json": `{"data":"x"}`, "empty": "", "none": "null", "sjis": "日本", "utf16": "é"} {
		response := f.Query(`{text(at: "` + at + `")}`)
		same(t, at, response.JSON.Get("data").Get("text").Text()+response.Errors(), want)
		same(t, "Accept", f.take()[0].header.Get("Accept"), "*/*")
	}
	f.expect(t, `{lines json(at: "latin")}`, `{"lines":["<p>",""],"json":"café"}`, "")
	f.expect(t, `{json(at: "json") text(at: "json")}`, `{"json":"x","text":"{\"data\":\"x\"}"}`, "")
	f.expect(t, `{text(at: "binary")}`, `{"text":null}`, "text BAD_UPSTREAM_DATA")
	for _, at := range []string{"refused", "plain"} {
		same(t, at, f.Query(`{text(at: "`+at+`")}`).JSON.Get("errors").Index(0).Get("message").Text(), "No.")
	}
}

func TestARepeatedNameCannotMakeAHugeRequest(t *testing.T) {
	f := start(t, "", `
		scalar JSON
		type Query { ok: Int @value(jq: "1") }
		type Mutation {
			form(v: JSON): Int @http(post: "/", form: "$args.v")
			multipart(v: JSON): Int @http(post: "/", multipart: "$args.v")
			headers(v: JSON): Int @http(post: "/", headers: "$args.v")
		}`, answer(200, "1"))
	input := func(nameSize, items int) json.RawMessage {
		return json.RawMessage(`{"v":{"` + strings.Repeat("n", nameSize) + `":[1` + strings.Repeat(",1", items-1) + `]}}`)
	}
	for _, field := range []string{"form", "multipart", "headers"} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		response := f.Do(gatewaytest.Request{Query: "mutation($v: JSON) {" + field + "(v: $v)}", Variables: input(60_000, 30_000)})
		runtime.ReadMemStats(&after)
		if !strings.Contains(response.Body, "limits.request") || !strings.Contains(response.Body, `"outcome":"FAILED"`) {
			t.Errorf("%s: got %s", field, response.Body)
		}
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20<<20 {
			t.Errorf("%s: refusing 120 kB took %d MB", field, allocated>>20)
		}
	}
	same(t, "calls", f.lines(), "")

	// Each of these is within limits.request, but together they are past limits.memory.
	query := "mutation($v: JSON) {"
	for i := range 8 {
		query += fmt.Sprintf(" a%d: form(v: $v)", i)
	}
	response := f.Do(gatewaytest.Request{Query: query + "}", Variables: input(5_000, 5_000)})
	if calls := len(f.take()); calls != 5 || !strings.Contains(response.Body, "limits.memory") || strings.Contains(response.Body, "UNKNOWN") {
		t.Errorf("%d calls gave %s", calls, response.Body)
	}
}
