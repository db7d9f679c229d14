package graphql_test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	gophers "github.com/graph-gophers/graphql-go"
	"github.com/graph-gophers/graphql-go/relay"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/graphql"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
)

const books = `
schema { query: Root, mutation: Writes }
"A point in time."
scalar Time
type Root {
  "Finds a book."
  book(id: ID!): Book
  search(filter: Filter = {genre: POETRY, words: ["a \"b\""]}): [Found!]!
  root: Root!
}
type Writes { rename(id: ID!, title: String!): Book! }
input Filter { genre: Genre, words: [String!] }
enum Genre { POETRY, PROSE @deprecated(reason: "Too wide.") }
interface Node { id: ID! }
union Found = Book | Author
type Book implements Node { id: ID!, title(upper: Boolean = false): String!, printed: Time }
type Author implements Node { id: ID! }
`

type (
	root   struct{}
	book   struct{ title string }
	author struct{}
	found  struct{ book *book }
	filter struct {
		Genre *string
		Words *[]string
	}
)

func (root) Book(args struct{ ID gophers.ID }) *book { return &book{"Book " + string(args.ID)} }
func (r root) Root() root                            { return r }
func (root) Rename(args struct {
	ID    gophers.ID
	Title string
}) *book {
	return &book{args.Title}
}

func (root) Search(args struct{ Filter filter }) []found {
	return []found{{&book{*args.Filter.Genre}}, {}}
}
func (f found) ToBook() (*book, bool)     { return f.book, f.book != nil }
func (f found) ToAuthor() (*author, bool) { return &author{}, f.book == nil }
func (*author) ID() gophers.ID            { return "a" }
func (*book) ID() gophers.ID              { return "b" }
func (*book) Printed() *gophers.Time      { return nil }
func (b *book) Title(args struct{ Upper bool }) string {
	if args.Upper {
		return strings.ToUpper(b.title)
	}
	return b.title
}

// startBooks starts a service that another library serves, and that needs a key.
func startBooks(t *testing.T) (url string) {
	handler := &relay.Handler{Schema: gophers.MustParseSchema(books, &root{}, gophers.UseStringDescriptions())}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "hunter2" {
			http.Error(w, `{"errors": [{"message": "Sign in."}]}`, http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/graphql"
}

func run(t *testing.T, opts importer.Options, source string, headers ...string) map[string]string {
	t.Helper()
	opts.Dir, opts.Service = cmp.Or(opts.Dir, t.TempDir()), cmp.Or(opts.Service, "books")
	if _, err := graphql.Import(t.Context(), graphql.Options{Options: opts, Sources: []string{source}, Headers: headers}); err != nil {
		t.Fatal(err)
	}
	return importertest.Read(t, opts.Dir)
}

func TestEachSourceGivesAWorkingProject(t *testing.T) {
	url := startBooks(t)
	introspected, err := gophers.MustParseSchema(books, nil, gophers.UseStringDescriptions()).ToJSON()
	if err != nil {
		t.Fatal(err)
	}
	settings := run(t, importer.Options{}, url, "X-Key: hunter2")["mainstay.yaml"]
	importertest.Contains(t, settings, "url: ${BOOKS_URL:-"+url+"}", "x-key: ${BOOKS_KEY:-}", "!hunter2")

	for name, source := range map[string][]string{
		"SDL":                    {importertest.File(t, "books.graphql", books)},
		"SDL saved on Windows":   {importertest.File(t, "BOOKS.GQL", "\uFEFF"+strings.ReplaceAll(books, "\n", "\r\n"))},
		"introspection":          {importertest.File(t, "books.json", string(introspected))},
		"introspection, in data": {importertest.File(t, "books.json", `{"data":`+string(introspected)+"}")},
		"URL":                    {url, "X-Key: hunter2"},
	} {
		t.Run(name, func(t *testing.T) {
			files := run(t, importer.Options{}, source[0], source[1:]...)
			importertest.Contains(t, files["books.graphqls"],
				`"Finds a book." book(id: ID!): Book @graphql(service: "books") @core`, `PROSE @deprecated(reason: "Too wide.")`, "root: Query!")
			files["mainstay.yaml"] = settings
			g := importertest.Serve(t, files, map[string]string{"BOOKS_KEY": "hunter2"})
			importertest.Expect(t, g, `{ root { book(id: 7) { title(upper: true) printed } } search { ... on Node { id } ... on Book { title } } }`,
				`{"root":{"book":{"title":"BOOK 7","printed":null}},"search":[{"id":"b","title":"POETRY"},{"id":"a"}]}`)
			importertest.Expect(t, g, `mutation { rename(id: 1, title: "New") { title } }`, `{"rename":{"title":"New"}}`)
		})
	}
}

func TestOnlyTheTypesInUseAreKept(t *testing.T) {
	files := run(t, importer.Options{Choices: importer.Choices{Operations: []string{"Query.*"}, Exclude: []string{"search"}}}, importertest.File(t, "b.graphql", books))
	importertest.Contains(t, files["books.graphqls"], "interface Node", "!Author", "!Filter", "!Mutation")
}

func TestNamesThatTheProjectHas(t *testing.T) {
	dir := importertest.Write(t, map[string]string{"mainstay.yaml": "", "schema.graphqls": `
		scalar Time
		type Book { pages: Int }
		input Filter { other: Int }
		type Query { book(filter: Filter): Book @value(jq: "null") }`})
	url := startBooks(t)
	files := run(t, importer.Options{Dir: dir}, url, "X-Key: hunter2")
	importertest.Contains(t, files["books.graphqls"], `booksBook(id: ID!): BooksBook @graphql(service: "books", field: "book")`, "!scalar Time",
		"Query.search: left out, as the project has another Book, and the service needs that name")
	importertest.Expect(t, importertest.Serve(t, files, map[string]string{"BOOKS_KEY": "hunter2"}),
		`{ booksBook(id: 1) { __typename title } }`, `{"booksBook":{"__typename":"BooksBook","title":"Book 1"}}`)
}

func TestIrregularSchemas(t *testing.T) {
	files := run(t, importer.Options{}, importertest.File(t, "s.graphql", `
		directive @http(url: String) on FIELD_DEFINITION
		extend type Query { user(where: Missing): User @http(url: "/x"), _service: String }
		type Mutation { save: Saved }
		type Subscription { changed: User! }
		type Saved { user: User, again: Mutation }
		interface Node { id: ID! }
		type User implements Node @key(fields: "id") { id: ID! @deprecated(reason: "Use login."), id: ID!, pet: Missing }
		extend type User { name: String }`))
	importertest.Contains(t, files["books.graphqls"], `type User implements Node { "Deprecated. Use login." id: ID! name: String }`, "!@http", "!_service",
		`type Subscription { changed: User! @graphql(service: "books") }`,
		"Query.user(where:): left out, as the service does not define Missing", "Saved.again: left out, as it returns Mutation")
}

func TestRefusals(t *testing.T) {
	for want, source := range map[string]string{
		"status 401":                  startBooks(t),
		"s.graphql:2:":                importertest.File(t, "s.graphql", "type Query {\n a: ! }"),
		"has no Query":                importertest.File(t, "s.graphql", "type A { a: Int }"),
		"it has no __schema":          importertest.File(t, "s.json", `{"openapi": "3.0.0"}`),
		`introspection: "Turned off"`: importertest.File(t, "s.json", `{"errors": [{"message": "Turned off"}]}`),
		"is not a GraphQL name": importertest.File(t, "s.json", `{"__schema": {"queryType": {"name": "Q"}, "types": [{"kind": "OBJECT", "name": "Q",
			"fields": [{"name": "a: Int @value(jq: \"$headers\") b", "type": {"kind": "SCALAR", "name": "Int"}}]}]}}`),
	} {
		dir := t.TempDir()
		_, err := graphql.Import(t.Context(), graphql.Options{Options: importer.Options{Dir: dir}, Sources: []string{source}})
		if err == nil || !strings.Contains(err.Error(), want) || len(importertest.Read(t, dir)) > 0 {
			t.Errorf("got %v, want no file and %q", err, want)
		}
	}
}
