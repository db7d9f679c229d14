package plan

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/schema"
)

// A response's headers leave with its first part. So @defer and @stream are
// ignored where they would put off a field that has returnHeaders.

// fieldName is a field as a query can name it: on its own type, or on an interface.
type fieldName struct{ on, field string }

// readsReturningHeaders returns nil for most schemas.
func readsReturningHeaders(s *schema.Schema) (names map[fieldName]bool) {
	for field := range s.Calls() {
		if field.IsWrite() || !field.Capabilities().ReturnsHeaders {
			continue
		}
		if names == nil {
			names = map[fieldName]bool{}
		}
		names[fieldName{field.Parent.Def.Name, field.Def.Name}] = true
		for _, iface := range field.Parent.Def.Interfaces {
			names[fieldName{iface, field.Def.Name}] = true
		}
	}
	return names
}

// returnsHeaders reports whether a selection may hold such a field, at any depth.
func (p *Plan) returnsHeaders(selection ast.Selection) bool {
	if p.planner.returningHeaders == nil {
		return false
	}
	returns, known := p.returning[selection]
	if known {
		return returns
	}
	switch s := selection.(type) {
	case *ast.Field:
		returns = p.included(s.Directives) && (s.ObjectDefinition != nil && p.planner.returningHeaders[fieldName{s.ObjectDefinition.Name, s.Name}] ||
			slices.ContainsFunc(s.SelectionSet, p.returnsHeaders))
	case *ast.InlineFragment:
		returns = p.included(s.Directives) && slices.ContainsFunc(s.SelectionSet, p.returnsHeaders)
	case *ast.FragmentSpread:
		returns = p.included(s.Directives) && slices.ContainsFunc(s.Definition.SelectionSet, p.returnsHeaders)
	}
	if p.returning == nil {
		p.returning = map[ast.Selection]bool{}
	}
	p.returning[selection] = returns
	return returns
}

// itemsReturnHeaders reports whether the items of a list field may hold such a field.
func (p *Plan) itemsReturnHeaders(g *group) bool {
	return slices.ContainsFunc(g.nodes, func(node *ast.Field) bool { return slices.ContainsFunc(node.SelectionSet, p.returnsHeaders) })
}
