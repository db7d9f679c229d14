package openapi_test

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mainstay/mainstay/cli/internal/importer"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/importertest"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi"
)

var update = flag.Bool("update", false, "rewrite testdata/imported")

// run imports into opts.Dir, or else a new folder, and returns the files there.
func run(t testing.TB, opts openapi.Options) (*importer.Result, map[string]string) {
	t.Helper()
	if opts.Dir == "" {
		opts.Dir = t.TempDir()
	}
	result, err := openapi.Import(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return result, importertest.Read(t, opts.Dir)
}

func describe(t testing.TB, text string) string { return importertest.File(t, "api.yaml", text) }

// options imports a file into a folder.
func options(file, dir string, choices importer.Choices) openapi.Options {
	return openapi.Options{File: file, Options: importer.Options{Dir: dir, Choices: choices}}
}

// The three descriptions go into one project, which testdata/imported holds as a user would see it.
func TestProject(t *testing.T) {
	const golden = "testdata/imported"
	dir := t.TempDir()
	for _, file := range []string{"harbour.yaml", "library.json", "kennel.yaml"} {
		run(t, options("testdata/"+file, dir, importer.Choices{}))
	}
	if *update {
		if err := os.RemoveAll(golden); err != nil {
			t.Fatal(err)
		}
		if err := os.CopyFS(golden, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(importertest.Read(t, golden), importertest.Read(t, dir)); diff != "" {
		t.Errorf("run with -update if this is meant (-want +got):\n%s", diff)
	}
}

func TestFilters(t *testing.T) {
	for _, tc := range []struct {
		importer.Choices
		operations int
	}{
		{importer.Choices{Tags: []string{"Charts"}}, 2},
		{importer.Choices{Tags: []string{"charts", "payments"}}, 4},
		{importer.Choices{Paths: []string{"/vessels/{vessel_id}"}}, 4},
		{importer.Choices{Paths: []string{"payments/"}}, 2},
		{importer.Choices{Tags: []string{"payments"}, Paths: []string{"/payments/reminders"}}, 1},
		{importer.Choices{Operations: []string{"listVessels", "post /payments"}}, 2},
		{importer.Choices{Tags: []string{"charts"}, Operations: []string{"pay"}}, 3},
		{importer.Choices{Paths: []string{"/vessels/{vessel_id}"}, Exclude: []string{"DELETE *", "PATCH *"}}, 2},
	} {
		result, files := run(t, options("testdata/harbour.yaml", "", tc.Choices))
		if result.Operations != tc.operations {
			t.Errorf("%+v keeps %d operations, want %d", tc.Choices, result.Operations, tc.operations)
		}
		importertest.Contains(t, files["harbour.graphqls"], "!Crew")
	}
}

func TestFlagsMoveOperationsBetweenRoots(t *testing.T) {
	_, files := run(t, options("testdata/harbour.yaml", "", importer.Choices{
		Operations: []string{"remind", "listVessels"}, Queries: []string{"remind"}, Mutations: []string{"listVessels"},
	}))
	importertest.Contains(t, files["harbour.graphqls"], "type Query { # payments", "read: true", "type Mutation { # vessels")
}

func TestAnEnvelopeIsNamedApartFromItsContent(t *testing.T) {
	_, files := run(t, openapi.Options{Options: importer.Options{Service: "books"}, File: describe(t, `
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
	_, files := run(t, options("testdata/harbour.yaml", "", importer.Choices{Paths: []string{"/crews"}, KeepNames: true}))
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
			dir := importertest.Write(t, map[string]string{"mainstay.yaml": tc.before, "schema.graphqls": own})
			_, files := run(t, options(describe(t, pets), dir, importer.Choices{}))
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
		opts        importer.Options
		files       map[string]string
		want        string
	}{
		"a schema of that name":  {pets, importer.Options{}, map[string]string{"pets.graphqls": "# mine"}, "pets.graphqls exists"},
		"a service of that name": {pets, importer.Options{}, map[string]string{"schema.graphqls": schema, "mainstay.yaml": "services:\n  pets: {url: 'http://127.0.0.1:1'}"}, "--service"},
		"services on one line":   {pets, importer.Options{}, map[string]string{"schema.graphqls": schema, "mainstay.yaml": "services: {}"}, "one service to a line"},
		"a broken project":       {pets, importer.Options{}, map[string]string{"schema.graphqls": schema, "mainstay.yaml": "dedline: 1s"}, "dedline"},
		"a path as the service":  {pets, importer.Options{Service: "../pets"}, nil, "cannot name a service"},
		"an unknown tag":         {pets, importer.Options{Choices: importer.Choices{Tags: []string{"cats"}}}, nil, `no operation has the tag "cats"`},
		"part of a segment":      {pets, importer.Options{Choices: importer.Choices{Paths: []string{"/pe"}}}, nil, `beneath the path "/pe"`},
		"an empty file":          {"", importer.Options{}, nil, "it is no description"},
		"a web page":             {"<!doctype html><title>API</title>", importer.Options{}, nil, "it is no description"},
		"broken YAML":            {"openapi: 3.0.0\npaths: [", importer.Options{}, nil, "neither YAML nor JSON"},
		"a tab":                  {"openapi: 3.0.0\ninfo:\n\ttitle: Pets", importer.Options{}, nil, "YAML allows no tabs"},
		"a no-break space":       {"openapi: 3.0.0\ninfo:\n  title:\u00a0Pets\n  version: one", importer.Options{}, nil, "U+00A0"},
		"no paths":               {"openapi: 3.1.0", importer.Options{}, nil, "no operations"},
		"a misspelt exclusion":   {pets, importer.Options{Choices: importer.Choices{Exclude: []string{"pett"}}}, nil, `--exclude "pett" matches no operation. Did you mean`},
		"everything excluded":    {pets, importer.Options{Choices: importer.Choices{Exclude: []string{"*"}}}, nil, "no operation is left"},
		"an overlay that fails":  {pets, importer.Options{}, map[string]string{"overlay.graphqls": "type {"}, "would not pass"},
		"nothing to import":      {strings.Replace(pets, "get:", "head:", 1), importer.Options{}, nil, "@http has no HEAD"},
	} {
		t.Run(name, func(t *testing.T) {
			tc.opts.Dir = importertest.Write(t, tc.files)
			before := importertest.Read(t, tc.opts.Dir)
			if _, err := openapi.Import(t.Context(), openapi.Options{File: describe(t, tc.description), Options: tc.opts}); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
			if diff := cmp.Diff(before, importertest.Read(t, tc.opts.Dir)); diff != "" {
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
	opts := options(describe(t, strings.Replace(pets, "#/components/schemas/Pet", server.URL+"/pet.json", 1)), t.TempDir(), importer.Choices{})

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
