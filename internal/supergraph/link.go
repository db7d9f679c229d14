package supergraph

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/link"
)

var (
	joinVersions = []string{"v0.2", "v0.3", "v0.4", "v0.5"}
	// enforced lists the specifications whose directive, of the same name, the gateway applies.
	enforced = []string{"inaccessible", "authenticated", "requiresScopes"}
)

func (f *File) readLinks() {
	for _, block := range slices.Concat(f.doc.Schema, f.doc.SchemaExtension) {
		for _, d := range block.Directives {
			if d.Name == "core" {
				f.fail(d.Position, "Compose it again with Federation 2, which also takes Federation 1 subgraphs.", "this is a Federation 1 supergraph")
				return
			}
			if d.Name == "link" {
				f.readLink(d)
			}
		}
	}
	if f.join == "" && f.problems == nil {
		what := "this schema is not a supergraph: it does not @link to the join specification"
		if slices.ContainsFunc(f.links, func(l link.Link) bool { return l.Name == "federation" }) {
			what = "this is the schema of a subgraph, and not a supergraph"
		}
		f.fail(nil, composeHint, "%s", what)
	}
}

func (f *File) readLink(d *ast.Directive) {
	l := link.Read(d)
	f.links = append(f.links, l)

	switch {
	case l.Name == "join" && !slices.Contains(joinVersions, l.Version):
		f.fail(d.Position, "Compose with a version of Federation that writes one of those, or upgrade the gateway.",
			"the supergraph uses join %s, and the gateway knows %s", l.Version, strings.Join(joinVersions, ", "))
	case l.Name == "join":
		f.join = l.Prefix
	case l.Purpose != "" && !slices.Contains(enforced, l.Name):
		f.fail(d.Position, "Remove its uses from the subgraphs, and compose them again.",
			"the supergraph needs @%s for %s (%s), which the gateway does not run", l.Name, strings.ToLower(l.Purpose), l.URL)
	}
}

// enforcedName returns the gateway's name for a directive that it applies, or "".
func (f *File) enforcedName(directive string) string {
	for _, l := range f.links {
		if slices.Contains(enforced, l.Name) && (directive == l.Prefix || l.Imports["@"+directive] == "@"+l.Name) {
			return l.Name
		}
	}
	return ""
}

// isLinked reports whether a type belongs to a specification, and not to the clients' schema.
func (f *File) isLinked(typeName string) bool {
	return slices.ContainsFunc(f.links, func(l link.Link) bool { return strings.HasPrefix(typeName, l.Prefix+"__") || l.Imports[typeName] != "" })
}
