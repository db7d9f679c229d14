package typed_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/typed/internal/library"
)

func TestDriftIsRefused(t *testing.T) {
	s := start(t, nil)
	for _, c := range []struct{ from, to, names string }{
		{"  minutes: Int!", "  minutes: Int!\n  director: String", "Film.director"},
		{"  minutes: Int!", "", "Film.minutes"},
		{"  minutes: Int!", "  minutes: Float!", "Film.minutes"},
		{"  minutes: Int!", "  minutes: Int! @goField(forceResolver: true)", "Film.minutes"},
		{"  minutes: Int!", "  minutes: Int! @hasRole", "Film.minutes"},
		{"  minutes: Int!", `  minutes: Int! @value(jq: "1")`, "Film.minutes"},
		{"  books: [Book!]!\n  book(", "  newest: Book\n  books: [Book!]!\n  book(", "Query.newest"},
		{"book(id: ID!)", "book(id: Int!)", "Query.book"},
		{"  items: [Item!]!", "", "Query.items"},
		{"  cost: Int @hasRole", "  cost: Int @hasRole(role: READER)", "Book.cost"},
		{"role: Role! = ADMIN) on", "role: Role! = READER) on", "Book.cost"},
		{"  AUDIO", "  AUDIO\n  BRAILLE", "Format"},
		{"  to: Int!", "  to: Int!\n  step: Int", "Range.step"},
		{"Book | Film | Author", "Book | Film | Author | Cover", "Found"},
	} {
		s.Write("library.graphqls", strings.Replace(library.Schema, c.from, c.to, 1))
		if err := s.Reload(); err == nil || !strings.Contains(err.Error(), c.names) || !strings.Contains(err.Error(), "mainstay generate") {
			t.Errorf("after %q became %q: %v", c.from, c.to, err)
		}
	}
}

func TestProtectionsChangeWithoutGenerating(t *testing.T) {
	s := start(t, nil)
	s.Write("library.graphqls", strings.NewReplacer(
		"fail(how: String!): String\n", `"Described." fail(how: String!): String @fallback(value: "new") @timeout(after: "9s")`+"\n",
		"words: Int! = 2", "words: Int! = 1",
	).Replace(library.Schema))
	if err := s.Reload(); err != nil {
		t.Fatal(err)
	}
	answers(t, s.ask(`{fail(how: "plain") book(id: 1) {excerpt}}`), `{"fail":"new","book":{"excerpt":"Tides"}}`, "fail UPSTREAM_ERROR FALLBACK")
}

func TestDirectiveWithNoFunctionIsRefused(t *testing.T) {
	s := start(t, nil)
	cfg := s.Config()
	cfg.Directives.HasRole = nil
	_, err := gateway.New(filepath.Join(s.Dir, "mainstay.yaml"), gateway.WithResolvers(library.NewExecutableSchema(cfg)))
	if err == nil || !strings.Contains(err.Error(), "@hasRole is used in the schema, but has no implementation") {
		t.Errorf("got %v", err)
	}
}
