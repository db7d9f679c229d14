package schema

import (
	_ "embed"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// Directives declares the gateway's directives and their types, for editors and code generators.
//
//go:embed directives.graphqls
var Directives string

// GoDirectives declares gqlgen's directives, which a schema may use without declaring them.
//
//go:embed gqlgen.graphqls
var GoDirectives string

// incremental declares @defer and @stream as graphql-js 17 does. gqlparser's own @defer is older.
const incremental = `
"Lets the fragment arrive after the rest of the response."
directive @defer(if: Boolean! = true, label: String) on FRAGMENT_SPREAD | INLINE_FRAGMENT
"Lets the list's items after the first initialCount arrive later."
directive @stream(initialCount: Int! = 0, if: Boolean! = true, label: String) on FIELD
`

// DirectiveNames returns the names that [Directives] declares.
func DirectiveNames() []string {
	var names []string
	for _, def := range builtin(Directives).Directives {
		names = append(names, def.Name)
	}
	return names
}

func builtin(sdl string) *ast.SchemaDocument {
	doc, err := parser.ParseSchema(&ast.Source{Name: "built in", Input: sdl})
	if err != nil {
		panic(err)
	}
	return doc
}

// origin says who defines a directive.
type origin uint8

const (
	fromUser origin = iota
	fromSpec
	fromGateway
	fromGqlgen
	fromFederation
)

// hidden reports whether clients never see the directive.
func (o origin) hidden() bool { return o == fromGateway || o == fromGqlgen }
