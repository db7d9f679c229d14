// Package subgraph knows Apollo Federation 2 from a subgraph's side: what its
// directives are called in one schema, and how keys and representations are read.
package subgraph

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/link"
	"github.com/mainstay/mainstay/internal/problem"
)

//go:embed federation.graphqls
var federationSDL string

const linkSDL = `
directive @link(url: String!, as: String, import: [link__Import], for: link__Purpose) repeatable on SCHEMA
scalar link__Import
enum link__Purpose { SECURITY EXECUTION }
`

// The names that the specification adds to a subgraph's schema.
const (
	ServiceField  = "_service"
	EntitiesField = "_entities"
	ServiceType   = "_Service"
	EntityUnion   = "_Entity"
	AnyScalar     = "_Any"
)

// LinkHint says how a schema becomes a subgraph.
const LinkHint = "Add `extend schema @link(url: \"https://specs.apollo.dev/federation/v2.9\", import: [\"@key\"])`."

// Spec is the federation specification as one schema has linked to it.
type Spec struct {
	// At is the position of the @link.
	At *ast.Position
	// Declarations holds @link, and the specification's directives and scalars under the schema's names for them.
	Declarations *ast.SchemaDocument

	prefix string
	// imported maps the own name of each directive ("@key") and scalar that the schema imports to its name there.
	imported map[string]string
}

// Find returns the specification that a schema links to, or nil when the schema is no subgraph.
func Find(doc *ast.SchemaDocument) (spec *Spec, problems problem.List) {
	fail := func(at *ast.Position, hint, format string, args ...any) {
		problems = append(problems, problem.At(at, fmt.Sprintf(format, args...), hint))
	}
	for _, block := range slices.Concat(doc.Schema, doc.SchemaExtension) {
		for _, d := range block.Directives.ForNames("link") {
			switch l := link.Read(d); {
			case l.Name != "federation":
			case spec != nil:
				fail(d.Position, "Keep one @link, with all the imports.", "the schema links to federation twice")
			case !strings.HasPrefix(l.Version, "v2."):
				fail(d.Position, "Link to a version from v2.0 on.", "the schema links to federation %s, and the gateway knows v2", l.Version)
			default:
				spec = &Spec{At: d.Position, prefix: l.Prefix, imported: map[string]string{}}
				known := names()
				for _, local := range slices.Sorted(maps.Keys(l.Imports)) {
					own := l.Imports[local]
					if !slices.Contains(known, own) {
						fail(d.Position, problem.DidYouMean(own, slices.Values(known), "Remove it."), "federation has no %s to import", own)
					} else if strings.HasPrefix(own, "@") != strings.HasPrefix(local, "@") {
						fail(d.Position, "Start both names with @ for a directive, and neither for a type.", "%s cannot be imported as %s", own, local)
					}
					spec.imported[own] = local
				}
				spec.declare()
			}
		}
	}
	return spec, problems
}

// HasDirective reports whether the specification has a directive of that name.
func HasDirective(name string) bool { return slices.Contains(names(), "@"+name) }

// names lists all that a schema may import.
func names() (all []string) {
	doc := Parse(federationSDL)
	for _, def := range doc.Directives {
		all = append(all, "@"+def.Name)
	}
	for _, def := range doc.Definitions {
		all = append(all, def.Name)
	}
	return all
}

// Parse parses declarations that the gateway wrote. Their positions say that they are built in.
func Parse(sdl string) *ast.SchemaDocument {
	doc, err := parser.ParseSchema(&ast.Source{Name: "federation", Input: sdl, BuiltIn: true})
	if err != nil {
		panic(err)
	}
	return doc
}

// IsBuiltIn reports whether a position is in something that the user did not write.
func IsBuiltIn(at *ast.Position) bool { return at == nil || at.Src.BuiltIn }

func (s *Spec) declare() {
	doc := Parse(federationSDL)
	for _, def := range doc.Directives {
		def.Name = s.Directive(def.Name)
		for _, arg := range def.Arguments {
			named := arg.Type
			for named.Elem != nil {
				named = named.Elem
			}
			if doc.Definitions.ForName(named.NamedType) != nil {
				named.NamedType = s.localName(named.NamedType)
			}
		}
	}
	for _, def := range doc.Definitions {
		def.Name = s.localName(def.Name)
	}
	doc.Merge(Parse(linkSDL))
	s.Declarations = doc
}

func (s *Spec) localName(own string) string {
	if local, ok := s.imported[own]; ok {
		return strings.TrimPrefix(local, "@")
	}
	return s.prefix + "__" + strings.TrimPrefix(own, "@")
}

// Directive returns the schema's name for one of federation's directives, such as "key".
func (s *Spec) Directive(own string) string { return s.localName("@" + own) }

// Uses returns the uses in a list of one of federation's directives.
func (s *Spec) Uses(list ast.DirectiveList, own string) []*ast.Directive {
	return list.ForNames(s.Directive(own))
}

// Has reports whether a list has a use of one of federation's directives.
func (s *Spec) Has(list ast.DirectiveList, own string) bool {
	return list.ForName(s.Directive(own)) != nil
}

// IsExternal reports whether a field belongs to another subgraph.
func (s *Spec) IsExternal(owner *ast.Definition, field *ast.FieldDefinition) bool {
	return s.Has(field.Directives, "external") || s.Has(owner.Directives, "external")
}

// IsResolvable reports whether a router may ask for an entity by a use of @key.
func IsResolvable(key *ast.Directive) bool {
	arg := key.Arguments.ForName("resolvable")
	return arg == nil || arg.Value.Raw != "false"
}
