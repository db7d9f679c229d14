package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// noSchema is the schema of a property that the description does not have.
var noSchema openapi3.Schema

// inputType returns the type that a value for the service has, and defines it if it is new.
func (im *importer) inputType(u use, subject string) string {
	switch {
	case u.kind == listKind:
		return u.wrap("[" + im.inputType(u.item, subject) + "]")
	case u.kind == mapKind:
		return u.wrap("[" + im.input(u.shape).name + "!]")
	case u.kind == scalarKind || u.kind == enumKind:
		return im.outputType(u, subject)
	case len(u.inputs()) == 0:
		return u.wrap(im.scalar(anything(""), subject))
	}
	return u.wrap(im.input(u.shape).name)
}

func (im *importer) input(s *shape) *definition {
	if def := im.inputs[s]; def != nil {
		return def
	}
	name := s.name
	if !strings.HasSuffix(name, "Input") || im.typeNames[name] {
		name += "Input"
	}
	def := im.define(im.inputs, s, "input", name)
	def.oneOf = s.kind == unionKind
	def.unfinished = true
	for _, p := range s.inputs() {
		u := p.inPlace()
		// No finite value fits an input that requires itself.
		if inner := im.inputs[u.shape]; u.kind == objectKind && inner != nil && inner.unfinished {
			u.nullable = true
		}
		def.fields = append(def.fields, im.inputField(p, u, def.name+"."+p.field))
	}
	def.unfinished = false
	return def
}

// inputField returns an input's field or an argument.
func (im *importer) inputField(p *property, u use, subject string) *field {
	f := &field{name: p.field, description: p.describe(), typ: im.inputType(u, subject)}
	if p.schema.Default != nil && u.nullable {
		f.description = sentences(f.description, "By default "+code(p.schema.Default)+".")
	}
	if p.schema.Deprecated && u.nullable {
		f.directives = []directive{deprecated}
	}
	return f
}

// inputs returns the properties of a shape's input type. A union's is @oneOf, with a field for each member.
func (s *shape) inputs() []*property {
	switch s.kind {
	case mapKind:
		return s.entry()
	case unionKind:
		if s.properties == nil {
			s.properties = s.memberInputs()
		}
	default:
	}
	return slices.DeleteFunc(slices.Clone(s.properties), func(p *property) bool { return p.schema.ReadOnly })
}

func (s *shape) memberInputs() (inputs []*property) {
	members, taken := s.union.members, names{}
	if s.union.base != nil {
		members = append(slices.Clip(members), member{shape: s.union.base})
	}
	for _, m := range members {
		input := m.shape
		// Choosing the field says which member it is, so the client need not give the tag as well.
		if rest := slices.DeleteFunc(m.inputs(), func(p *property) bool { return p.key == s.union.key }); len(m.tags) == 1 && len(rest) > 0 {
			input = &shape{
				kind: objectKind, name: s.name + strings.TrimPrefix(m.name, s.name), description: m.description,
				properties: rest, tag: []string{s.union.key, quote(m.tags[0])},
			}
		}
		name := taken.claim(cmp.Or(camel(strings.TrimPrefix(m.name, s.name)), camel(m.name), "value"))
		inputs = append(inputs, &property{key: name, field: name, use: use{shape: input}, schema: &noSchema})
	}
	return inputs
}
