package explain_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli/internal/explain"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// reports explains the page.graphql of the project in dir.
func reports(t *testing.T, dir string, opts explain.Options) []explain.Report {
	t.Helper()
	cfg, problems := config.Load(filepath.Join(dir, config.DefaultFile))
	if problems.Err() != nil {
		t.Fatal(problems)
	}
	s, problems := schema.Inspect(cfg)
	if problems.Err() != nil {
		t.Fatal(problems)
	}
	all, err := explain.File(cfg, s, filepath.Join(dir, "page.graphql"), opts)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestText(t *testing.T) {
	golden.Run(t, func(t *testing.T) string {
		var texts []string
		for _, report := range reports(t, ".", explain.Options{Variables: value.FromJSON([]byte(`{"no": false}`))}) {
			texts = append(texts, report.Text())
		}
		return strings.Join(texts, "\n")
	})
}

func TestManyImplementationsStaySmall(t *testing.T) {
	sdl := `interface Node { next: Node, seller: Seller }
		type Seller { name: String @http(service: "a", get: "/{.id}") }
		type Query { node: Node! @http(service: "a", get: "/") }`
	for i := range 70 {
		sdl += fmt.Sprintf("\ntype T%d implements Node { next: Node, seller: Seller }", i)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{
		config.DefaultFile: `services: {a: {url: "http://127.0.0.1:4001"}}`,
		"schema.graphqls":  sdl,
		"page.graphql":     "{ node " + strings.Repeat("{ next ", 8) + "{ seller { name } }" + strings.Repeat("}", 9),
	} {
		golden.Write(t, filepath.Join(dir, name), text)
	}
	if calls := reports(t, dir, explain.Options{})[0].Calls; len(calls) != 2 {
		t.Errorf("there are %d calls, want 2", len(calls))
	}
}
