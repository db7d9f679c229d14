package openapi

import (
	"cmp"
	"slices"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// object is the properties of one or more schemas, before they have shapes.
type object struct {
	description string
	// merged is set when it stands for several choices.
	merged bool
	// open is set when it is said to have other properties too.
	open       bool
	properties []*property
	byKey      map[string]*property
}

type property struct {
	key      string
	schema   *spec.Schema
	required bool
	// owner names the schema that declares it, if that has a name.
	owner string
}

func (o *object) add(p *property) {
	o.properties, o.byKey[p.key] = append(o.properties, p), p
}

// describeObject joins the properties of the parts of one schema.
func (a *analyser) describeObject(all []*spec.Schema) *object {
	o := &object{description: all[len(all)-1].Description, byKey: map[string]*property{}}
	for _, part := range all {
		for _, declared := range part.Properties {
			if p := o.byKey[declared.Key]; p == nil {
				o.add(&property{key: declared.Key, schema: declared.Schema, owner: naming.Pascal(part.Name)})
			} else if refined := a.refine(p.schema, declared.Schema); refined != p.schema {
				p.schema, p.owner = refined, naming.Pascal(part.Name)
			}
		}
		o.open = o.open || part.Open
	}
	for _, part := range all {
		for _, key := range part.Required {
			if p := o.byKey[key]; p != nil {
				p.required = true
			}
		}
	}
	return o
}

// refine returns the schema of a property that two parts declare: the later, unless the earlier says something that it does not.
func (a *analyser) refine(earlier, later *spec.Schema) *spec.Schema {
	saysMore := func(s *spec.Schema) bool {
		return hasProperties(s) || s.Items != nil || s.Additional != nil || len(s.Choices) > 0
	}
	switch inherited := parts(later); {
	case isShapeless(later) && !later.Nullable || isSame(earlier, later):
		return earlier
	case slices.Contains(inherited, unwrap(earlier)):
		return later
	case isShapeless(later) || slices.ContainsFunc(parts(earlier), hasProperties) && slices.ContainsFunc(inherited, hasProperties):
		return a.allOf(earlier, later)
	case slices.ContainsFunc(parts(earlier), saysMore) && !slices.ContainsFunc(inherited, saysMore) && !allowsNull(later):
		return earlier
	}
	return later
}

// merge makes one object of choices that nothing tells apart. A property is required only if all of them require it.
func (a *analyser) merge(choices []*object) *object {
	if len(choices) == 1 {
		return choices[0]
	}
	merged := &object{byKey: map[string]*property{}, merged: true}
	for _, choice := range choices {
		merged.open = merged.open || choice.open
		for _, first := range choice.properties {
			if merged.byKey[first.key] != nil {
				continue
			}
			p, schemas := &property{key: first.key, required: true, owner: first.owner}, []*spec.Schema(nil)
			for _, other := range choices {
				own := other.byKey[p.key]
				if p.required = p.required && own != nil && own.required; own != nil {
					schemas = append(schemas, own.schema)
				}
			}
			if p.schema = a.anyOf(schemas...); p.schema != first.schema {
				p.owner = ""
			}
			merged.add(p)
		}
	}
	return merged
}

// object returns an object's shape. Its properties follow later.
func (a *analyser) object(o *object, name string) *shape.Shape {
	result := &shape.Shape{Kind: shape.Object, Name: naming.Type(name), Description: o.description, Open: o.open}
	if o.merged {
		result.Loss = "has the fields of all its choices, as no discriminator tells them apart"
	}
	a.pendingProperties = append(a.pendingProperties, func() {
		for _, p := range o.properties {
			// A property's type is named after the schema that declares it, whichever subtype is met first.
			u := a.use(p.schema, cmp.Or(p.owner, result.Name), p.key)
			// Choices that overlap this much also let through values that fit none of them exactly.
			u.Nullable = u.Nullable || o.merged
			result.Properties = append(result.Properties, &shape.Property{Key: p.key, Required: p.required, Annotations: annotations(p.schema), Use: u})
		}
		shape.NameFields(result.Properties, a.keepNames)
	})
	return result
}
