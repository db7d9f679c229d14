package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/subgraph"
	"github.com/mainstay/mainstay/internal/value"
)

// linked is what the loader knows of a schema that links to federation, and so is a subgraph.
type linked struct {
	*subgraph.Spec
	// extensions holds all that the user wrote with `extend`.
	extensions map[*ast.Definition]bool
	// composed names the schema's own directives that @composeDirective hands to the router.
	composed map[string]bool
}

// linkFederation adds _service and _entities to a schema that links to federation.
func (l *loader) linkFederation(written *ast.SchemaDocument) {
	spec, problems := subgraph.Find(written)
	if l.problems = append(l.problems, problems...); spec == nil {
		return
	}
	if l.federation != nil {
		l.fail(spec.At, "Remove this @link, or `supergraph` from the settings.", "a gateway that serves a supergraph cannot also be a subgraph")
		return
	}
	l.linked = &linked{Spec: spec, extensions: map[*ast.Definition]bool{}, composed: map[string]bool{}}
	for _, def := range written.Extensions {
		l.linked.extensions[def] = true
	}
	query := ""
	for _, block := range slices.Concat(written.Schema, written.SchemaExtension) {
		for _, entry := range block.OperationTypes {
			if entry.Operation == ast.Query {
				query = entry.Type
			}
		}
		for _, d := range spec.Uses(block.Directives, "composeDirective") {
			if name := d.Arguments.ForName("name"); name != nil {
				l.linked.composed[strings.TrimPrefix(name.Value.Raw, "@")] = true
			}
		}
	}
	var added strings.Builder
	if query == "" {
		if query = "Query"; len(written.Schema) > 0 {
			added.WriteString("extend schema { query: Query }\n")
		}
	}
	l.dropFederationDeclarations(written, query)

	// publish gives sdl its value.
	fmt.Fprintf(&added, `type _Service { sdl: String! @value(jq: "null") } extend type %s { _service: _Service! @value(jq: "{}") }`, query)
	entities := map[string]bool{}
	for _, def := range slices.Concat(written.Definitions, written.Extensions) {
		if def.Kind == ast.Object && spec.Has(def.Directives, "key") {
			entities[def.Name] = true
		}
	}
	if len(entities) > 0 {
		fmt.Fprintf(&added, `scalar _Any union _Entity = %s
			extend type %s { _entities(representations: [_Any!]!): [_Entity]! @value(jq: "$args.representations") }`,
			strings.Join(slices.Sorted(maps.Keys(entities)), " | "), query)
	}
	doc := subgraph.Parse(added.String())
	for _, def := range slices.Concat(doc.Definitions, doc.Extensions) {
		def.BuiltIn = false // they are checked and run as the user's types are
	}
	written.Merge(doc)
}

// dropFederationDeclarations removes what a schema printed by another server repeats of the specification.
func (l *loader) dropFederationDeclarations(written *ast.SchemaDocument, query string) {
	isFederations := func(def *ast.Definition) bool {
		own := l.linked.Declarations.Definitions.ForName(def.Name)
		return own != nil && own.Kind == def.Kind || slices.Contains([]string{subgraph.ServiceType, subgraph.EntityUnion, subgraph.AnyScalar}, def.Name)
	}
	written.Definitions = slices.DeleteFunc(written.Definitions, isFederations)
	for _, def := range slices.Concat(written.Definitions, written.Extensions) {
		if def.Name == query {
			def.Fields = slices.DeleteFunc(def.Fields, func(f *ast.FieldDefinition) bool {
				return f.Name == subgraph.ServiceField || f.Name == subgraph.EntitiesField
			})
		}
	}
}

// declareFederation declares federation's directives. Once imported, its @inaccessible replaces the gateway's.
func (l *loader) declareFederation() {
	if l.linked == nil {
		return
	}
	declarations := l.linked.Declarations
	for _, def := range declarations.Directives {
		if l.index.Directives[def.Name] != nil && (def.Name != inaccessible || l.linked.Directive(inaccessible) != inaccessible) {
			l.fail(l.linked.At, "Import it under another name.", "@%s is built in, and means something else", def.Name)
			continue
		}
		l.index.Directives[def.Name], l.origins[def.Name] = def, fromFederation
		l.doc.Directives = append(l.doc.Directives, def)
	}
	for _, def := range declarations.Definitions {
		l.addType(def)
	}
}

// undeclaredHint says what to do about the use of a directive that does not exist.
func (l *loader) undeclaredHint(name string) string {
	switch isFederations := name == "link" || subgraph.HasDirective(name); {
	case !isFederations || l.federation != nil:
		return problem.DidYouMean(name, maps.Keys(l.index.Directives), "Remove it, or declare it.")
	case l.linked == nil:
		return "It is for a subgraph of Federation 2. " + subgraph.LinkHint
	}
	return `Add "@` + name + `" to the imports of @link, or write @` + l.linked.Directive(name) + "."
}

// publish returns a subgraph's schema for the composer, and makes it the value of _service { sdl }.
// It has what the user wrote, less the gateway's directives and what the gateway's @inaccessible hides.
func (l *loader) publish() string {
	if l.linked == nil {
		return ""
	}
	doc := &ast.SchemaDocument{DirectiveExtensions: l.doc.DirectiveExtensions}
	for _, def := range l.doc.Directives {
		if l.origins[def.Name] == fromUser {
			doc.Directives = append(doc.Directives, def)
		}
	}
	published := map[string]bool{}
	for _, def := range l.userTypes() {
		own := *def
		own.Fields = slices.DeleteFunc(slices.Clone(def.Fields), func(f *ast.FieldDefinition) bool { return subgraph.IsBuiltIn(f.Position) })
		switch {
		case subgraph.IsBuiltIn(def.Position) || def == l.index.Query && len(own.Fields) == 0:
			continue
		case l.linked.extensions[def]: // composers tell a type that is only extended from one that is defined
			doc.Extensions = append(doc.Extensions, &own)
		default:
			doc.Definitions = append(doc.Definitions, &own)
		}
		published[def.Name] = true
	}
	links, roots := &ast.SchemaDefinition{}, &ast.SchemaDefinition{}
	for _, block := range slices.Concat(l.doc.Schema, l.doc.SchemaExtension) {
		links.Directives, roots.Description = append(links.Directives, block.Directives...), roots.Description+block.Description
		for _, entry := range block.OperationTypes {
			if published[entry.Type] {
				roots.OperationTypes = append(roots.OperationTypes, entry)
			}
		}
	}
	if doc.SchemaExtension = append(doc.SchemaExtension, links); len(l.doc.Schema) == 0 {
		links.OperationTypes = roots.OperationTypes
	} else if roots.OperationTypes != nil {
		doc.Schema = append(doc.Schema, roots)
	}

	var sdl strings.Builder
	formatter.NewFormatter(&sdl, formatter.WithIndent("  ")).FormatSchemaDocument(doc)
	// A JSON string is jq for itself.
	l.objects[subgraph.ServiceType].Fields["sdl"].Value, _ = l.compile(value.NewString(sdl.String()).String(), 0)
	return sdl.String()
}
