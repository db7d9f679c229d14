package shape

import (
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
)

// InputType returns the type that a value for the service has, and defines it if it is new.
func (w *Writer) InputType(u Use, subject string) string {
	switch {
	case u.Kind == List:
		return u.wrap("[" + w.InputType(u.Item, subject) + "]")
	case u.Kind == Map:
		return u.wrap("[" + w.input(u.Shape).Name + "!]")
	case u.Kind == Scalar || u.Kind == Enum:
		return w.OutputType(u, subject)
	case len(u.Inputs()) == 0:
		return u.wrap(w.scalar(Anything(""), subject))
	}
	return u.wrap(w.input(u.Shape).Name)
}

func (w *Writer) input(s *Shape) *sdl.Definition {
	if def := w.inputs[s]; def != nil {
		return def
	}
	name := s.Name
	if !strings.HasSuffix(name, "Input") || !w.schema.IsFree(name) {
		name += "Input"
	}
	def := w.define(w.inputs, s, sdl.Input, name)
	if s.Kind == Union {
		def.Directives = []sdl.Directive{sdl.OneOf}
	} else if s.Open {
		w.schema.Note(def.Name, "has only its named properties, though the service takes others")
	}
	w.unfinished[s] = true
	for _, p := range s.Inputs() {
		def.Fields = append(def.Fields, w.InputField(p, def.Name+"."+p.Field))
	}
	delete(w.unfinished, s)
	return def
}

// InputField returns an input's field or an argument.
func (w *Writer) InputField(p *Property, subject string) *sdl.Field {
	u := p.InInput()
	// No finite value fits an input that requires itself.
	u.Nullable = u.Nullable || u.Kind == Object && w.unfinished[u.Shape]
	f := &sdl.Field{Name: p.Field, Description: p.describe(), Type: w.InputType(u, subject)}
	if !p.Default.IsNull() && u.Nullable {
		f.Description = Sentences(f.Description, "By default "+Code(p.Default)+".")
	}
	if p.Deprecated && u.Nullable {
		f.Directives = []sdl.Directive{sdl.Deprecated}
	}
	return f
}

// Inputs returns the properties of a shape's input type.
func (s *Shape) Inputs() []*Property {
	switch s.Kind {
	case Map:
		return s.entry()
	case Union:
		if s.Properties == nil {
			s.Properties = s.memberInputs()
		}
	default:
	}
	return slices.DeleteFunc(slices.Clone(s.Properties), func(p *Property) bool { return p.ReadOnly })
}
