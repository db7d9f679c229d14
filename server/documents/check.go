package documents

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/schema"
)

// Check returns the mistakes in a project's manifests, and a warning for each
// trusted document that the schema no longer serves: some client still sends it.
func Check(cfg *config.Config, s *schema.Schema) problem.List {
	set, problems := Load(cfg.Documents, nil)
	reader := document.Reader{Schema: s.AST, Limits: cfg.Limits, Introspection: cfg.Introspection}
	for _, id := range slices.Sorted(maps.Keys(set.byID)) {
		if _, errs := reader.Read(set.byID[id]); len(errs) > 0 {
			broken := cfg.Problem("documents.manifests",
				fmt.Sprintf("the trusted document %q cannot run: %s", id, errs[0].Message),
				"Keep what it uses in the schema, or drop it once no client sends it.")
			broken.Warning = true
			problems = append(problems, broken)
		}
	}
	return problems
}
