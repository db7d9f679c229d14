package shape

import (
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// OutputType returns the type that a value from the service has, and defines it
// if it is new. subject names the place for notes.
func (w *Writer) OutputType(u Use, subject string) string {
	switch {
	case u.Kind == List:
		return u.wrap("[" + w.OutputType(u.Item, subject) + "]")
	case u.Kind == Map:
		return u.wrap("[" + w.output(u.Shape).Name + "!]")
	case u.Kind == Scalar:
		return u.wrap(w.scalar(u.Shape, subject))
	case u.Kind == Object && !slices.ContainsFunc(u.Properties, isReadable):
		return u.wrap(w.scalar(Anything(""), subject))
	}
	return u.wrap(w.output(u.Shape).Name)
}

func isReadable(p *Property) bool { return !p.WriteOnly }

func (w *Writer) output(s *Shape) *sdl.Definition {
	if def := w.outputs[s]; def != nil {
		return def
	}
	def := w.define(w.outputs, s, sdl.Type, s.Name)
	switch s.Kind {
	case Enum:
		def.Keyword = sdl.Enum
		for _, v := range s.Values {
			f := &sdl.Field{Name: v.Name}
			if v.Name != v.Wire {
				f.Description = "The service's " + Code(value.NewString(v.Wire)) + "."
			}
			def.Fields = append(def.Fields, f)
		}
	case Union:
		def.Keyword = sdl.Union
		for _, member := range w.members(s.Choice) {
			def.Members = append(def.Members, member.Name)
		}
		if s.Choice.Base != nil {
			w.extended = append(w.extended, s)
		}
	case Map:
		def.Description = ""
		w.addOutputFields(def, s.entry())
	default:
		w.addOutputFields(def, s.Properties)
		if s.Open || def.Fields == nil { // a union's member must be a type, and a type needs a field
			def.Fields = append(def.Fields, w.otherProperties(s))
		}
	}
	return def
}

// otherProperties returns a field for all that an object has besides its named properties.
func (w *Writer) otherProperties(s *Shape) *sdl.Field {
	paths, taken := []string{".__typename"}, naming.Set{}
	for _, p := range s.Properties {
		paths, taken[p.Field] = append(paths, jq.Path(p.Key)), true
	}
	return &sdl.Field{
		Name: taken.Claim("additionalProperties"), Description: "The properties that have no field of their own.",
		Type: w.scalar(Anything(""), "") + "!", Directives: []sdl.Directive{sdl.Value("del(" + strings.Join(paths, ", ") + ")")},
	}
}

func (w *Writer) addOutputFields(def *sdl.Definition, properties []*Property) {
	keys := map[string]bool{}
	for _, p := range properties {
		keys[p.Key] = true
	}
	for _, p := range properties {
		if !isReadable(p) {
			continue
		}
		f := &sdl.Field{Name: p.Field, Description: p.describe(), Type: w.OutputType(p.inOutput(), def.Name+"."+p.Field)}
		snake := schema.SnakeCase(p.Field)
		// With `keys: snake_case`, a field reads its snake_case key, or else its own name.
		reads := p.Key == snake && (w.allowSnakeCase || snake == p.Field) || p.Key == p.Field && !keys[snake]
		if convert := w.FromWire(p.inOutput()); convert != "" || !reads {
			f.Directives = append(f.Directives, sdl.Value(jq.Pipe(jq.Path(p.Key), convert)))
		} else if p.Key != p.Field {
			w.NeedsSnakeCase = true
		}
		if p.Deprecated {
			f.Directives = append(f.Directives, sdl.Deprecated)
		}
		def.Fields = append(def.Fields, f)
	}
}

// FromWire returns the filter that turns the service's value into the schema's, or "".
// An object needs none, as each of its fields converts itself.
func (w *Writer) FromWire(u Use) (filter string) {
	switch u.Kind {
	case Enum:
		filter = u.translation(func(v EnumValue) (string, string) { return v.Wire, v.Name })
	case List:
		filter = jq.Each("map", w.FromWire(u.Item))
	case Map:
		filter = "to_entries"
	case Union:
		filter = ".__typename = " + w.typename(u.Choice)
	default:
	}
	return u.nullSafe(filter)
}
