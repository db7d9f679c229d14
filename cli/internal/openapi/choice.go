package openapi

import (
	"cmp"
	"maps"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

// union is a choice of objects, which the value at one key tells apart.
type union struct {
	key     string
	members []member
	// base is the schema that the members extend, if they do. It stands for any other value of key.
	base *shape
}

type member struct {
	*shape
	tags []string
}

// choice reduces a oneOf or an anyOf. shared holds the schemas that apply to every choice.
func (a *analyser) choice(shared []*openapi3.Schema, choices openapi3.SchemaRefs, d *openapi3.Discriminator, at place) use {
	var texts []string
	objects, enums, types := 0, 0, map[string]bool{}
	for _, ref := range choices {
		if len(a.properties(ref)) > 0 {
			objects++
		}
		if values, ok := textValues(ref.Value); ok {
			enums, texts = enums+1, append(texts, values...)
		}
		if typesOf(ref.Value) == nil {
			types["another choice"] = true
		}
		for _, t := range typesOf(ref.Value) {
			types[t] = true
		}
	}
	switch {
	case enums == len(choices):
		return a.plain(&openapi3.Schema{Enum: anySlice(texts), Description: shared[len(shared)-1].Description}, at)
	case objects == len(choices):
		if d = cmp.Or(d, a.inferDiscriminator(choices)); d != nil {
			return use{shape: a.tagged(shared, choices, d, at)}
		}
		return use{shape: a.merged(shared, choices, at)}
	case types["object"] || types["array"] || types["another choice"]:
		return use{shape: anything("it is a choice between different kinds of value")}
	}
	return a.plain(&openapi3.Schema{Type: new(openapi3.Types(sortedKeys(types))), Format: choices[0].Value.Format}, at)
}

func anySlice(texts []string) (values []any) {
	for _, text := range texts {
		values = append(values, text)
	}
	return values
}

// properties returns a schema's properties, with those that it inherits.
func (a *analyser) properties(ref *openapi3.SchemaRef) openapi3.Schemas {
	all := openapi3.Schemas{}
	for _, part := range a.parts(a.target(ref)) {
		maps.Copy(all, part.Properties)
	}
	return all
}

// constants returns the values that a choice allows at key, if it lists them.
func (a *analyser) constants(ref *openapi3.SchemaRef, key string) []string {
	p := a.properties(ref)[key]
	if p == nil || p.Value == nil {
		return nil
	}
	values, _ := textValues(p.Value)
	return values
}

// discriminates reports whether every choice lists values at key, and no two list the same.
func (a *analyser) discriminates(choices openapi3.SchemaRefs, key string) bool {
	seen := map[string]bool{}
	for _, ref := range choices {
		values := a.constants(ref, key)
		if values == nil || slices.ContainsFunc(values, func(v string) bool { return seen[v] }) {
			return false
		}
		for _, v := range values {
			seen[v] = true
		}
	}
	return true
}

func (a *analyser) inferDiscriminator(choices openapi3.SchemaRefs) *openapi3.Discriminator {
	for _, key := range sortedKeys(a.properties(choices[0])) {
		if len(choices) > 1 && a.discriminates(choices, key) {
			return &openapi3.Discriminator{PropertyName: key}
		}
	}
	return nil
}

// tagged makes a union. A member's tags come from the mapping, else from its own values at the key, else from its name.
func (a *analyser) tagged(shared []*openapi3.Schema, choices openapi3.SchemaRefs, d *openapi3.Discriminator, at place) *shape {
	result := &shape{kind: unionKind, name: typeName(at.name), union: &union{key: d.PropertyName}}
	if len(shared) > 0 {
		result.description = shared[len(shared)-1].Description
	}
	mapped := map[string][]string{}
	for _, tag := range inOrder(a.doc.order, d.Mapping) {
		name := a.nameOf(&openapi3.SchemaRef{Ref: d.Mapping[tag].Ref, Value: &openapi3.Schema{}})
		if a.doc.Components.Schemas[d.Mapping[tag].Ref] != nil {
			name = d.Mapping[tag].Ref
		}
		mapped[name] = append(mapped[name], tag)
	}
	ownValues := a.discriminates(choices, d.PropertyName)
	a.pendingProperties = append(a.pendingProperties, func() {
		for _, ref := range choices {
			name := a.nameOf(ref)
			tags := mapped[name]
			if tags == nil && ownValues {
				tags = a.constants(ref, d.PropertyName)
			} else if tags == nil {
				tags = []string{cmp.Or(name, ref.Value.Title)}
			}
			result.union.members = append(result.union.members, member{a.member(shared, ref, result.name, cmp.Or(name, ref.Value.Title, tags[0])), tags})
		}
	})
	return result
}

// member returns the object for one choice: the choice's own, if that has all the union's properties.
func (a *analyser) member(shared []*openapi3.Schema, ref *openapi3.SchemaRef, unionName, name string) *shape {
	own := a.parts(a.target(ref))
	lacks := slices.ContainsFunc(shared, func(p *openapi3.Schema) bool {
		return slices.ContainsFunc(sortedKeys(p.Properties), func(key string) bool { return a.properties(ref)[key] == nil })
	})
	if !lacks {
		switch u := a.use(ref, unionName, name); {
		case u.kind == objectKind:
			return u.shape
		case u.kind == unionKind && u.union.base != nil:
			return u.union.base
		}
	}
	return a.object(slices.Concat(shared, own), unionName+pascal(name), ref.Value.Description)
}

// merged makes one object of choices that nothing tells apart. A property is
// required only if all of them require it, and is JSON if they disagree on its type.
func (a *analyser) merged(shared []*openapi3.Schema, choices openapi3.SchemaRefs, at place) *shape {
	common := &openapi3.Schema{Properties: openapi3.Schemas{}}
	requiredBy := map[string]int{}
	for _, ref := range choices {
		for key, p := range a.properties(ref) {
			if earlier := common.Properties[key]; earlier != nil && earlier != p {
				p = &openapi3.SchemaRef{Value: &openapi3.Schema{AnyOf: distinct(earlier, p)}}
			}
			common.Properties[key] = p
			if slices.ContainsFunc(a.parts(a.target(ref)), func(s *openapi3.Schema) bool { return slices.Contains(s.Required, key) }) {
				if requiredBy[key]++; requiredBy[key] == len(choices) {
					common.Required = append(common.Required, key)
				}
			}
		}
	}
	result := a.object(append(slices.Clip(shared), common), at.name, shared[len(shared)-1].Description)
	if len(choices) > 1 {
		result.loss = "has the fields of all its choices, as no discriminator tells them apart"
	}
	return result
}

// distinct returns two schemas for one property, or one if they are the same.
func distinct(first, second *openapi3.SchemaRef) openapi3.SchemaRefs {
	if quote(first) == quote(second) {
		return openapi3.SchemaRefs{first}
	}
	return openapi3.SchemaRefs{first, second}
}
