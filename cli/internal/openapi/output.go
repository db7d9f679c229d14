package openapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/schema"
)

// outputType returns the type that a value from the service has, and defines it
// if it is new. subject names the place for notes.
func (im *importer) outputType(u use, subject string) string {
	switch {
	case u.kind == listKind:
		return u.wrap("[" + im.outputType(u.item, subject) + "]")
	case u.kind == mapKind:
		return u.wrap("[" + im.output(u.shape).name + "!]")
	case u.kind == scalarKind:
		return u.wrap(im.scalar(u.shape, subject))
	case u.kind == objectKind && !slices.ContainsFunc(u.properties, isReadable):
		return u.wrap(im.scalar(anything(""), subject))
	}
	return u.wrap(im.output(u.shape).name)
}

func (u use) wrap(name string) string {
	if u.nullable {
		return name
	}
	return name + "!"
}

func isReadable(p *property) bool { return !p.schema.WriteOnly }

// inPlace returns the property's use, which is nullable too where it may be left out.
func (p *property) inPlace() use { return use{p.shape, p.nullable || !p.required} }

// scalar returns a scalar's name, and declares a custom one unless the project has it.
func (im *importer) scalar(s *shape, subject string) string {
	if s.loss != "" {
		im.note(subject, "%s", s.loss)
	}
	if s.name != jsonScalar && s.name != int64Scalar {
		return s.name
	}
	if existing := im.taken.Types[s.name]; existing != nil && existing.Kind == "SCALAR" {
		return s.name
	}
	if im.scalars[s.name] == "" {
		im.scalars[s.name] = im.claimType(s.name)
	}
	return im.scalars[s.name]
}

// define adds a type for a shape, and records it in known before its fields can refer to it.
func (im *importer) define(known map[*shape]*definition, s *shape, keyword, name string) *definition {
	def := &definition{keyword: keyword, name: im.claimType(name), description: s.description}
	known[s] = def
	im.definitions = append(im.definitions, def)
	if s.loss != "" {
		im.note(def.name, "%s", s.loss)
	}
	return def
}

func (im *importer) output(s *shape) *definition {
	if def := im.outputs[s]; def != nil {
		return def
	}
	def := im.define(im.outputs, s, "type", s.name)
	switch s.kind {
	case enumKind:
		def.keyword = "enum"
		for _, v := range s.values {
			f := &field{name: v.name}
			if v.name != v.wire {
				f.description = "The service's " + code(v.wire) + "."
			}
			def.fields = append(def.fields, f)
		}
	case unionKind:
		def.keyword = "union"
		for _, m := range s.union.members {
			if member := im.output(m.shape); !slices.Contains(def.members, member) {
				def.members = append(def.members, member)
			}
		}
		if s.union.base != nil {
			def.base = im.output(s.union.base)
			if !slices.Contains(def.members, def.base) {
				def.members = append(def.members, def.base)
			}
		}
	case mapKind:
		def.description = ""
		im.addOutputFields(def, s.entry())
	default:
		im.addOutputFields(def, s.properties)
		if def.fields == nil { // a union's member must be a type, and a type needs a field
			def.fields = []*field{{name: "value", typ: im.scalar(anything(""), "") + "!", directives: []directive{valueDirective("del(.__typename)")}}}
		}
	}
	return def
}

// entry returns the properties of a map's entries. GraphQL has no maps, so a map becomes a list of them.
func (s *shape) entry() []*property {
	return []*property{
		{key: "key", field: "key", required: true, use: use{shape: &shape{name: "String"}}, schema: &noSchema},
		{key: "value", field: "value", required: true, use: s.item, schema: &noSchema},
	}
}

func (im *importer) addOutputFields(def *definition, properties []*property) {
	keys := map[string]bool{}
	for _, p := range properties {
		keys[p.key] = true
	}
	for _, p := range properties {
		if !isReadable(p) {
			continue
		}
		f := &field{name: p.field, description: p.describe(), typ: im.outputType(p.inPlace(), def.name+"."+p.field)}
		snake := schema.SnakeCase(p.field)
		// With `keys: snake_case`, a field reads its snake_case key, or else its own name.
		reads := p.key == snake || p.key == p.field && !keys[snake]
		if convert := im.fromWire(p.inPlace()); convert != "" || !reads {
			f.directives = append(f.directives, valueDirective(pipe(jqPath(p.key), convert)))
		} else if p.key != p.field {
			im.service.snakeCase = true
		}
		if p.schema.Deprecated {
			f.directives = append(f.directives, deprecated)
		}
		def.fields = append(def.fields, f)
	}
}

// describe returns the property's description, unless its type carries the same.
func (p *property) describe() string {
	text := cmp.Or(p.schema.Description, p.description)
	if p.kind != scalarKind && p.kind != listKind && p.kind != mapKind && text == p.description {
		text = ""
	}
	return sentences(text, p.remark)
}

// sentences joins the texts that are not empty.
func sentences(texts ...string) (joined string) {
	for _, text := range texts {
		switch text = strings.TrimSpace(text); {
		case joined == "" || text == "":
		case strings.Contains(joined, "\n"):
			joined += "\n\n"
		case strings.HasSuffix(joined, "."):
			joined += " "
		default:
			joined += ". "
		}
		joined += text
	}
	return joined
}

// fromWire returns the filter that turns the service's value into the schema's, or "".
// An object needs none, as each of its fields converts itself.
func (im *importer) fromWire(u use) (filter string) {
	switch u.kind {
	case enumKind:
		filter = u.translation(func(v enumValue) (string, string) { return v.wire, v.name })
	case listKind:
		filter = each("map", im.fromWire(u.item))
	case mapKind:
		filter = "to_entries"
	case unionKind:
		var pairs []string
		for _, m := range u.union.members {
			for _, tag := range m.tags {
				pairs = append(pairs, tag, quote(im.output(m.shape).name))
			}
		}
		name := jqObject(pairs) + "[" + jqPath(u.union.key) + " | tostring]"
		if u.union.base != nil {
			name = "(" + name + " // " + quote(im.output(u.union.base).name) + ")"
		}
		filter = ".__typename = " + name
	default:
	}
	return u.nullSafe(filter)
}

// becomeInterface turns a union whose members extend a base into an interface
// of the fields that they all have alike, if there are any.
func (d *definition) becomeInterface() {
	for _, f := range d.base.fields {
		lacks := func(member *definition) bool {
			return !slices.ContainsFunc(member.fields, func(own *field) bool {
				return own.name == f.name && (own.typ == f.typ || own.typ == f.typ+"!")
			})
		}
		if !slices.ContainsFunc(d.members, lacks) && !slices.ContainsFunc(f.directives, isDeprecated) {
			d.fields = append(d.fields, &field{name: f.name, description: f.description, typ: f.typ})
		}
	}
	if d.fields == nil {
		return
	}
	for _, member := range d.members {
		member.implements = append(member.implements, d.name)
	}
	d.keyword, d.members = "interface", nil
}

func isDeprecated(d directive) bool { return d.name == deprecated.name }
