package schema_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/text/encoding/unicode"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/schema"
)

const settings = `
auth: {jwks: "https://issuer.example/keys", issuer: issuer, audience: shop}
services:
  catalog: {url: "http://127.0.0.1:4001"}
  social: {url: "http://127.0.0.1:4002", timeout: 2s, select: .data, forward: [authorization]}
`

// project writes a project in a new directory, and returns its settings.
func project(t testing.TB, sdl string) *config.Config {
	t.Helper()
	dir := t.TempDir()
	golden.Write(t, filepath.Join(dir, "schema.graphqls"), sdl)
	golden.Write(t, filepath.Join(dir, config.DefaultFile), settings)
	return loadSettings(t, filepath.Join(dir, config.DefaultFile))
}

func loadSettings(t testing.TB, file string) *config.Config {
	t.Helper()
	cfg, problems := config.Load(file)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return cfg
}

func mustLoad(t testing.TB, sdl string) *schema.Schema {
	t.Helper()
	s, problems := schema.Load(project(t, sdl), nil)
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return s
}

// An archive's "bindings" file, if it has one, lists what the program binds to Go.
func TestMistakes(t *testing.T) {
	golden.Run(t, func(t *testing.T) string {
		if _, err := os.Stat(config.DefaultFile); err != nil {
			golden.Write(t, config.DefaultFile, settings)
		}
		var bound map[string]bool
		if text, err := os.ReadFile("bindings"); err == nil {
			bound = map[string]bool{}
			for name := range strings.FieldsSeq(string(text)) {
				bound[name] = true
			}
		}
		_, problems := schema.Load(loadSettings(t, config.DefaultFile), bound)
		return problems.Error()
	})
}

func TestModel(t *testing.T) {
	s := mustLoad(t, `
		schema { query: Root, mutation: Writes }
		type Root { post(id: ID!): Post! @http(service: "catalog", get: "/posts/{$args.id}", nullOn: 404) }
		type Post {
			userID: ID, HTMLBody: String, tagIDs: [ID], line2Text: String, title: String
			author: User @http(service: "social", get: "/users?id={$keys}") @batch(key: ".userID", match: ".id")
				@hedge(after: "50ms") @cache(staleIfError: "1h") @fallback(value: {id: 7})
			likes: Int @core @graphql(service: "social") @timeout(after: "3s")
		}
		type User { id: ID! }
		type Job { id: ID!, status: String! }
		type Writes {
			buy: Job @http(service: "catalog", post: "/", body: "$callback", returnHeaders: "set-cookie")
				@idempotent(token: true) @async(finish: CALLBACK)
			token: ID! @token(for: "buy")
		}
		extend type Root { job(id: ID!): Job! @result(of: "buy") }`)
	root, post, buy := s.Objects["Root"].Fields, s.Objects["Post"].Fields, s.Objects["Writes"].Fields["buy"]
	golden.Equal(t, "the roots", []any{root["post"].Root, buy.Root, post["likes"].Root == ""}, "[query mutation true]")
	golden.Equal(t, "the root's fields", len(root), "2")
	golden.Equal(t, "nullOn", root["post"].Source.(*schema.HTTP).NullOn, "[404]")
	for name, snake := range map[string]string{"userID": "user_id", "HTMLBody": "html_body", "tagIDs": "tag_ids", "line2Text": "line2_text", "title": ""} {
		golden.Equal(t, name, post[name].SnakeName, snake)
	}
	author := post["author"]
	golden.Equal(t, "the service's defaults", []any{author.Timeout, author.Source.(*schema.HTTP).Select}, "[2s .data]")
	golden.Equal(t, "the protections", []any{author.Batch.Max, author.Hedge, author.Cache.TTL, author.Cache.StaleIfError}, "[100 50ms 0s 1h0m0s]")
	golden.Equal(t, "the fallback", author.Fallback, `{"__typename":"User","id":"7"}`)
	golden.Equal(t, "likes", []any{post["likes"].Core, post["likes"].Timeout, post["likes"].Source.(*schema.GraphQL).Field}, "[true 3s likes]")
	golden.Equal(t, "@async", []any{buy.Async.Wait, buy.Async.Expires, buy.Async.Finish}, "[10s 24h0m0s CALLBACK]")
	golden.Equal(t, "returnHeaders", buy.Source.(*schema.HTTP).ReturnHeaders, "[Set-Cookie]")
	if root["job"].Source.(*schema.Result).Of != buy || s.Objects["Writes"].Fields["token"].Source.(*schema.Token).For != buy {
		t.Error("@result and @token are not tied to their mutation")
	}
}

func TestAuthIsJoined(t *testing.T) {
	s := mustLoad(t, `
		type Query @auth(scopes: ["root"]) { doc: Doc! @value(jq: "{}") @auth(scopes: ["field", "root"]), any: Any! @value(jq: "{}") }
		interface Owned @auth(scopes: ["interface"]) { owner: String @auth(scopes: ["owner"]) }
		union Any @auth(scopes: ["union"]) = Doc
		type Doc implements Owned { owner: String, title: String }
		extend type Doc @auth`)
	doc := s.Objects["Doc"]
	golden.Equal(t, "Doc", doc.Auth.Scopes, "[interface union]")
	golden.Equal(t, "Doc.owner", doc.Fields["owner"].Auth.Scopes, "[owner]")
	golden.Equal(t, "Doc.title", doc.Fields["title"].Auth, "<nil>")
	golden.Equal(t, "Query.doc", s.Objects["Query"].Fields["doc"].Auth.Scopes, "[field interface root union]")
	golden.Equal(t, "Query.any", s.Objects["Query"].Fields["any"].Auth.Scopes, "[root union]")
}

func TestWhatClientsSee(t *testing.T) {
	// A schema may hold the declarations that were printed for its editor.
	sdl := mustLoad(t, schema.Directives+schema.GoDirectives+`
		schema { query: Root }
		scalar JSON @specifiedBy(url: "https://www.rfc-editor.org/rfc/rfc8259") @goModel(model: "x.JSON")
		input By @oneOf { id: ID @goField(omittable: true), name: String }
		"""Ends in \""" and a \ too"""
		type Root { find(by: By, note: String = "a\tb \u0007 é"): JSON! @value(jq: "1") @auth @deprecated(reason: "Old.") }`).SDL()
	for _, hidden := range []string{"@value", "@auth", "@go", "Mainstay", "__schema"} {
		if strings.Contains(sdl, hidden) {
			t.Errorf("clients see %s in:\n%s", hidden, sdl)
		}
	}
	for _, shown := range []string{"@specifiedBy(", "@oneOf", `@deprecated(reason: "Old.")`, "directive @defer(if: Boolean! = true", "directive @stream("} {
		if !strings.Contains(sdl, shown) {
			t.Errorf("clients do not see %s in:\n%s", shown, sdl)
		}
	}
	again, err := gqlparser.LoadSchema(&ast.Source{Input: sdl})
	if err != nil {
		t.Fatalf("%v in:\n%s", err, sdl)
	}
	golden.Equal(t, "the description", again.Query.Description, `Ends in """ and a \ too`)
	golden.Equal(t, "the default", again.Query.Fields.ForName("find").Arguments.ForName("note").DefaultValue.Raw, "a\tb \a é")
}

func TestInspectTrustsAGoProject(t *testing.T) {
	cfg := project(t, `
		directive @hasRole(role: String!) on FIELD_DEFINITION
		type Query { todos: [Todo!]! @hasRole(role: "admin") }
		type Todo { owner: String @timeout(after: "1s") }`)
	if _, problems := schema.Inspect(cfg); len(problems) != 3 {
		t.Errorf("without gqlgen.yml the problems are:\n%v", problems)
	}
	golden.Write(t, filepath.Join(filepath.Dir(cfg.File), "gqlgen.yml"), "")
	s, problems := schema.Inspect(cfg)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	golden.Equal(t, "the source", fmt.Sprintf("%T", s.Objects["Query"].Fields["todos"].Source), "*schema.Go")
}

func TestSavedOnWindows(t *testing.T) {
	const sdl = "\"\"\"\r\nCafé\r\n\"\"\"\r\ntype Query {\r\n  a: Strng! @value(jq: \"1\")\r\n}\r\n"
	utf16, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(sdl)
	for _, saved := range []string{sdl, "\uFEFF" + sdl, utf16} {
		if _, problems := schema.Load(project(t, saved), nil); len(problems) != 1 || problems[0].Line != 5 || problems[0].Column != 6 {
			t.Errorf("%q: %v", saved, problems)
		}
	}
}

// large has one operation and two types for each of n.
func large(n int, typeSuffix string) string {
	var sdl strings.Builder
	sdl.WriteString("interface Node { id: ID! }\n")
	for i := range n {
		fmt.Fprintf(&sdl, `
			extend type Query { thing%[1]d(id: ID!, by: By%[1]d): Thing%[1]d%[2]s! @http(service: "catalog", get: "/t%[1]d/{$args.id}?q?={$args.by.name}") }
			input By%[1]d { name: String = "a" }
			type Thing%[1]d implements Node {
				id: ID!, name: String @value(jq: ".name_%[1]d | ascii_downcase"), a: Int, b: Int, c: Int
				next: Node @http(service: "social", get: "/n%[1]d?id={$keys}") @batch(key: ".next", match: ".id") @fallback(value: {__typename: "Thing%[1]d", id: 1})
			}`, i, typeSuffix)
	}
	return sdl.String()
}

func TestMemoryGrowsLinearly(t *testing.T) {
	allocated := func(n int) uint64 {
		cfg := project(t, large(n, ""))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, problems := schema.Load(cfg, nil); len(problems) > 0 {
			t.Fatal(problems[0])
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	if few, many := allocated(50), allocated(500); many > 11*few {
		t.Errorf("ten times the schema takes %d times the memory", many/few)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{1000, 5000} {
		for name, suffix := range map[string]string{"sound": "", "misspelt": "x"} {
			b.Run(fmt.Sprintf("%d/%s", n, name), func(b *testing.B) {
				cfg := project(b, large(n, suffix))
				b.ReportAllocs()
				for b.Loop() {
					_, _ = schema.Load(cfg, nil)
				}
			})
		}
	}
}
