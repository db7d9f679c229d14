package plugin_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/99designs/gqlgen/api"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/resolvers/typed/plugin"
)

const module = "github.com/mainstay/mainstay"

const settings = `
schema: ["*.graphqls"]
exec: {layout: follow-schema, dir: graph}
model: {filename: graph/model/models_gen.go}
resolver: {layout: follow-schema, dir: graph}
skip_mod_tidy: true
`

// enter moves into a new module that has this one and its dependencies.
func enter(t *testing.T, files map[string]string) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the go command")
	}
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	files["go.sum"] = read(t, filepath.Join(root, "go.sum"))
	files["go.mod"] = strings.Replace(read(t, filepath.Join(root, "go.mod")), module, "app", 1) +
		"\nrequire " + module + " v0.0.0\nreplace " + module + " => " + root + "\n"
	t.Chdir(t.TempDir())
	for name, text := range files {
		write(t, name, text)
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func generate() error {
	cfg, err := plugin.LoadConfig()
	if err != nil {
		return err
	}
	return plugin.Generate(cfg)
}

func TestMoveFromGqlgen(t *testing.T) {
	const schema = "type Query { user(id: ID!): User }\ntype User { id: ID! nick: String pet: Pet }\ninterface Pet { name: String! }\ntype Cat implements Pet { name: String! }\n"
	enter(t, map[string]string{
		"gqlgen.yml": settings + "autobind: [app/pb]\nautobind_getter_haser: true\nreturn_pointers_in_unmarshalinput: true\nomit_slice_element_pointers: true\n",
		"a.graphqls": schema,
		"pb/pb.go": `package pb
			type User struct{ id, nick string }
			func (u *User) GetID() string { return u.id }
			func (u *User) GetNick() string { return u.nick }
			func (u *User) HasNick() bool { return u.nick != "" }
			type Pet interface{ Name() string }
			type Cat interface{ Pet; Purr() }`,
		"graph/mine.generated.go": "package graph\n\nconst mine = 1\n",
	})
	cfg, err := plugin.LoadConfig()
	if err != nil {
		t.Fatal(err)
	}
	cfg.SkipValidation = true
	if err := api.Generate(cfg); err != nil {
		t.Fatal(err)
	}
	const body = "_ = mine // written by hand\n\treturn nil, nil"
	write(t, "graph/a.resolvers.go", strings.Replace(read(t, "graph/a.resolvers.go"), `panic(fmt.Errorf("not implemented: User - user"))`, body, 1))

	// Saved by an editor on Windows.
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	write(t, "gqlgen.yml", windows(read(t, "gqlgen.yml")))
	write(t, "a.graphqls", windows(schema+`
		extend type Query { added(in: [In!]): [Thing!] @fallback(value: []) remote: Thing @http(service: "s", get: "/") }
		input In { n: Int }
		type Thing { computed: Int @value(jq: "1") called: Int @http(service: "s", get: "/") sum: Int @goField(batch: true) }`))
	if err := generate(); err != nil { // which compiles it too
		t.Fatal(err)
	}
	stubs := read(t, "graph/a.resolvers.go")
	for text, want := range map[string]bool{body: true, ") Added(": true, ") Sum(ctx context.Context, objs ": true, ") Remote(": false, ") Called(": false, ") Computed(": false} {
		if strings.Contains(stubs, text) != want {
			t.Errorf("%q should be there: %t\n%s", text, want, stubs)
		}
	}
	if _, err := os.Stat("graph/a.generated.go"); err == nil {
		t.Error("gqlgen's executor is still there")
	}

	before := read(t, "graph/root_.generated.go") + read(t, "graph/model/models_gen.go") + stubs
	write(t, "b.graphqls", "extend type Query { broken: Missing }")
	if err := generate(); err == nil || !strings.Contains(err.Error(), "b.graphqls:1") {
		t.Errorf("got %v", err)
	}
	if before != read(t, "graph/root_.generated.go")+read(t, "graph/model/models_gen.go")+read(t, "graph/a.resolvers.go") {
		t.Error("a failed run changed the code")
	}
}

// Each line that has a comment must be refused with those words, and no other line.
const unrunnable = `directive @guard(level: Int) on FIELD_DEFINITION | OBJECT | ARGUMENT_DEFINITION | INPUT_FIELD_DEFINITION | ENUM_VALUE | SCHEMA
directive @lower on FIELD # in an operation
directive @tag on ENUM_VALUE | FIELD_DEFINITION
schema @guard { query: Query mutation: Mutation } # on the schema
type Mutation @guard { go: Int } # on the type Mutation
type Query {
  fine(a: Int @guard, in: Fine): Direct @guard
  noted: Int @http(service: "s", get: "/") @tag
  rest: Int @http(service: "s", get: "/") @guard # Query.rest, which @http fills
  computed: Int @value(jq: "1") @guard # Query.computed, which @value fills
  argument(a: Int @guard): Int @http(service: "s", get: "/") # Query.argument
  input(in: Outer): Int @http(service: "s", get: "/")
  typed: Remote @http(service: "s", get: "/")
  union: Either
  guardedUnion: Either @guard
  wrong: Int @guard(level: "high") # @guard:
}
input Fine { n: Int @guard }
input Outer { inner: Inner }
input Inner { n: Int @guard } # Query.input
type Direct @guard { n: Int }
type Remote @guard { n: Int } # Query.typed
type Hidden @guard { n: Int } # Query.union
union Either = Hidden
interface Named { name: String @guard } # Open.name
type Open implements Named { name: String }
type Closed implements Named { name: String @guard }
enum Level { LOW @tag HIGH @guard } # Level.HIGH`

func TestNoDirectiveIsSilentlyIgnored(t *testing.T) {
	enter(t, map[string]string{"gqlgen.yml": settings + "directives: {tag: {skip_runtime: true}}\n", "a.graphqls": unrunnable})
	problems, _ := errors.AsType[problem.List](generate())
	for i, line := range strings.Split(unrunnable, "\n") {
		var got string
		for _, p := range problems {
			if p.Line == i+1 {
				got += p.Message
			}
		}
		if _, want, refused := strings.Cut(line, "# "); refused != (got != "") || !strings.Contains(got, want) {
			t.Errorf("%s\n\tgot %q", line, got)
		}
	}
}

func TestUnsupportedSettingsAreNamed(t *testing.T) {
	enter(t, map[string]string{"a.graphqls": "type Query { a: Int }", "graph/ticks.go": "transport.AddSubscriptionError(ctx, err)"})
	for text, want := range map[string]string{
		settings + "federation: {filename: graph/federation.go}": "federation",
		settings + "subscription_context_field: true":            "subscription_context_field",
		settings:                           "ticks.go: transport.AddSubscriptionError",
		"schema: [nothing.graphqls]":       "matches no file",
		settings + "omit_everything: true": "omit_everything",
	} {
		write(t, "gqlgen.yml", text)
		if err := generate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}

func TestMoveASubgraphFromGqlgen(t *testing.T) {
	const (
		federation = settings + "federation: {filename: graph/federation.go, version: 2}\n"
		schema     = `extend schema @link(url: "https://specs.apollo.dev/federation/v2.3", import: ["@key"])
			type Product @key(fields: "id") { id: ID! name: String }`
	)
	enter(t, map[string]string{"gqlgen.yml": federation, "a.graphqls": schema})
	cfg, err := plugin.LoadConfig()
	if err != nil {
		t.Fatal(err)
	}
	cfg.SkipValidation = true
	if err := api.Generate(cfg); err != nil {
		t.Fatal(err)
	}
	const body = "return &model.Product{ID: id}, nil"
	stub := `panic(fmt.Errorf("not implemented: FindProductByID - findProductByID"))`
	write(t, "graph/entity.resolvers.go", strings.Replace(read(t, "graph/entity.resolvers.go"), stub, body, 1))
	if err := generate(); err != nil { // which compiles it too
		t.Fatal(err)
	}
	if stubs := read(t, "graph/entity.resolvers.go"); !strings.Contains(stubs, "id string) (*model.Product, error) {\n\t"+body) {
		t.Errorf("the entity resolver is gone:\n%s", stubs)
	}

	write(t, "b.graphqls", "directive @staffOnly on OBJECT\nextend type Product @staffOnly")
	for text, want := range map[string]string{
		strings.Replace(federation, "version: 2", "options: {explicit_requires: true}", 1): "explicit_requires",
		settings: "@staffOnly would not run on a Product in _entities",
	} {
		write(t, "gqlgen.yml", text)
		if err := generate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %s, got %v", want, err)
		}
	}
}
