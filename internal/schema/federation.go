package schema

import (
	"iter"
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/link"
	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/supergraph"
)

// Federation is what a schema has from its supergraph.
type Federation struct {
	*supergraph.Supergraph
	// Fetches holds, by the subgraph's index, the stand-ins for the calls that fill several fields at once.
	Fetches []Fetches
}

// Fetches are two fields that no type has. They give a subgraph's shared calls a name, a service and a timeout.
type Fetches struct{ Root, Entities *Field }

// Subgraph is the source of a field of a supergraph.
type Subgraph struct {
	*supergraph.Subgraph
	Kind FetchKind
}

// FetchKind says what a call to a subgraph asks for.
type FetchKind uint8

// The kinds of fetch.
const (
	// FetchField asks for one field of Mutation or Subscription, whose value it gives.
	FetchField FetchKind = iota
	// FetchRoot asks for some fields of Query, and gives an object that holds them.
	FetchRoot
	// FetchEntities asks for some fields of the entities that its parents represent.
	FetchEntities
)

// Describe implements [Source].
func (s *Subgraph) Describe() string {
	return [...]string{"subgraph field", "subgraph query", "subgraph _entities"}[s.Kind]
}

// Expressions implements [Source].
func (*Subgraph) Expressions() Expressions { return Expressions{} }

// Capabilities implements [Source].
func (s *Subgraph) Capabilities() Capabilities {
	return Capabilities{NativeValues: true, SendsSelection: true, AnswersLate: true, MergesFields: s.Kind == FetchEntities}
}

// In returns a federated field as one subgraph serves it.
func (f *Field) In(subgraph *supergraph.Subgraph) *Field {
	for _, variant := range f.Variants {
		if variant.Service == subgraph.Name {
			return variant
		}
	}
	if f.Service == subgraph.Name {
		return f
	}
	provided := *f
	provided.Service, provided.Source = subgraph.Name, nil
	return &provided
}

// IsProtected reports whether the field has protections of its own, and so needs a call of its own.
func (f *Field) IsProtected() bool {
	return f.ownTimeout || f.Cache != nil || f.Hedge > 0 || f.Fallback.Exists()
}

// Calls yields every field that a call can be made for. Those of a supergraph come once for each subgraph.
func (s *Schema) Calls() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		var all []*Field
		for _, object := range s.Objects {
			for _, field := range object.Fields {
				if field.Variants != nil {
					all = append(all, field.Variants...)
				} else {
					all = append(all, field)
				}
			}
		}
		if s.Federation != nil {
			for _, fetches := range s.Federation.Fetches {
				all = append(all, fetches.Root, fetches.Entities)
			}
		}
		for _, field := range all {
			if field.Source != nil && !yield(field) {
				return
			}
		}
	}
}

// supergraphDirectives are what a supergraph may demand of callers.
const supergraphDirectives = `
directive @authenticated on FIELD_DEFINITION | OBJECT | INTERFACE | SCALAR | ENUM
directive @requiresScopes(scopes: [[String!]!]!) repeatable on FIELD_DEFINITION | OBJECT | INTERFACE | SCALAR | ENUM
`

// readSupergraph returns the supergraph's schema, for the project's own files to extend.
func (l *loader) readSupergraph() *ast.SchemaDocument {
	if l.cfg.Supergraph == "" {
		return &ast.SchemaDocument{}
	}
	file, problems := supergraph.Read(l.cfg.Supergraph)
	if file == nil {
		l.problems = append(l.problems, problems...)
		return &ast.SchemaDocument{}
	}
	graph, doc, problems := file.Join()
	l.problems, l.federation = append(l.problems, problems...), &Federation{Supergraph: graph}
	return doc
}

// checkIsNoSupergraph reports a supergraph among the schema's own files, unless the project handles its @link.
func (l *loader) checkIsNoSupergraph(doc *ast.SchemaDocument) {
	for _, block := range doc.Schema {
		for _, d := range block.Directives.ForNames("link") {
			if link.Read(d).Name == "join" && !l.isHandled(d.Name) {
				l.fail(d.Position, "Name it under `supergraph` in the settings, and keep it out of `schema`.", "this is a supergraph, and it is listed as a schema")
			}
		}
	}
}

// resolving returns the subgraphs' types that can resolve a field.
func (l *loader) resolving(typeName, field string) []*supergraph.Type {
	if l.federation == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.federation.Views(typeName)), func(t *supergraph.Type) bool { return !t.Resolves(field) })
}

// federate makes a field that no directive fills the supergraph's, if the supergraph has it.
func (l *loader) federate(f *Field, on uses) bool {
	if l.federation == nil || wantsGo(on) || l.goCode.bound[f.Coordinate] {
		return false
	}
	if f.Def.Position.Src.Name != l.cfg.Supergraph {
		if views := l.federation.Views(f.Parent.Def.Name); views != nil && on[unknownDirective] == nil && !l.isGo(f, on) {
			var names []string
			for _, t := range views {
				names = slices.AppendSeq(names, maps.Keys(t.Fields))
			}
			hint := problem.DidYouMean(f.Def.Name, slices.Values(names), "Remove it, or give it a source such as @http.")
			l.fail(f.Def.Position, hint, "the supergraph has no field %s", f.Coordinate)
			f.Federated, f.Source = true, &Subgraph{} // so that nothing else is reported of it
			return true
		}
		return false
	}
	f.Federated = true
	// A supergraph's Query fields are core until an overlay says what stands in for one.
	f.Core = f.Core || f.Root == ast.Query && on["fallback"] == nil
	for _, t := range l.resolving(f.Parent.Def.Name, f.Def.Name) {
		if f.Source == nil && (t.IsFetchable() || f.Root != "") {
			f.Source, f.Service = sourceIn(t, f), t.Subgraph.Name
		}
	}
	if u := on["batch"]; u != nil {
		u.fail("", "Remove it.", "does not apply to a supergraph's field, which is batched already")
		delete(on, "batch")
	}
	return true
}

func sourceIn(t *supergraph.Type, f *Field) *Subgraph {
	source := &Subgraph{Subgraph: t.Subgraph, Kind: FetchEntities}
	if f.Root == ast.Query {
		source.Kind = FetchRoot
	} else if f.Root != "" {
		source.Kind = FetchField
	}
	return source
}

// buildVariants copies a finished field for each subgraph that resolves it. A mutation
// or a subscription has none: it always goes to one subgraph, so its keys mean one thing.
func (l *loader) buildVariants(f *Field) {
	if !f.Federated || f.Root == ast.Mutation || f.Root == ast.Subscription {
		return
	}
	var variants []*Field
	for _, t := range l.resolving(f.Parent.Def.Name, f.Def.Name) {
		variant := *f
		variant.Service, variant.Source = t.Subgraph.Name, nil
		if t.IsFetchable() {
			variant.Source = sourceIn(t, f)
		}
		if service := l.cfg.Services[variant.Service]; service != nil && !f.ownTimeout {
			variant.Timeout = service.Timeout
		}
		variants = append(variants, &variant)
	}
	f.Variants = variants
}

// buildFetches makes the stand-ins of each subgraph.
func (l *loader) buildFetches() {
	if l.federation == nil || l.index.Query == nil {
		return
	}
	query := l.objects[l.index.Query.Name]
	for _, subgraph := range l.federation.Subgraphs {
		standIn := func(name string, kind FetchKind) *Field {
			f := &Field{
				Def:    &ast.FieldDefinition{Name: name, Type: ast.NamedType(query.Def.Name, nil)},
				Parent: query, Coordinate: query.Def.Name + "." + name,
				Source: &Subgraph{Subgraph: subgraph, Kind: kind}, Service: subgraph.Name,
			}
			if service := l.cfg.Services[subgraph.Name]; service != nil {
				f.Timeout = service.Timeout
			}
			return f
		}
		l.federation.Fetches = append(l.federation.Fetches, Fetches{standIn("_root", FetchRoot), standIn("_entities", FetchEntities)})
	}
}
