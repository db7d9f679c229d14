package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
	"github.com/mainstay/mainstay/internal/value"
)

// walk returns s and all the schemas that next leads to, each once and after those that it leads to.
func walk(s *spec.Schema, next func(*spec.Schema) []*spec.Schema) (found []*spec.Schema) {
	if len(next(s)) == 0 {
		return []*spec.Schema{s}
	}
	seen := map[*spec.Schema]bool{}
	var add func(*spec.Schema)
	add = func(s *spec.Schema) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, other := range next(s) {
			add(other)
		}
		found = append(found, s)
	}
	add(s)
	return found
}

// parts returns all the schemas that a value of s must match, with ancestors first.
func parts(s *spec.Schema) []*spec.Schema {
	return walk(s, func(s *spec.Schema) []*spec.Schema { return s.AllOf })
}

// allowsNull is generous, since writers put `nullable` on any one part of a schema and mean the whole.
func allowsNull(s *spec.Schema) bool {
	return slices.ContainsFunc(walk(s, func(s *spec.Schema) []*spec.Schema { return slices.Concat(s.AllOf, s.Choices) }),
		func(part *spec.Schema) bool { return part.Nullable })
}

func hasProperties(s *spec.Schema) bool { return len(s.Properties) > 0 }

// isShapeless reports whether a schema only allows null, or only adds a rule or a description.
func isShapeless(s *spec.Schema) bool {
	return s == nil || typesOf(s) == nil && len(s.AllOf)+len(s.Choices)+len(s.Enum) == 0 && s.Err == nil
}

func addsRequired(s *spec.Schema) bool {
	return len(s.Required) > 0 || slices.ContainsFunc(s.AllOf, func(part *spec.Schema) bool { return isShapeless(part) && len(part.Required) > 0 })
}

// wrapped returns the one schema to which s adds only a description or null, or else nil.
func wrapped(s *spec.Schema) *spec.Schema {
	substance := slices.DeleteFunc(slices.Clone(s.AllOf), isShapeless)
	if len(substance) != 1 || hasProperties(s) || len(s.Choices) > 0 || s.Items != nil || s.Discriminator != nil || addsRequired(s) {
		return nil
	}
	return substance[0]
}

// layers returns s, after the schemas that it wraps.
func layers(s *spec.Schema) []*spec.Schema {
	return walk(s, func(s *spec.Schema) []*spec.Schema {
		if inner := wrapped(s); inner != nil {
			return []*spec.Schema{inner}
		}
		return nil
	})
}

// unwrap returns the schema inside any wrappers.
func unwrap(s *spec.Schema) *spec.Schema { return layers(s)[0] }

// annotations returns what a schema and its wrappers say of the place where it is used.
func annotations(s *spec.Schema) (all shape.Annotations) {
	for _, layer := range layers(s) {
		for _, part := range append(slices.Clip(layer.AllOf), layer) {
			if part != layer && !isShapeless(part) {
				continue
			}
			all.Doc = cmp.Or(part.Description, all.Doc)
			all.ReadOnly, all.WriteOnly, all.Deprecated = all.ReadOnly || part.ReadOnly, all.WriteOnly || part.WriteOnly, all.Deprecated || part.Deprecated
			if part.Default.Exists() {
				all.Default = part.Default
			}
		}
	}
	return all
}

// mostSpecific returns the last of the parts that says what its values or its items are, or else the first with a type.
func mostSpecific(all []*spec.Schema) *spec.Schema {
	for _, part := range slices.Backward(all) {
		if part.Enum != nil || part.Items != nil || part.Additional != nil {
			return part
		}
	}
	return all[max(slices.IndexFunc(all, func(part *spec.Schema) bool { return typesOf(part) != nil }), 0)]
}

// choicesOf returns the alternatives that one of the parts offers, and that part.
// A choice which is made already, as when Cat extends a Pet that is Cat or Dog, does not count.
func choicesOf(all []*spec.Schema) ([]*spec.Schema, *spec.Schema) {
	for _, part := range slices.Backward(all) {
		choices := slices.DeleteFunc(slices.Clone(part.Choices), isShapeless)
		if len(choices) > 0 && !slices.ContainsFunc(choices, func(choice *spec.Schema) bool { return slices.Contains(all, unwrap(choice)) }) {
			return choices, part
		}
	}
	return nil, nil
}

// maxCombined bounds the schemas that are made of others, since types that refer to each other can combine in very many ways.
const maxCombined = 50_000

// allOf and anyOf return one schema for several. The same ones always give the same, so that recursion ends.
func (a *analyser) allOf(schemas ...*spec.Schema) *spec.Schema {
	return a.combine(&spec.Schema{AllOf: schemas})
}

func (a *analyser) anyOf(schemas ...*spec.Schema) *spec.Schema {
	var distinct []*spec.Schema
	for _, s := range schemas {
		if !slices.ContainsFunc(distinct, func(other *spec.Schema) bool { return isSame(s, other) }) {
			distinct = append(distinct, s)
		}
	}
	if i := slices.IndexFunc(distinct, func(s *spec.Schema) bool { return isShapeless(s) && !s.Nullable }); i >= 0 || len(distinct) == 1 {
		return distinct[max(i, 0)]
	}
	return a.combine(&spec.Schema{Choices: distinct})
}

func (a *analyser) combine(s *spec.Schema) *spec.Schema {
	id := fmt.Append(nil, len(s.AllOf))
	for _, part := range slices.Concat(s.AllOf, s.Choices) {
		id = fmt.Appendf(id, " %p", part)
	}
	if a.combined[string(id)] == nil && len(a.combined) == maxCombined {
		return &spec.Schema{Err: errors.New("the description's schemas combine in too many ways")}
	} else if a.combined[string(id)] == nil {
		a.combined[string(id)] = s
	}
	return a.combined[string(id)]
}

// isSame reports whether two schemas allow the same values. It gives up on large ones.
func isSame(first, second *spec.Schema) bool {
	steps := 1000
	var same func(x, y *spec.Schema) bool
	same = func(x, y *spec.Schema) bool {
		if steps--; x == y || x == nil || y == nil || x.Name != "" || y.Name != "" || steps < 0 {
			return x == y
		}
		return slices.Equal(x.Types, y.Types) && x.Format == y.Format && x.Nullable == y.Nullable && x.IsTuple == y.IsTuple &&
			x.Minimum.String() == y.Minimum.String() && x.Maximum.String() == y.Maximum.String() &&
			x.Discriminator == y.Discriminator && (x.Err == nil) == (y.Err == nil) && slices.Equal(x.Required, y.Required) &&
			slices.EqualFunc(x.Enum, y.Enum, func(a, b value.Value) bool { return a.String() == b.String() }) &&
			same(x.Items, y.Items) && same(x.Additional, y.Additional) && slices.EqualFunc(x.AllOf, y.AllOf, same) && slices.EqualFunc(x.Choices, y.Choices, same) &&
			slices.EqualFunc(x.Properties, y.Properties, func(a, b spec.Property) bool { return a.Key == b.Key && same(a.Schema, b.Schema) })
	}
	return same(first, second)
}
