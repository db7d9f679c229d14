package openapi

import (
	"cmp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// reduce finds the shape of a schema, which may be made of others by allOf, oneOf and anyOf.
func (a *analyser) reduce(s *openapi3.Schema, at place) use {
	parts := a.parts(s)
	choices, chooser := a.choices(parts)
	objects := slices.DeleteFunc(slices.Clone(parts), func(p *openapi3.Schema) bool { return len(p.Properties) == 0 })
	nullable := slices.ContainsFunc(slices.Concat(s.OneOf, s.AnyOf), func(r *openapi3.SchemaRef) bool {
		return r != nil && r.Value != nil && allowsNull(r.Value)
	})
	var u use
	switch substance := slices.DeleteFunc(slices.Concat(s.AllOf, choices), isShapeless); {
	case len(substance) == 1 && len(s.Properties) == 0 && s.Discriminator == nil && (len(objects) == 0 || !addsRequired(s)):
		// A wrapper, written to add a description or null to a reference.
		u = a.use(substance[0], at.owner(), at.key)
	case len(choices) > 0:
		u = a.choice(parts, choices, chooser.Discriminator, at)
	case s.Discriminator != nil && len(a.subtypes[s]) > 0:
		u.shape = a.tagged(nil, a.subtypes[s], s.Discriminator, at)
		u.union.base = a.object(parts, "Other"+at.name, "")
	case len(objects) > 0:
		u.shape = a.object(parts, at.name, s.Description)
	default:
		typed := slices.IndexFunc(parts, func(p *openapi3.Schema) bool { return typesOf(p) != nil })
		u = a.plain(parts[max(typed, 0)], at)
	}
	u.nullable = u.nullable || nullable || allowsNull(s)
	return u
}

// owner returns the name without its key.
func (p place) owner() string { return p.name[:len(p.name)-len(pascal(p.key))] }

func addsRequired(s *openapi3.Schema) bool {
	return len(s.Required) > 0 || slices.ContainsFunc(s.AllOf, func(r *openapi3.SchemaRef) bool {
		return isShapeless(r) && r != nil && r.Value != nil && len(r.Value.Required) > 0
	})
}

// isShapeless reports whether a schema only allows null, or only adds a rule or a description.
func isShapeless(ref *openapi3.SchemaRef) bool {
	return ref == nil || ref.Value == nil || typesOf(ref.Value) == nil && len(ref.Value.AllOf)+len(ref.Value.OneOf)+len(ref.Value.AnyOf) == 0
}

// parts returns all the schemas that a value of s must match, with ancestors first.
func (a *analyser) parts(s *openapi3.Schema) (parts []*openapi3.Schema) {
	seen := map[*openapi3.Schema]bool{}
	var add func(*openapi3.Schema)
	add = func(s *openapi3.Schema) {
		if seen[s] {
			return
		}
		seen[s] = true
		for _, ref := range s.AllOf {
			if ref != nil && ref.Value != nil {
				add(a.target(ref))
			}
		}
		parts = append(parts, s)
	}
	add(s)
	return parts
}

// choices returns the alternatives that one of the parts offers, and that part.
// A choice which is made already, as when Cat extends a Pet that is Cat or Dog, does not count.
func (a *analyser) choices(parts []*openapi3.Schema) (openapi3.SchemaRefs, *openapi3.Schema) {
	for _, part := range slices.Backward(parts) {
		choices := slices.DeleteFunc(slices.Concat(part.OneOf, part.AnyOf), isShapeless)
		if len(choices) > 0 && !slices.ContainsFunc(choices, func(r *openapi3.SchemaRef) bool { return slices.Contains(parts, a.target(r)) }) {
			return choices, part
		}
	}
	return nil, nil
}

// object merges the properties of parts. A later part refines an earlier one's.
func (a *analyser) object(parts []*openapi3.Schema, name, description string) *shape {
	result := &shape{kind: objectKind, name: typeName(name), description: description}
	a.pendingProperties = append(a.pendingProperties, func() {
		byKey, required := map[string]*property{}, map[string]bool{}
		for _, part := range parts {
			for _, key := range part.Required {
				required[key] = true
			}
			for _, key := range inOrder(a.doc.order, part.Properties) {
				ref := part.Properties[key]
				if byKey[key] == nil {
					byKey[key] = &property{key: key, schema: &openapi3.Schema{}}
					result.properties = append(result.properties, byKey[key])
				} else if isShapeless(ref) {
					continue
				}
				// A property is named after the schema that declares it, whichever subtype is met first.
				byKey[key].use = a.use(ref, cmp.Or(pascal(a.components[part]), result.name), key)
				if ref != nil && ref.Value != nil {
					byKey[key].schema = ref.Value
				}
			}
			if !isShapeless(part.AdditionalProperties.Schema) || len(part.PatternProperties) > 0 {
				result.loss = "has only its named properties, though the service allows others"
			}
		}
		for _, p := range result.properties {
			p.required = required[p.key]
		}
		a.nameProperties(result.properties)
	})
	return result
}

// nameProperties gives each property a field. One whose key is already a valid field name keeps that name.
func (a *analyser) nameProperties(properties []*property) {
	taken := names{}
	for _, p := range properties {
		if p.field = a.fieldName(p.key); p.field == p.key {
			taken[p.field] = true
		}
	}
	for _, p := range properties {
		if p.field != p.key && isName(p.key) {
			p.field = taken.claim(p.field, p.key)
		} else if p.field != p.key {
			p.field = taken.claim(p.field)
		}
	}
}
