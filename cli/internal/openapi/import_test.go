package openapi_test

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mainstay/mainstay/cli/internal/openapi"
)

var update = flag.Bool("update", false, "rewrite testdata/imported")

// write puts files in a new folder, and returns it.
func write(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// read returns the files of a folder.
func read(t testing.TB, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = string(text)
	}
	return files
}

// run imports into opts.Dir, or else a new folder, and returns the files there.
func run(t testing.TB, opts openapi.Options) (*openapi.Result, map[string]string) {
	t.Helper()
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	result, err := openapi.Import(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return result, read(t, opts.Dir)
}

func describe(t testing.TB, text string) string {
	return filepath.Join(write(t, map[string]string{"api.yaml": text}), "api.yaml")
}

// The three descriptions go into one project, which testdata/imported holds as a user would see it.
func TestProject(t *testing.T) {
	const golden = "testdata/imported"
	dir := t.TempDir()
	for _, file := range []string{"harbour.yaml", "library.json", "kennel.yaml"} {
		run(t, openapi.Options{File: "testdata/" + file, Dir: dir})
	}
	if *update {
		if err := os.RemoveAll(golden); err != nil {
			t.Fatal(err)
		}
		if err := os.CopyFS(golden, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(read(t, golden), read(t, dir)); diff != "" {
		t.Errorf("run with -update if this is meant (-want +got):\n%s", diff)
	}
}

func TestFilters(t *testing.T) {
	for _, tc := range []struct {
		tags, paths []string
		operations  int
	}{
		{tags: []string{"Charts"}, operations: 2},
		{tags: []string{"charts", "payments"}, operations: 4},
		{paths: []string{"/vessels/{vessel_id}"}, operations: 4},
		{paths: []string{"payments/"}, operations: 2},
		{tags: []string{"payments"}, paths: []string{"/payments/reminders"}, operations: 1},
	} {
		result, files := run(t, openapi.Options{File: "testdata/harbour.yaml", Tags: tc.tags, Paths: tc.paths})
		if result.Operations != tc.operations {
			t.Errorf("tags %q and paths %q keep %d operations, want %d", tc.tags, tc.paths, result.Operations, tc.operations)
		}
		if strings.Contains(files["harbour.graphqls"], "Crew") {
			t.Errorf("tags %q and paths %q keep a type that no operation uses", tc.tags, tc.paths)
		}
	}
}

func TestAnEnvelopeIsNamedApartFromItsContent(t *testing.T) {
	_, files := run(t, openapi.Options{Service: "books", File: describe(t, `
openapi: 3.0.3
info: {title: Books, version: "1"}
paths:
  /book:
    get:
      operationId: getBook
      responses:
        "200":
          description: The book.
          content: {application/json: {schema: {type: object, properties: {data: {$ref: "#/components/schemas/Book"}}}}}
components: {schemas: {Book: {type: object, properties: {title: {type: string}}}}}
`)})
	if schema := files["books.graphqls"]; !strings.Contains(schema, "type BookResult {\n  data: Book\n}") {
		t.Error(schema)
	}
}

func TestKeepNames(t *testing.T) {
	_, files := run(t, openapi.Options{File: "testdata/harbour.yaml", Paths: []string{"/crews"}, KeepNames: true})
	if schema := files["harbour.graphqls"]; !strings.Contains(schema, "crew_name: String!") || !strings.Contains(schema, `body: "$args.input"`) {
		t.Errorf("names are converted:\n%s", schema)
	}
}

const pets = `
openapi: 3.0.0
info: {title: Pets, version: "1"}
paths:
  /pet:
    get:
      responses:
        "200":
          description: ok
          content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}
components:
  schemas:
    Pet: {properties: {name: {type: string}, extra: {}}}
`

func TestSecondServiceOnlyInsertsLines(t *testing.T) {
	const own = "scalar JSON\ntype Pet { id: ID! }\ntype Query { pet: Pet! @value(jq: \"{id: 1}\") }\n"
	const entry = "pets:\n%url: ${PETS_URL:-http://127.0.0.1:4001}\n"
	service := func(margin string) string { return margin + strings.ReplaceAll(entry, "%", margin+margin) }
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, tc := range map[string]struct{ before, after string }{
		"empty": {"", "schema: [schema.graphqls, pets.graphqls]\nservices:\n" + service("  ")},
		"no last line end": {
			"schema: ['*.graphqls']\nservices:",
			"schema: ['*.graphqls']\nservices:\n" + service("  "),
		},
		"comments, wide margins and a secret that is not set": {
			"schema:\n    - schema.graphqls # ours\nservices: # all\n    # the old one\n    old: {url: \"${OLD_URL}\"}\n",
			"schema:\n    - schema.graphqls # ours\n    - pets.graphqls\nservices: # all\n" + service("    ") + "    # the old one\n    old: {url: \"${OLD_URL}\"}\n",
		},
		"saved on Windows": {
			crlf("\uFEFFschema: [schema.graphqls]\nservices:\n  old:\n    url: http://127.0.0.1:1\n"),
			crlf("\uFEFFschema: [pets.graphqls, schema.graphqls]\nservices:\n" + service("  ") + "  old:\n    url: http://127.0.0.1:1\n"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, map[string]string{"mainstay.yaml": tc.before, "schema.graphqls": own})
			_, files := run(t, openapi.Options{File: describe(t, pets), Dir: dir})
			if files["mainstay.yaml"] != tc.after || files["schema.graphqls"] != own || len(files) != 3 {
				t.Errorf("got %q\nwant the settings %q", files, tc.after)
			}
			for _, want := range []string{"extend type Query", "petsPet: PetsPet!", "extra: JSON"} {
				if !strings.Contains(files["pets.graphqls"], want) {
					t.Errorf("the schema lacks %q:\n%s", want, files["pets.graphqls"])
				}
			}
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	const schema = `type Query { ok: Int! @value(jq: "1") }`
	for name, tc := range map[string]struct {
		description string
		opts        openapi.Options
		files       map[string]string
		want        string
	}{
		"a schema of that name":  {pets, openapi.Options{}, map[string]string{"pets.graphqls": "# mine"}, "pets.graphqls exists"},
		"a service of that name": {pets, openapi.Options{}, map[string]string{"schema.graphqls": schema, "mainstay.yaml": "services:\n  pets: {url: 'http://127.0.0.1:1'}"}, "--service"},
		"services on one line":   {pets, openapi.Options{}, map[string]string{"schema.graphqls": schema, "mainstay.yaml": "services: {}"}, "one service to a line"},
		"a broken project":       {pets, openapi.Options{}, map[string]string{"schema.graphqls": schema, "mainstay.yaml": "dedline: 1s"}, "dedline"},
		"a path as the service":  {pets, openapi.Options{Service: "../pets"}, nil, "cannot name a service"},
		"an unknown tag":         {pets, openapi.Options{Tags: []string{"cats"}}, nil, `no operation has the tag "cats"`},
		"part of a segment":      {pets, openapi.Options{Paths: []string{"/pe"}}, nil, `beneath the path "/pe"`},
		"an empty file":          {"", openapi.Options{}, nil, "it is no description"},
		"a web page":             {"<!doctype html><title>API</title>", openapi.Options{}, nil, "it is no description"},
		"broken YAML":            {"openapi: 3.0.0\npaths: [", openapi.Options{}, nil, "neither YAML nor JSON"},
		"no paths":               {"openapi: 3.1.0", openapi.Options{}, nil, "no operations"},
		"a dangling reference":   {strings.Replace(pets, "schemas/Pet", "schemas/Cat", 1), openapi.Options{}, nil, "Cat"},
		"nothing to import":      {strings.Replace(pets, "get:", "head:", 1), openapi.Options{}, nil, "@http has no HEAD"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.opts.File, tc.opts.Dir = describe(t, tc.description), write(t, tc.files)
			before := read(t, tc.opts.Dir)
			if _, err := openapi.Import(t.Context(), tc.opts); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
			if diff := cmp.Diff(before, read(t, tc.opts.Dir)); diff != "" {
				t.Errorf("the folder changed:\n%s", diff)
			}
		})
	}
}

func TestRemoteReferenceOnlyWhenAsked(t *testing.T) {
	var fetches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		_, _ = w.Write([]byte(`{"properties": {"chip": {"type": "string"}}}`))
	}))
	defer server.Close()
	opts := openapi.Options{File: describe(t, strings.Replace(pets, "#/components/schemas/Pet", server.URL+"/pet.json", 1)), Dir: t.TempDir()}

	if _, err := openapi.Import(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "--remote-refs") || fetches.Load() != 0 {
		t.Fatalf("got %v after %d fetches, want a refusal and none", err, fetches.Load())
	}
	opts.RemoteRefs = true
	if _, files := run(t, opts); !strings.Contains(files["pets.graphqls"], "chip: String") {
		t.Errorf("the remote type is missing:\n%s", files["pets.graphqls"])
	}
}

func TestDescriptionCannotReadTheEnvironment(t *testing.T) {
	result, files := run(t, openapi.Options{File: describe(t, strings.Replace(pets, "components:\n", `
servers: [{url: "https://pets.example/${HOME}"}]
security: [{a: [], b: [], c: []}]
components:
  securitySchemes:
    a: {type: apiKey, in: query, name: "${HOME}"}
    b: {type: apiKey, in: header, name: "${HOME}"}
    c: {type: apiKey, in: cookie, name: "x\nstore: ${HOME}"}
`, 1))})
	for line := range strings.Lines(files["mainstay.yaml"]) {
		if setting, _, _ := strings.Cut(line, "#"); strings.Contains(setting, "${HOME") {
			t.Errorf("the settings hold %s", line)
		}
	}
	if !slices.ContainsFunc(result.Notes, func(note string) bool { return strings.HasPrefix(note, "security b:") }) {
		t.Errorf("no note on the header that was left out: %q", result.Notes)
	}
}

func TestJSONEscapesKeepTheOrder(t *testing.T) {
	_, files := run(t, openapi.Options{File: describe(t, `{"openapi": "3.0.0", "info": {"title": "Pets \ud83d\udc15"}, "paths": {"\/pet": {"get": {"responses":
		{"200": {"content": {"application\/json": {"schema": {"properties": {"z": {"type": "string"}, "a": {"type": "string"}}}}}}}}}}}`)})
	if !strings.Contains(files["pets.graphqls"], "z: String\n  a: String") {
		t.Errorf("the fields are out of order:\n%s", files["pets.graphqls"])
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for _, file := range []string{"testdata/harbour.yaml", "testdata/kennel.yaml"} {
		clean, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		_, want := run(t, openapi.Options{File: describe(t, string(clean))})
		_, got := run(t, openapi.Options{File: describe(t, "\uFEFF"+strings.ReplaceAll(string(clean), "\n", "\r\n"))})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s with a BOM and CRLF:\n%s", file, diff)
		}
	}
}
