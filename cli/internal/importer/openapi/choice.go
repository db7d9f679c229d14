package openapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
	"github.com/mainstay/mainstay/internal/value"
)

// alternative is one choice of a oneOf or an anyOf, with no further choices inside it.
type alternative struct {
	*object
	// schema is the choice's own, or nil if it is several merged.
	schema *spec.Schema
	// via lists the choices that it is nested in, and then itself.
	via []*spec.Schema
	// inherits is set when it has properties that its own schema lacks.
	inherits bool
	// tags are its values of the discriminator.
	tags []string
	// tagged is set when a value without a tag is never taken for this choice, and untagged when only such a value is.
	tagged, untagged bool
}

// maxAlternatives bounds a choice once those nested in it have been spelt out.
const maxAlternatives = 1000

// alternatives spells out choices, and those nested in them. shared holds the schemas that apply to every one.
func (a *analyser) alternatives(shared, choices []*spec.Schema) (all []*alternative) {
	seen := map[*spec.Schema]bool{}
	var add func(shared, via []*spec.Schema, choice *spec.Schema)
	add = func(shared, via []*spec.Schema, choice *spec.Schema) {
		s := unwrap(choice)
		if seen[s] || len(all) > maxAlternatives {
			return
		}
		seen[s] = true
		own := parts(s)
		joined := slices.Concat(slices.DeleteFunc(slices.Clone(shared), func(part *spec.Schema) bool { return slices.Contains(own, part) }), own)
		via = slices.Concat(via, layers(choice))
		if nested, chooser := choicesOf(own); nested != nil && !slices.Contains(shared, chooser) {
			for _, inner := range nested {
				add(joined, via, inner)
			}
			return
		}
		o := a.describeObject(joined)
		all = append(all, &alternative{object: o, schema: s, via: via, inherits: len(o.properties) > len(a.describeObject(own).properties)})
	}
	for _, choice := range choices {
		add(shared, nil, choice)
	}
	return all
}

// choice reduces a oneOf or an anyOf.
func (a *analyser) choice(shared, choices []*spec.Schema, d *spec.Discriminator, at place) shape.Use {
	all, description := a.alternatives(shared, choices), shared[len(shared)-1].Description
	every := func(holds func(*alternative) bool) bool {
		return !slices.ContainsFunc(all, func(alt *alternative) bool { return !holds(alt) })
	}
	switch {
	case len(all) == 0 || len(all) > maxAlternatives:
		return anything("its choices cannot be listed")
	case !every(func(alt *alternative) bool { return alt.schema.Err == nil }):
		return a.use(all[slices.IndexFunc(all, func(alt *alternative) bool { return alt.schema.Err != nil })].schema, "", "")
	case !every((*alternative).isObject):
		return a.plainChoice(all, description, at)
	}
	if d = cmp.Or(d, inferDiscriminator(all)); d != nil {
		return shape.Use{Shape: a.union(all, d, nil, at.name, description)}
	}
	merged := *a.merge(objectsOf(all))
	merged.description = description
	return shape.Use{Shape: a.object(&merged, at.name)}
}

// isObject reports whether all that a value holds is in named properties, of which there may be none.
func (alt *alternative) isObject() bool {
	types := typesOf(mostSpecific(parts(alt.schema)))
	return (alt.properties != nil || alt.schema.Closed) && (types == nil || slices.Equal(types, []string{"object"}))
}

func objectsOf(all []*alternative) (objects []*object) {
	for _, alt := range all {
		objects = append(objects, alt.object)
	}
	return objects
}

// plainChoice reduces choices that are not all objects.
func (a *analyser) plainChoice(all []*alternative, description string, at place) shape.Use {
	joined, listsValues := &spec.Schema{Description: description}, true
	var items []*spec.Schema
	for i, alt := range all {
		s := mostSpecific(parts(alt.schema))
		if typesOf(s) == nil {
			return anything("")
		}
		joined.Types, joined.Enum = append(joined.Types, typesOf(s)...), append(joined.Enum, s.Enum...)
		listsValues, joined.IsTuple = listsValues && s.Enum != nil, joined.IsTuple || s.IsTuple
		if items = append(items, cmp.Or(s.Items, &spec.Schema{})); i == 0 {
			joined.Format = s.Format
		} else if joined.Format != s.Format {
			joined.Format = ""
		}
	}
	slices.Sort(joined.Types)
	if joined.Types = slices.Compact(joined.Types); !listsValues {
		joined.Enum = nil
	}
	switch {
	case slices.Equal(joined.Types, []string{"array"}):
		joined.Items = a.anyOf(items...)
	case slices.Contains(joined.Types, "object") || slices.Contains(joined.Types, "array"):
		return shape.Use{Shape: shape.Anything("it is a choice between different kinds of value")}
	}
	return a.plain(joined, at)
}

// constants returns the values that a schema allows apart from null, if it lists them.
func constants(s *spec.Schema) (values []value.Value) {
	for _, part := range walk(s, func(s *spec.Schema) []*spec.Schema { return unwrap(s).Choices }) {
		inner := unwrap(part)
		if listed := mostSpecific(parts(part)).Enum; listed != nil {
			values = append(values, listed...)
		} else if isOnlyNull := isShapeless(inner) && inner.Nullable; len(inner.Choices) == 0 && !isOnlyNull {
			return nil
		}
	}
	return values
}

// textConstants returns the strings that a choice allows at key, if it allows only some strings.
func (o *object) textConstants(key string) []string {
	if o.byKey[key] == nil {
		return nil
	}
	return texts(constants(o.byKey[key].schema))
}

// inferDiscriminator finds a key at which every choice lists values, and no two list the same.
// If it may be missing, something else must tell the choices apart then.
func inferDiscriminator(all []*alternative) *spec.Discriminator {
	for _, key := range slices.Sorted(maps.Keys(all[0].byKey)) {
		var listed []string
		for _, alt := range all {
			values := alt.textConstants(key)
			if values == nil {
				listed = nil
				break
			}
			listed = append(listed, values...)
		}
		if slices.Sort(listed); len(all) > 1 && listed != nil && len(slices.Compact(listed)) == len(listed) && alikeWithoutTag(all, key) == nil {
			return &spec.Discriminator{Key: key}
		}
	}
	return nil
}
