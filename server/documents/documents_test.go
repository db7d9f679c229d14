package documents

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
)

func write(t *testing.T, manifest string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "manifest.json")
	if err := os.WriteFile(file, []byte(manifest), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func load(t *testing.T, only bool, manifests ...string) (*Set, problem.List) {
	t.Helper()
	settings := config.Documents{Only: only}
	for _, content := range manifests {
		settings.Manifests = append(settings.Manifests, write(t, content))
	}
	return Load(settings, NewRegistry())
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// step is a request, and the text or the code that it must get.
type step struct{ id, query, want string }

func play(t *testing.T, only bool, steps []step) {
	t.Helper()
	set, problems := load(t, only,
		`{"format":"apollo-persisted-query-manifest","version":1,"operations":[{"id":"a1","name":"A","type":"query","body":"{apollo}"}]}`,
		"\uFEFF{\r\n\"sha256:c1\": \"{codegen}\"\r\n}",
		`{"r1":"{relay}"}`)
	if problems != nil {
		t.Fatal(problems)
	}
	for _, s := range steps {
		got, err := set.Resolve(s.id, s.query)
		if err != nil {
			got = string(err.Code)
		}
		if got != s.want {
			t.Errorf("Resolve(%q, %q) = %s, want %s", s.id, s.query, got, s.want)
		}
	}
}

func TestManifestsAndRegistration(t *testing.T) {
	play(t, false, []step{
		{"a1", "", "{apollo}"},
		{"c1", "", "{codegen}"},
		{"sha256:c1", "", "{codegen}"},
		{"r1", "", "{relay}"},
		{"", "{free}", "{free}"},
		{hash("{a}"), "", string(NotFound)},
		{hash("{a}"), "{b}", string(HashMismatch)},
		{hash("{a}"), "", string(NotFound)},
		{hash("{a}"), "{a}", "{a}"},
		{hash("{a}"), "", "{a}"},
		{"r1", "{other}", "{other}"},
		{"r1", "", "{relay}"},
	})
}

func TestOnlyTrustedDocumentsRun(t *testing.T) {
	play(t, true, []step{
		{"r1", "", "{relay}"},
		{"", "{relay}", "{relay}"},
		{"r1", "{other}", "{relay}"},
		{"", "{other}", string(NotTrusted)},
		{hash("{other}"), "{other}", string(NotTrusted)},
		{hash("{other}"), "", string(NotTrusted)},
		{"sha256:", "", string(NotTrusted)},
	})
}

func TestABadManifestIsNamed(t *testing.T) {
	for manifest, want := range map[string]string{
		"":                             "ends too soon",
		"[]":                           "not a list",
		`{"a":1}`:                      `"a" is not an id`,
		`{"operations":[{"id":"a"}]}`:  "operation 1 needs",
		`{"a":"{x}","sha256:a":"{y}"}`: "two different documents",
	} {
		_, problems := load(t, false, manifest)
		if len(problems) != 1 || !strings.Contains(problems[0].Message, want) || filepath.Base(problems[0].File) != "manifest.json" {
			t.Errorf("%s: got %v, want %q", manifest, problems, want)
		}
	}
}

func TestCheckWarnsOfDocumentsThatCannotRun(t *testing.T) {
	cfg := config.Default()
	cfg.Documents.Manifests = []string{write(t, `{"kept": "{ a }", "stale": "{ gone }"}`)}
	problems := Check(cfg, &schema.Schema{AST: gqlparser.MustLoadSchema(&ast.Source{Input: "type Query { a: Int }"})})
	if len(problems) != 1 || !problems[0].Warning || !strings.Contains(problems[0].Message, `"stale" cannot run: Cannot query field "gone"`) {
		t.Errorf("got %v", problems)
	}
}

func TestTheRegistryIsBounded(t *testing.T) {
	set, _ := load(t, false)
	var hashes []string
	for i := range 2 * registryBytes >> 20 {
		query := fmt.Sprint(i, strings.Repeat(" ", 1<<20))
		hashes = append(hashes, hash(query))
		if _, err := set.Resolve(hashes[i], query); err != nil {
			t.Fatal(err)
		}
	}
	size := 0
	for _, id := range hashes {
		text, _ := set.Resolve(id, "")
		size += len(text)
	}
	if size == 0 || size > registryBytes {
		t.Errorf("it holds %d bytes", size)
	}
}
