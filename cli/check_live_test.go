package cli_test

import (
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/protoserve"
)

const (
	liveBooks = `
		type Query { book(id: ID!): Book @value(jq: "null"), search(filter: Filter): [Found!]! @value(jq: "[]") }
		type Mutation { rename(id: ID!): Book @value(jq: "null") }
		input Filter { genre: Genre!, words: String }
		enum Genre { POETRY PROSE }
		union Found = Book | Author
		type Book { id: ID!, title(upper: Boolean): String!, genre: Genre, authors: [Author!]! }
		type Author { name: String! }`
	liveStock = `syntax = "proto3";
		package shop;
		service Stock { rpc GetLevel(Key) returns (Reply); }
		message Key { string product_id = 1; }
		message Reply { Level level = 1; }
		message Level { int32 on_hand = 1; repeated string bins = 2; }`
)

// inLiveProject starts a GraphQL and a gRPC service, and moves the test into an empty folder.
func inLiveProject(t *testing.T, introspection bool) (books, stock string) {
	t.Chdir(t.TempDir())
	// A gateway is the GraphQL service.
	gw := gatewaytest.Start(t, map[string]string{"mainstay.yaml": fmt.Sprint("introspection: ", introspection), "schema.graphqls": liveBooks})
	server, err := protoserve.New(liveStock, nil)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return gw.URL, "http://" + listener.Addr().String()
}

func TestWhatIsImportedPassesCheckLive(t *testing.T) {
	books, stock := inLiveProject(t, true)
	mainstay(t, "import", "graphql", books, "--out", ".", "--service", "books").want(t, 0, "Imported 3 of 3 operations", "BOOKS_URL: by default "+books)
	mainstay(t, "import", "proto", stock, "--out", ".").want(t, 0, "Imported 1 of 1 operation")
	mainstay(t, "check", "--live", "--strict").want(t, 0, "4 fields compared")

	appendTo(t, "overlay.graphqls", "extend type Query { search: [Found!]! @timeout(after: \"1s\") }\n")
	mainstay(t, "import", "graphql", books, "--out", ".", "--service", "books", "--update", "--exclude", "search").
		want(t, 1, "Gone:\n  Query.search", "overlay.graphqls:9:21: the service no longer has Query.search")
}

func TestCheckLiveFindsEachDifference(t *testing.T) {
	books, stock := inLiveProject(t, true)
	golden.Write(t, "mainstay.yaml", fmt.Sprintf("services:\n  books: {url: %q}\n  stock: {url: %q}\n  old: {url: %[2]q, proto: [old.proto]}\n", books, stock))
	golden.Write(t, "old.proto", strings.Replace(liveStock, "int32 on_hand = 1", "int32 on_hand = 3", 1))
	golden.Write(t, "schema.graphqls", `
		type Query {
		  a: Int @graphql(service: "books", field: "nosuch")
		  book(id: String!, edition: Int): Novel @graphql(service: "books")
		  b: Novel @graphql(service: "books", field: "book", args: "{key: 1, id: 2}", types: "id: Int")
		  g: Novel @graphql(service: "books", field: "book")
		  search(filter: Filter): [Found!] @graphql(service: "books")
		  rename(id: ID!): Novel @graphql(service: "books")
		  c: Int @grpc(service: "stock", method: "shop.Stock/GetLevels")
		  d(productId: ID): Level @grpc(service: "stock", method: "shop.Stock/GetLevel", select: ".level")
		  e: Int @grpc(service: "stock", method: "shop.Stock/GetLevel", select: ".levl.onHand")
		  f: Int @grpc(service: "old", method: "shop.Stock/GetLevel", select: ".level.onHand")
		}
		input Filter { word: String }
		enum Genre { POETRY }
		union Found = Novel | Author
		type Novel { id: ID, titel: String, title: Boolean, genre: Genre, authors: Author, own: Int @value(jq: "1") }
		type Author { name: String! }
		type Level { onHand: Int, bins: String, colour: String }`)
	mainstay(t, "check").want(t, 0)
	mainstay(t, "check", "--live").want(t, 1,
		"schema.graphqls:3:5: Query.a: books has no field Query.nosuch",
		"Query.book(id:) is String!, but books has ID!",
		"Query.book: books has no argument book(edition:)",
		"Query.g: books needs the argument book(id: ID!)",
		"Query.rename: books has no field Query.rename",
		"Filter.word: books has no field Filter.word",
		"books needs the field Filter.genre: Genre!",
		"Novel.titel: books has no field Book.titel",
		"Novel.title is Boolean, but books has String!",
		"Novel.authors is Author, but books has [Author!]!",
		"Novel is in Found, but is no Found in books",
		"Found lacks the type Book",
		"Genre lacks the value PROSE",
		"Query.c: the service has no method shop.Stock/GetLevels",
		"Level.bins is String, but stock has repeated string bins",
		"Level.colour: shop.Level has no field colour",
		"Query.e: shop.Reply has no field levl",
		"Query.f: shop.Level.on_hand is field 3, which old does not have",
		"Query.b: `types` says that id is Int, but books has ID!",
		"Query.b: books has no argument book(key:)",
		"18 errors")
}

func TestCheckLiveSaysWhatItCouldNotCompare(t *testing.T) {
	books, _ := inLiveProject(t, false)
	down := httptest.NewServer(nil)
	down.Close()
	golden.Write(t, "schema.graphqls", `type Query { a: Int @graphql(service: "books") }`)
	for url, code := range map[string]int{books: 0, down.URL: 1} {
		golden.Write(t, "mainstay.yaml", "services:\n  books: {url: '"+url+"'}\n")
		mainstay(t, "check", "--live").want(t, code, "the fields of books were not compared")
	}
}
