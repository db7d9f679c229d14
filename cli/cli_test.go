package cli_test

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/cli"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/golden"
)

type outcome struct {
	code           int
	stdout, stderr string
}

func mainstay(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	root := cli.New()
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	code := cli.Run(t.Context(), root, args)
	return outcome{code, stdout.String(), stderr.String()}
}

// want checks the exit code, and that the output holds each text.
func (o outcome) want(t *testing.T, code int, texts ...string) outcome {
	t.Helper()
	for _, text := range append(texts, "") {
		if o.code != code || !strings.Contains(o.stdout+o.stderr, text) {
			t.Fatalf("want exit code %d and %q, got %d and:\n%s%s", code, text, o.code, o.stdout, o.stderr)
		}
	}
	return o
}

// inStarter moves the test into a new project.
func inStarter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	mainstay(t, "init").want(t, 0)
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func appendTo(t *testing.T, file, text string) {
	t.Helper()
	if err := os.WriteFile(file, []byte(read(t, file)+text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestWhatInitWritesRuns(t *testing.T) {
	inStarter(t)
	mainstay(t, "check", "--strict").want(t, 0, "mainstay.yaml is sound")
	reviews := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer reviews.Close()
	t.Setenv("REVIEWS_URL", reviews.URL)
	gw := gatewaytest.Start(t, map[string]string{"mainstay.yaml": read(t, "mainstay.yaml"), "schema.graphqls": read(t, "schema.graphqls")})
	if got := gw.Query(read(t, "page.graphql")); got.Data() != `{"product":{"name":"Storm lantern","reviews":[]}}` || got.Degraded() == "" {
		t.Errorf("the page is %s", got.Body)
	}
}

func TestInitSetsEditorsUp(t *testing.T) {
	inStarter(t)
	_, settingsSchema, _ := strings.Cut(strings.Split(read(t, "mainstay.yaml"), "\n")[0], "yaml-language-server: $schema=")
	if read(t, settingsSchema) != mainstay(t, "schema", "--settings").want(t, 0, `"coreDeadline"`).stdout {
		t.Errorf("%s is not the settings' schema", settingsSchema)
	}

	// An editor knows nothing of the gateway, and builds the schema from the files that are named to it.
	var editor struct{ Schema []string }
	if err := yaml.Unmarshal([]byte(read(t, "graphql.config.yml")), &editor); err != nil {
		t.Fatal(err)
	}
	var sources []*ast.Source
	for _, file := range editor.Schema {
		sources = append(sources, &ast.Source{Name: file, Input: read(t, file)})
	}
	if s, err := gqlparser.LoadSchema(sources...); err != nil || s.Query.Fields.ForName("product") == nil {
		t.Errorf("an editor cannot read the schema: %v", err)
	}
}

func TestInitKeepsAFrontendsFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	golden.Write(t, "graphql.config.ts", "")
	golden.Write(t, ".gitignore", "")
	if got := mainstay(t, "init").want(t, 0); strings.Contains(got.stdout, "graphql.config") || strings.Contains(got.stdout, ".gitignore") {
		t.Errorf("init printed %s", got.stdout)
	}
}

func TestInitNeverOverwrites(t *testing.T) {
	inStarter(t)
	appendTo(t, "schema.graphqls", "# mine")
	os.Remove("mainstay.yaml")
	mainstay(t, "init").want(t, 1, "nothing was written", "schema.graphqls")
	if _, err := os.Stat("mainstay.yaml"); err == nil || !strings.HasSuffix(read(t, "schema.graphqls"), "# mine") {
		t.Error("init wrote a file")
	}
	mainstay(t, "init", "my shop").want(t, 0, `cd "my shop"`)
	mainstay(t, "init", "new/shop").want(t, 0, "cd new/shop", ".gitignore")
	mainstay(t, "check", "--config", "new/shop/mainstay.yaml").want(t, 0)
}

func TestMistakesOfBothFilesComeTogether(t *testing.T) {
	inStarter(t)
	appendTo(t, "mainstay.yaml", "dedline: 1s\n")
	appendTo(t, "schema.graphqls", "type Extra { a: Strng }\n")
	for _, args := range [][]string{{"check"}, {"serve"}, {"schema"}, {"explain", "page.graphql"}} {
		got := mainstay(t, args...).want(t, 1, "mainstay.yaml:13:1: dedline", `Did you mean "String"?`, "2 errors")
		if got.stdout != "" {
			t.Errorf("%s printed %q, which a redirection would save", args[0], got.stdout)
		}
	}
}

func TestWarningsFailOnlyWhenStrict(t *testing.T) {
	inStarter(t)
	appendTo(t, "schema.graphqls", `extend type Query { maybe: Int @value(jq: "1") }`)
	mainstay(t, "check").want(t, 0, "warning: Query.maybe is nullable")
	mainstay(t, "check", "--strict").want(t, 1)
}

func TestUnsetVariables(t *testing.T) {
	inStarter(t)
	appendTo(t, "mainstay.yaml", "    headers: {x-key: \"${MAINSTAY_TEST_UNSET}\"}\n")
	mainstay(t, "check").want(t, 1, "MAINSTAY_TEST_UNSET", "--allow-unset")
	mainstay(t, "check", "--allow-unset").want(t, 0)
	mainstay(t, "schema", "--allow-unset").want(t, 0, "type Product {")
}

func TestCheckReadsTheFilesThatServeDoes(t *testing.T) {
	inStarter(t)
	appendTo(t, "mainstay.yaml", "documents: {manifests: [persisted.json]}\ntls: {cert: cert.pem, key: key.pem}\n")
	mainstay(t, "check").want(t, 1, "persisted.json", "tls.key names a file that is not there")
}

func TestCheckReadsTheRedisURLAsServeDoes(t *testing.T) {
	inStarter(t)
	appendTo(t, "mainstay.yaml", "redis: unix://${SOCKET}?${PARAMETER}\n")
	mainstay(t, "check", "--allow-unset").want(t, 0)
	t.Setenv("SOCKET", filepath.Join(t.TempDir(), "redis.sock"))
	t.Setenv("PARAMETER", "pool_size=8")
	mainstay(t, "check").want(t, 0)
	t.Setenv("PARAMETER", "ssl_cert_reqs=none")
	mainstay(t, "check").want(t, 1, "mainstay.yaml:", "unexpected option: ssl_cert_reqs")
}

func TestGoProjectInThePlainBinary(t *testing.T) {
	inStarter(t)
	appendTo(t, "schema.graphqls", `extend type Product { rank: Int @goField(forceResolver: true) }`)
	mainstay(t, "check").want(t, 0)
	mainstay(t, "schema").want(t, 0, "rank: Int\n")
	mainstay(t, "serve").want(t, 1, "Product.rank needs a Go resolver", "go run")
}

func TestExplainAsAGate(t *testing.T) {
	inStarter(t)
	mainstay(t, "explain", "page.graphql", "--survive", "reviews").want(t, 0, "product.reviews takes its fallback")
	mainstay(t, "explain", "page.graphql", "--survive", "review").want(t, 1, `Did you mean "reviews"?`)
	mainstay(t, "explain", "page.graphql", "--operation", "Other").want(t, 1, `no operation "Other"`)

	appendTo(t, "schema.graphqls", `extend type Product { stars: Int! @http(service: "reviews", get: "/stars") }`)
	appendTo(t, "page.graphql", `query Stars { product(id: 1) { stars } }`)
	got := mainstay(t, "explain", "page.graphql", "--survive", "reviews", "--json").want(t, 1, "query Stars does not survive an outage of reviews")
	var reports []struct {
		WorstCaseMs int
		Outages     []struct{ PageDown bool }
	}
	if err := json.Unmarshal([]byte(got.stdout), &reports); err != nil {
		t.Fatal(err)
	}
	if reports[0].WorstCaseMs != 1000 || reports[0].Outages[0].PageDown || reports[1].WorstCaseMs != 10_000 || !reports[1].Outages[0].PageDown {
		t.Errorf("the reports are %+v", reports)
	}

	appendTo(t, "page.graphql", "\nquery Typo { prodct }")
	mainstay(t, "explain", "page.graphql").want(t, 1, "page.graphql:12:14: ", `Did you mean "product"?`)
}

func TestHelpVersionAndCompletion(t *testing.T) {
	mainstay(t, "--help").want(t, 0, "serve", "check", "explain")
	mainstay(t, "version").want(t, 0, "mainstay version ")
	mainstay(t, "completion", "zsh").want(t, 0, "#compdef mainstay")
	mainstay(t, "chek").want(t, 1, "Did you mean this?")
	mainstay(t, "check", "--strct").want(t, 1, "mainstay check --help")
}

func TestEveryExampleIsSound(t *testing.T) {
	const root = ".."
	projects, err := fs.Glob(os.DirFS(root), "examples/*/mainstay.yaml")
	if err != nil || len(projects) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	for _, file := range append(projects, "mainstay.yaml") {
		t.Run(file, func(t *testing.T) {
			mainstay(t, "check", "--strict", "--allow-unset", "--config", filepath.Join(root, file)).want(t, 0)
		})
	}
}
