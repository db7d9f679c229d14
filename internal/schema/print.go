package schema

import (
	"strings"

	"github.com/vektah/gqlparser/v2/formatter"
)

// SDL returns the schema as clients see it, for their code generators. A subgraph's is for the composer.
func (s *Schema) SDL() string {
	if s.published != "" {
		return s.published
	}
	var out strings.Builder
	formatter.NewFormatter(&out, formatter.WithIndent("  ")).FormatSchema(s.AST)
	return out.String()
}
