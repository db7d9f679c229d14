package document

import (
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

// fieldsCanMerge is the spec's FieldsInSetCanMerge, for a document that is otherwise valid.
//
// The spec compares fields in pairs, which takes seconds on a small document
// that repeats itself. Both of its conditions are equivalences, so it is enough
// to compare each field with the first of its group, and then to look at the
// group's selections together.
func (r *Reader) fieldsCanMerge(doc *Document) gqlerror.List {
	m := merger{Reader: r, budget: workPerField * r.Limits.Fields}
	for _, op := range doc.Operations {
		root := []*ast.Field{{SelectionSet: op.SelectionSet}}
		m.sameResponseShape(root)
		m.sameFieldAndArguments(root)
	}
	return m.errs
}

type merger struct {
	*Reader
	budget int
	errs   gqlerror.List
}

func (m *merger) sameResponseShape(parents []*ast.Field) {
	for _, group := range m.byResponseKey(parents) {
		first := group[0]
		for _, other := range group[1:] {
			if a, b := typeOf(first), typeOf(other); !m.sameShape(a, b) {
				m.conflict(other, "they return conflicting types "+a.String()+" and "+b.String())
			}
		}
		m.sameResponseShape(group)
	}
}

// typeOf corrects gqlparser, which types __typename as a nullable String.
func typeOf(f *ast.Field) *ast.Type {
	if f.Name == "__typename" {
		return ast.NonNullNamedType("String", nil)
	}
	return f.Definition.Type
}

func (m *merger) sameShape(a, b *ast.Type) bool {
	switch {
	case a.NonNull != b.NonNull || (a.Elem == nil) != (b.Elem == nil):
		return false
	case a.Elem != nil:
		return m.sameShape(a.Elem, b.Elem)
	}
	return a.NamedType == b.NamedType ||
		!m.Schema.Types[a.NamedType].IsLeafType() && !m.Schema.Types[b.NamedType].IsLeafType()
}

func (m *merger) sameFieldAndArguments(parents []*ast.Field) {
	for _, sameKey := range m.byResponseKey(parents) {
		for _, group := range byCommonParent(sameKey) {
			first := group[0]
			for _, other := range group[1:] {
				if first.Name != other.Name {
					m.conflict(other, first.Name+" and "+other.Name+" are different fields")
				} else if !sameArguments(first.Arguments, other.Arguments) {
					m.conflict(other, "they have differing arguments")
				}
			}
			m.budget -= len(group)
			m.sameFieldAndArguments(group)
		}
	}
}

// byCommonParent returns the groups of fields that can meet on one object. A
// field of an interface or a union is in all of them.
func byCommonParent(fields []*ast.Field) [][]*ast.Field {
	if len(fields) == 1 {
		return [][]*ast.Field{fields}
	}
	var abstract []*ast.Field
	var concrete grouping
	for _, f := range fields {
		if f.ObjectDefinition.Kind == ast.Object {
			concrete.add(f.ObjectDefinition.Name, f)
		} else {
			abstract = append(abstract, f)
		}
	}
	if concrete.groups == nil {
		return [][]*ast.Field{abstract}
	}
	for i := range concrete.groups {
		concrete.groups[i] = append(concrete.groups[i], abstract...)
	}
	return concrete.groups
}

// byResponseKey groups the fields that the parents select, whatever their type conditions.
func (m *merger) byResponseKey(parents []*ast.Field) [][]*ast.Field {
	var fields grouping
	visited := map[string]bool{}
	var visit func(ast.SelectionSet)
	visit = func(set ast.SelectionSet) {
		m.budget -= len(set)
		for _, selection := range set {
			m.pace()
			switch s := selection.(type) {
			case *ast.Field:
				fields.add(s.Alias, s)
			case *ast.InlineFragment:
				visit(s.SelectionSet)
			case *ast.FragmentSpread:
				if !visited[s.Name] {
					visited[s.Name] = true
					visit(s.Definition.SelectionSet)
				}
			}
		}
	}
	if m.errs != nil {
		return nil
	}
	for _, parent := range parents {
		visit(parent.SelectionSet)
	}
	if m.budget < 0 {
		m.errs = exceeded("fields", m.Limits.Fields, "The operation merges too many fields")
		return nil
	}
	return fields.groups
}

func (m *merger) conflict(at *ast.Field, reason string) {
	if m.errs == nil {
		m.errs = Refuse(ValidationFailed, at.Position,
			"Fields %q conflict because %s. Give them different aliases to fetch both.", at.Alias, reason)
	}
}

// grouping keeps groups in the order of their first fields.
type grouping struct {
	groups [][]*ast.Field
	index  map[string]int
}

func (g *grouping) add(key string, f *ast.Field) {
	if i, ok := g.index[key]; ok {
		g.groups[i] = append(g.groups[i], f)
		return
	}
	if g.index == nil {
		g.index = map[string]int{}
	}
	g.index[key] = len(g.groups)
	g.groups = append(g.groups, []*ast.Field{f})
}

func sameArguments(a, b ast.ArgumentList) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(arg *ast.Argument) bool {
		other := b.ForName(arg.Name)
		return other == nil || !sameValue(arg.Value, other.Value)
	})
}

func sameValue(a, b *ast.Value) bool {
	if a.Kind != b.Kind || a.Raw != b.Raw || len(a.Children) != len(b.Children) {
		return false
	}
	// A list's children have no names, so a stable sort leaves them in order.
	byName := func(v *ast.Value) []*ast.ChildValue {
		return slices.SortedStableFunc(slices.Values(v.Children), func(x, y *ast.ChildValue) int {
			return strings.Compare(x.Name, y.Name)
		})
	}
	return slices.EqualFunc(byName(a), byName(b), func(x, y *ast.ChildValue) bool {
		return x.Name == y.Name && sameValue(x.Value, y.Value)
	})
}
