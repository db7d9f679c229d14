package shape

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
)

// objects returns the members, and then the base.
func (c *Choice) objects() []Member {
	if c.Base == nil {
		return c.Members
	}
	return append(slices.Clip(c.Members), Member{Shape: c.Base})
}

// members returns the types of a union, each once.
func (w *Writer) members(c *Choice) (types []*sdl.Definition) {
	for _, m := range c.objects() {
		if def := w.output(m.Shape); !slices.Contains(types, def) {
			types = append(types, def)
		}
	}
	return types
}

// typename returns jq for the name of a value's type. It gives null when no member fits.
func (w *Writer) typename(c *Choice) string {
	name := func(s *Shape) string { return jq.Quote(w.output(s).Name) }
	owners := map[string]int{}
	for _, m := range c.Members {
		for _, tag := range m.Tags {
			owners[tag]++
		}
	}
	var table, tests, ways []string
	for _, m := range c.Members {
		for _, tag := range m.Tags {
			if owners[tag] == 1 {
				table = append(table, tag, name(m.Shape))
			}
		}
	}
	for _, test := range c.Tests {
		tests = append(tests, test.Condition+" then "+name(test.Member))
	}
	if table != nil {
		ways = append(ways, jq.Object(table)+"["+jq.Path(c.Key)+" | tostring]")
	}
	if tests != nil {
		ways = append(ways, "if "+strings.Join(tests, " elif ")+" else null end")
	}
	if c.Base != nil {
		ways = append(ways, name(c.Base))
	}
	if len(ways) == 1 {
		return ways[0]
	}
	return "(" + strings.Join(ways, " // ") + ")"
}

// makeInterface turns a union whose members extend a base into an interface
// of the fields that they all have alike, if there are any.
func (w *Writer) makeInterface(union *Shape) {
	def, members := w.output(union), w.members(union.Choice)
	for _, f := range w.output(union.Choice.Base).Fields {
		lacks := func(member *sdl.Definition) bool {
			return !slices.ContainsFunc(member.Fields, func(own *sdl.Field) bool {
				return own.Name == f.Name && (own.Type == f.Type || own.Type == f.Type+"!")
			})
		}
		isDeprecated := slices.ContainsFunc(f.Directives, func(d sdl.Directive) bool { return d.Name == sdl.Deprecated.Name })
		if !slices.ContainsFunc(members, lacks) && !isDeprecated {
			def.Fields = append(def.Fields, &sdl.Field{Name: f.Name, Description: f.Description, Type: f.Type})
		}
	}
	if def.Fields == nil {
		return
	}
	for _, member := range members {
		member.Implements = append(member.Implements, def.Name)
	}
	def.Keyword, def.Members = sdl.Interface, nil
}

// memberInputs returns the fields of a union's input type, which is @oneOf.
func (s *Shape) memberInputs() (inputs []*Property) {
	taken := naming.Set{}
	for _, m := range s.Choice.objects() {
		input := m.Shape
		// Choosing the field says which member it is, so the client need not give the tag as well.
		if rest := slices.DeleteFunc(m.Inputs(), func(p *Property) bool { return p.Key == s.Choice.Key }); len(m.Tags) == 1 && len(rest) > 0 {
			input = &Shape{
				Kind: Object, Name: s.Name + strings.TrimPrefix(m.Name, s.Name), Description: m.Description,
				Properties: rest, tag: []string{s.Choice.Key, jq.Quote(m.Tags[0])},
			}
		}
		name := taken.Claim(cmp.Or(naming.Camel(strings.TrimPrefix(m.Name, s.Name)), naming.Camel(m.Name), "value"))
		inputs = append(inputs, &Property{Key: name, Field: name, Use: Use{Shape: input}})
	}
	return inputs
}
