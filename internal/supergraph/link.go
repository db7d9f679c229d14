package supergraph

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
)

// link is one @link of the schema: a specification that it uses.
type link struct {
	// name is the specification's own, and prefix the one that this schema knows it by.
	name, prefix, version string
	// imports maps the directives and types that the schema has imported to their own names.
	imports map[string]string
}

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
		if slices.ContainsFunc(f.links, func(l link) bool { return l.name == "federation" }) {
			what = "this is the schema of a subgraph, and not a supergraph"
		}
		f.fail(nil, composeHint, "%s", what)
	}
}

func (f *File) readLink(d *ast.Directive) {
	url := strings.TrimSuffix(argument(d, "url"), "/")
	l := link{name: path.Base(path.Dir(url)), version: path.Base(url), imports: map[string]string{}}
	l.prefix = cmp.Or(argument(d, "as"), l.name)
	if imports := d.Arguments.ForName("import"); imports != nil {
		for _, item := range imports.Value.Children {
			name, local := item.Value.Raw, item.Value.Raw
			if own := item.Value.Children.ForName("name"); own != nil {
				name, local = own.Raw, cmp.Or(item.Value.Children.ForName("as"), own).Raw
			}
			l.imports[local] = name
		}
	}
	f.links = append(f.links, l)

	switch purpose := argument(d, "for"); {
	case l.name == "join" && !slices.Contains(joinVersions, l.version):
		f.fail(d.Position, "Compose with a version of Federation that writes one of those, or upgrade the gateway.",
			"the supergraph uses join %s, and the gateway knows %s", l.version, strings.Join(joinVersions, ", "))
	case l.name == "join":
		f.join = l.prefix
	case purpose != "" && !slices.Contains(enforced, l.name):
		f.fail(d.Position, "Remove its uses from the subgraphs, and compose them again.",
			"the supergraph needs @%s for %s (%s), which the gateway does not run", l.name, strings.ToLower(purpose), url)
	}
}

// enforcedName returns the gateway's name for a directive that it applies, or "".
func (f *File) enforcedName(directive string) string {
	for _, l := range f.links {
		if slices.Contains(enforced, l.name) && (directive == l.prefix || l.imports["@"+directive] == "@"+l.name) {
			return l.name
		}
	}
	return ""
}

// isLinked reports whether a type belongs to a specification, and not to the clients' schema.
func (f *File) isLinked(typeName string) bool {
	return slices.ContainsFunc(f.links, func(l link) bool { return strings.HasPrefix(typeName, l.prefix+"__") || l.imports[typeName] != "" })
}
