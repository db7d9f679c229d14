// Package casetest runs a project's case files from `go test`, with its Go resolvers.
//
//	func TestCases(t *testing.T) {
//		casetest.Run(t, "mainstay.yaml", gateway.WithResolvers(graph.NewExecutableSchema(config)))
//	}
package casetest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/cli/cases"
	"github.com/mainstay/mainstay/gateway"
)

// Run runs each case in the folder "tests" beside the settings, as a subtest. They share
// the resolvers, so they run one at a time. UPDATE=1 in the environment does what `mainstay test --update` does.
func Run(t *testing.T, settings string, opts ...gateway.Option) {
	t.Helper()
	dir := filepath.Join(filepath.Dir(settings), cases.DefaultDir)
	files, err := cases.Find(dir)
	if err != nil {
		t.Fatal(err)
	}
	runner := cases.Runner{Settings: settings, Options: opts, Update: os.Getenv("UPDATE") == "1"}
	for _, file := range files {
		name, _ := filepath.Rel(dir, file) // it is beneath dir
		t.Run(strings.TrimSuffix(filepath.ToSlash(name), ".txtar"), func(t *testing.T) {
			switch result, err := runner.Run(t.Context(), file); {
			case err != nil:
				t.Fatalf("\n%v", err)
			case len(result.Failures) > 0:
				t.Errorf("\n%s", result.Report())
			case result.Updated:
				t.Logf("updated %s", file)
			}
		})
	}
}
