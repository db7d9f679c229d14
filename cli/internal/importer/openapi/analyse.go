package openapi

import (
	"slices"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// analyser finds the shapes of a description's schemas.
type analyser struct {
	keepNames bool
	shapes    map[*spec.Schema]shape.Use
	// enums gives the shape for each name and list of values.
	enums map[string]*shape.Shape
	// components holds the names of the description's named schemas.
	components map[string]bool
	// subtypes lists the schemas that extend each one with allOf, if it has a discriminator.
	subtypes map[*spec.Schema][]*spec.Schema
	// combined holds the schemas that the analyser has made of others.
	combined map[string]*spec.Schema
	// pendingProperties holds the work on objects' properties. Putting it off lets schemas refer to each other.
	pendingProperties []func()
}

func newAnalyser(doc *spec.Document, keepNames bool) *analyser {
	a := &analyser{
		keepNames: keepNames, shapes: map[*spec.Schema]shape.Use{}, enums: map[string]*shape.Shape{}, components: map[string]bool{},
		subtypes: map[*spec.Schema][]*spec.Schema{}, combined: map[string]*spec.Schema{},
	}
	for _, s := range doc.Schemas {
		a.components[s.Name] = true
		for _, ancestor := range parts(s) {
			if ancestor != s && ancestor.Discriminator != nil {
				a.subtypes[ancestor] = append(a.subtypes[ancestor], s)
			}
		}
	}
	// Components go first, so that an enum which parameters repeat is named after its property.
	for _, s := range doc.Schemas {
		a.analyse(s, "", "")
	}
	return a
}

// analyse returns the shape of a schema. owner and key say where it is, and name it when it has no name.
func (a *analyser) analyse(s *spec.Schema, owner, key string) shape.Use {
	u := a.use(s, owner, key)
	for len(a.pendingProperties) > 0 {
		fill := a.pendingProperties[0]
		a.pendingProperties = a.pendingProperties[1:]
		fill()
	}
	return u
}

func (a *analyser) use(s *spec.Schema, owner, key string) shape.Use {
	if s == nil {
		return anything("")
	}
	if _, known := a.shapes[s]; !known {
		a.shapes[s] = anything("it contains itself") // until the real shape replaces it
		at := place{name: owner + naming.Pascal(key), key: key}
		if s.Name != "" {
			at = place{name: naming.Pascal(s.Name), named: true}
		}
		u := a.reduce(s, at)
		u.Nullable = u.Nullable || allowsNull(s)
		a.shapes[s] = u
	}
	return a.shapes[s]
}

// reduce finds the shape of a schema, which may be made of others by allOf, oneOf and anyOf.
func (a *analyser) reduce(s *spec.Schema, at place) shape.Use {
	all := parts(s)
	if i := slices.IndexFunc(all, func(part *spec.Schema) bool { return part.Err != nil }); i >= 0 {
		return anything(all[i].Err.Error())
	}
	choices, chooser := choicesOf(all)
	isObject := slices.ContainsFunc(all, hasProperties)
	switch substance := slices.DeleteFunc(slices.Concat(s.AllOf, s.Choices), isShapeless); {
	case len(substance) == 1 && !hasProperties(s) && s.Items == nil && s.Discriminator == nil && (!isObject || !addsRequired(s)):
		// A wrapper, written to add a description or null to a reference.
		return a.use(substance[0], at.owner(), at.key)
	case len(choices) > 0:
		return a.choice(all, choices, chooser.Discriminator, at)
	case s.Discriminator != nil && len(a.subtypes[s]) > 0:
		base := a.object(a.describeObject(all), "Other"+at.name)
		return shape.Use{Shape: a.union(a.alternatives(nil, a.subtypes[s]), s.Discriminator, base, at.name, "")}
	case isObject:
		return shape.Use{Shape: a.object(a.describeObject(all), at.name)}
	}
	return a.plain(mostSpecific(all), at)
}

// place is where a schema was first met.
type place struct {
	name, key string
	// named is set when the name is the description's own.
	named bool
}

// owner returns the name without its key.
func (p place) owner() string { return p.name[:len(p.name)-len(naming.Pascal(p.key))] }

// itemName names the items of a list or the values of a map.
func (p place) itemName() string {
	if one := naming.Singular(p.name); one != p.name || !p.named {
		return one
	}
	return p.name + "Item"
}

func anything(why string) shape.Use { return shape.Use{Shape: shape.Anything(why), Nullable: true} }
