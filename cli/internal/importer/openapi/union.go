package openapi

import (
	"cmp"
	"slices"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// union makes a union whose members a discriminator tells apart. base is the object that they extend, or nil.
func (a *analyser) union(all []*alternative, d *spec.Discriminator, base *shape.Shape, name, description string) *shape.Shape {
	choice := &shape.Choice{Key: d.Key, Base: base}
	result := &shape.Shape{Kind: shape.Union, Name: naming.Type(name), Description: description, Choice: choice}
	assignTags(all, d)
	if all = a.mergeLookalikes(all, d.Key); base == nil {
		all = a.withUntagged(all, d.Key)
	}
	a.pendingProperties = append(a.pendingProperties, func() {
		shapes := map[*alternative]*shape.Shape{}
		for _, alt := range all {
			shapes[alt] = a.member(alt, result.Name)
			choice.Members = append(choice.Members, shape.Member{Shape: shapes[alt], Tags: alt.tags})
		}
		for alt, condition := range tests(all, d.Key, base != nil) {
			choice.Tests = append(choice.Tests, shape.Test{Condition: condition, Member: shapes[alt]})
		}
	})
	return result
}

// assignTags gives each choice its values of the discriminator: from the mapping, else from the values that it lists, else from its name.
func assignTags(all []*alternative, d *spec.Discriminator) {
	mapped, listers := map[string]bool{}, map[string]int{}
	for _, entry := range d.Mapping {
		mapped[entry.Key] = true
	}
	for _, alt := range all {
		for _, tag := range alt.textConstants(d.Key) {
			listers[tag]++
		}
	}
	for _, alt := range all {
		listed, name := alt.textConstants(d.Key), cmp.Or(alt.schema.Name, alt.schema.Title)
		for _, entry := range d.Mapping {
			if slices.Contains(alt.via, entry.Schema) && (listed == nil || slices.Contains(listed, entry.Key) || entry.Schema == alt.schema) {
				alt.tags = append(alt.tags, entry.Key)
			}
		}
		unmapped := slices.DeleteFunc(slices.Clone(listed), func(tag string) bool { return mapped[tag] })
		switch {
		case alt.tags != nil:
			alt.tags = append(alt.tags, slices.DeleteFunc(unmapped, func(tag string) bool { return listers[tag] > 1 })...)
		case name != "" && (listed == nil || len(listed) > 1 && slices.Contains(listed, name)):
			alt.tags = []string{name}
		case len(unmapped) > 0:
			alt.tags = unmapped
		default:
			alt.tags = listed
		}
	}
}

// mergeLookalikes makes one choice of those that share a tag, or have none, and that nothing else tells apart.
func (a *analyser) mergeLookalikes(all []*alternative, key string) []*alternative {
	var tags []string
	for _, alt := range all {
		tags = append(tags, alt.tags...)
	}
	slices.Sort(tags)
	groups := []func(*alternative) bool{func(alt *alternative) bool { return alt.tags == nil }}
	for _, tag := range slices.Compact(tags) {
		groups = append(groups, func(alt *alternative) bool { return slices.Contains(alt.tags, tag) })
	}
	// A merged choice allows more than each of its parts, so it may be like yet another.
	for next := 0; next < len(groups); {
		_, alike := order(slices.DeleteFunc(slices.Clone(all), func(alt *alternative) bool { return !groups[next](alt) }), key)
		if next++; alike == nil {
			continue
		}
		next = 0
		merged := &alternative{object: a.merge(objectsOf(alike))}
		for _, alt := range alike {
			merged.tags = append(merged.tags, alt.tags...)
		}
		slices.Sort(merged.tags)
		merged.tags = slices.Compact(merged.tags)
		all[slices.Index(all, alike[0])] = merged
		all = slices.DeleteFunc(all, func(alt *alternative) bool { return slices.Contains(alike, alt) })
	}
	return all
}

// withUntagged adds a choice for the values that have no tag, if they could be one of several. It has the fields of all of those.
func (a *analyser) withUntagged(all []*alternative, key string) []*alternative {
	alike := alikeWithoutTag(all, key)
	if alike == nil {
		return all
	}
	for _, alt := range alike {
		alt.tagged = true
	}
	// A choice with no tags of its own has no other way to be chosen, so the new one takes its place.
	kept := slices.DeleteFunc(slices.Clone(all), func(alt *alternative) bool { return alt.tagged && alt.tags == nil })
	return append(kept, &alternative{object: a.merge(objectsOf(alike)), untagged: len(kept) == len(all)})
}

// member returns the object for one choice: the choice's own, if that has all the union's properties.
func (a *analyser) member(alt *alternative, unionName string) *shape.Shape {
	name := "Other"
	if alt.tags != nil {
		name = alt.tags[0]
	}
	if alt.schema != nil {
		name = cmp.Or(alt.schema.Name, alt.schema.Title, name)
	}
	if alt.schema != nil && !alt.inherits {
		switch u := a.use(alt.schema, unionName, name); {
		case u.Kind == shape.Object:
			return u.Shape
		case u.Kind == shape.Union && u.Choice.Base != nil:
			return u.Choice.Base
		}
	}
	return a.object(alt.object, unionName+naming.Pascal(name))
}
