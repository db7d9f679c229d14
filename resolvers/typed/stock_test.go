package typed_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/graphql"
	"github.com/google/go-cmp/cmp"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/resolvers/typed"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library/stock"
)

// outcome is the part of a response that the two executors must agree on.
type outcome struct {
	Data       any
	Errors     []string
	Extensions map[string]any
}

func ask(t *testing.T, h http.Handler, req gatewaytest.Request) outcome {
	t.Helper()
	body, _ := json.Marshal(req)
	post := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/graphql", bytes.NewReader(body))
	post.Header = http.Header{"Content-Type": {"application/json"}, "Greeting": {"Hei"}, "Role": req.Header["Role"]}
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, post)
	var response struct {
		Data   any
		Errors []struct {
			Message string
			Path    []any
		}
		Extensions map[string]any
	}
	if err := json.Unmarshal(recorder.Body.Bytes(), &response); err != nil {
		t.Fatalf("%s: %v", recorder.Body, err)
	}
	got := outcome{Data: response.Data, Extensions: response.Extensions}
	for _, err := range response.Errors {
		// gqlgen carries an argument's path on past the field's, where the spec ends it.
		if len(err.Path) > 0 && err.Path[0] == "describe" {
			err.Path = err.Path[:1]
		}
		got.Errors = append(got.Errors, fmt.Sprint(err.Path, err.Message))
	}
	slices.Sort(got.Errors)
	return got
}

func showEveryError(b *typed.Bindings) { b.SetErrorPresenter(graphql.DefaultErrorPresenter) }

func TestSameResultsAsGqlgen(t *testing.T) {
	ours, theirs := start(t, nil, showEveryError).Gateway, stock.Handler()
	const book = `id title subtitle isbn format price rating inPrint published shelf tags awards cover {colour} cost edition excerpt long: excerpt(words: 3) path loans`
	for _, c := range []struct{ query, variables string }{
		{query: `{books {` + book + `}}`},
		{query: `{a: book(id: 1) {blurb loans} b: book(id: 3) {blurb} c: book(id: 9) {id}}`},
		{query: `{items {__typename id title ... on Book {isbn path} ... on Film {minutes}}}`},
		{query: `{search {__typename ... on Item {id} ... on Author {name greeting books {title author {secret}}}}}`},
		{query: `{shelves {title path} vault {gold} settings {theme width} again {again {book(id: 2) {title}}}}`},
		{query: `{describe}`},
		{query: `{describe(filter: null, changes: null, ids: null, note: null)}`},
		{query: `{describe(filter: {}, changes: {}, ids: [])}`},
		{query: `{describe(filter: {tag: null, pages: null, format: null}, changes: {theme: null}, ids: 7)}`},
		{query: `{describe(filter: {title: "Sea", tag: "x", maxPrice: "3.50", author: "A", pages: {from: 1, to: 2}, or: [{format: AUDIO}]}, role: ADMIN)}`},
		{`query($f: Filter, $c: Changes, $ids: [ID!]) {describe(filter: $f, changes: $c, ids: $ids)}`, `{"f": {"tag": null, "or": [{}]}, "c": {"width": 3}, "ids": [1, "b"]}`},
		{`query($tag: String) {describe(filter: {tag: $tag})}`, `{"tag": null}`},
		{query: `{describe(note: "long")}`},
		{query: `{describe(filter: {or: [{}, {title: "Too long"}]})}`},
		{query: `{describe(filter: {pages: {from: 2, to: 1}})}`},
		{query: `{describe(filter: {maxPrice: "free"})}`},
		{query: `{scalars}`},
		{query: `{scalars(at: "2020-01-02T03:04:05Z", map: {a: [1, 2.5, null]}, any: "x", point: "3,4", opaque: "o", isbn: "i", ratio: 2)}`},
		{`query Named($n: Int) {it: selected(limit: $n) {name secret ...F}} fragment F on Author {books {title}}`, `{"n": 3}`},
		{query: `{a: fail(how: "plain") b: fail(how: "gqlerror") c: fail(how: "coded") d: fail(how: "list") e: fail(how: "added") f: fail(how: "addedPlain")}`},
		{query: `{failCore(how: "gqlerror")}`},
		{query: `mutation {a: count {n} b: count {n}}`},
	} {
		for _, role := range []string{"ADMIN", "READER"} {
			req := gatewaytest.Request{Query: c.query, Variables: json.RawMessage(c.variables), Header: http.Header{"Role": {role}}}
			want := ask(t, theirs, req)
			if want.Data == nil && !strings.Contains(c.query, "describe") && !strings.Contains(c.query, "failCore") {
				t.Errorf("%s has no data to compare: %v", c.query, want.Errors)
			}
			if diff := cmp.Diff(want, ask(t, ours, req)); diff != "" {
				t.Errorf("%s as %s (-gqlgen +ours):\n%s", c.query, role, diff)
			}
		}
	}
}

func TestRandomQueriesMatchGqlgen(t *testing.T) {
	ours, theirs := start(t, nil, showEveryError).Gateway, stock.Handler()
	schema := gqlparser.MustLoadSchema(&ast.Source{Input: library.Schema})
	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		req := gatewaytest.Request{Query: selection(random, schema, schema.Query, 4), Header: http.Header{"Role": {"ADMIN"}}}
		if diff := cmp.Diff(ask(t, theirs, req), ask(t, ours, req)); diff != "" {
			t.Fatalf("%s (-gqlgen +ours):\n%s", req.Query, diff)
		}
	}
}

func selection(random *rand.Rand, schema *ast.Schema, def *ast.Definition, depth int) string {
	parts := []string{"__typename"}
	if def.IsAbstractType() {
		for _, member := range schema.PossibleTypes[def.Name] {
			parts = append(parts, "... on "+member.Name+selection(random, schema, member, depth))
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	for _, field := range def.Fields {
		child := schema.Types[field.Type.Name()]
		// After a non-null field fails, executors are free to report different errors beside it.
		skip := len(field.Arguments) > 0 && field.Name != "excerpt" || field.Name == "blurb" || strings.HasPrefix(field.Name, "__")
		if skip || random.IntN(3) > 0 || depth == 0 && !child.IsLeafType() {
			continue
		}
		part := fmt.Sprintf("%s_%s: %[2]s", def.Name, field.Name)
		if !child.IsLeafType() {
			part += selection(random, schema, child, depth-1)
		}
		parts = append(parts, part)
	}
	return "{" + strings.Join(parts, " ") + "}"
}
