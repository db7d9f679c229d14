package shape

import (
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/jq"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/sdl"
)

// needsConversion reports whether any part of an input is spelled differently for the service.
func (w *Writer) needsConversion(s *Shape) bool {
	seen := map[*Shape]bool{}
	var search func(*Shape) bool
	search = func(s *Shape) bool {
		if known, ok := w.converted[s]; ok || seen[s] {
			return known
		}
		seen[s] = true
		found := s.Kind == Map || s.Kind == Union || s.tag != nil ||
			slices.ContainsFunc(s.Values, func(v EnumValue) bool { return v.Name != v.Wire }) ||
			s.Kind == List && search(s.Item.Shape) ||
			slices.ContainsFunc(s.Inputs(), func(p *Property) bool { return p.Field != p.Key || search(p.Shape) })
		if found {
			w.converted[s] = true
		}
		return found
	}
	if search(s) {
		return true
	}
	// Within a cycle, only the end of the search shows that nothing needs it.
	for s := range seen {
		w.converted[s] = false
	}
	return false
}

// conversion writes the jq that turns an argument into what the service takes. A type
// that is long or met twice becomes a function, so the text grows only with the number of types.
type conversion struct {
	w    *Writer
	root *Shape
	// uses counts the places where each type is met.
	uses map[*Shape]int
	// mutuallyRecursive is set when types contain each other. A jq function can call only itself
	// and earlier ones, so they then share one function that takes the type's name.
	mutuallyRecursive bool

	// functions lists the types in an order where each follows those that it calls.
	functions []*Shape
	bodies    map[*Shape]string
	renames   bool
}

// ToWire returns a program for the service's form of the value of source, which
// then goes through the filters in after. Null skips all of them.
func (w *Writer) ToWire(source string, u Use, after ...string) string {
	c := &conversion{w: w, root: u.Shape, uses: map[*Shape]int{}, bodies: map[*Shape]string{}}
	c.count(u.Shape, nil)
	filter := jq.Pipe(append([]string{c.filter(Use{Shape: u.Shape})}, after...)...)
	if filter != "" && u.Nullable && u.Kind != Enum {
		source += " | values"
	}

	var lines []string
	if c.renames {
		lines = append(lines, "def rename($keys): with_entries(.key |= ($keys[.] // .));")
	}
	if c.mutuallyRecursive {
		lines = append(lines, "def convert($type):")
		keyword := "if"
		for _, s := range c.functions {
			lines = append(lines, sdl.Indent(keyword+" $type == "+jq.Quote(c.name(s))+" then\n"+sdl.Indent(c.bodies[s])))
			keyword = "elif"
		}
		lines = append(lines, sdl.Indent("end;"))
	} else {
		for _, s := range c.functions {
			lines = append(lines, "def "+c.name(s)+":", sdl.Indent(c.bodies[s]+";"))
		}
	}
	if strings.Contains(filter, "\n") {
		return strings.Join(append(lines, source, "| "+filter), "\n")
	}
	return strings.Join(append(lines, jq.Pipe(source, filter)), "\n")
}

// count fills in uses and mutuallyRecursive. within lists the types that s is inside.
func (c *conversion) count(s *Shape, within []*Shape) {
	if s.Kind == List || s.Kind == Map {
		c.count(s.Item.Shape, within)
		return
	}
	if !c.w.needsConversion(s) {
		return
	}
	if i := slices.Index(within, s); i >= 0 && i < len(within)-1 {
		c.mutuallyRecursive = true
	}
	if c.uses[s]++; c.uses[s] == 1 {
		for _, p := range s.Inputs() {
			c.count(p.Shape, append(within, s))
		}
	}
}

func (c *conversion) filter(u Use) (filter string) {
	switch {
	case !c.w.needsConversion(u.Shape):
	case u.Kind == List:
		filter = jq.Each("map", c.filter(u.Item))
	case u.Kind == Map:
		filter = jq.Pipe("from_entries", jq.Each("map_values", c.filter(u.Item)))
	default:
		filter = c.call(u.Shape)
	}
	return u.nullSafe(filter)
}

func (c *conversion) call(s *Shape) string {
	if _, started := c.bodies[s]; !started {
		c.bodies[s] = ""
		body := c.body(s)
		if c.uses[s] == 1 && (s == c.root || !strings.Contains(body, "\n") && !strings.Contains(body, "|=")) {
			return body
		}
		c.bodies[s], c.functions = body, append(c.functions, s)
	}
	if c.mutuallyRecursive {
		return "convert(" + jq.Quote(c.name(s)) + ")"
	}
	return c.name(s)
}

func (c *conversion) name(s *Shape) string {
	if s.Kind == Enum {
		return c.w.output(s).Name
	}
	return c.w.input(s).Name
}

// body converts an enum or an input object. A field that is left out stays out, and null stays null.
func (c *conversion) body(s *Shape) string {
	if s.Kind == Enum {
		return s.translation(func(v EnumValue) (string, string) { return v.Name, v.Wire })
	}
	var steps, renamed []string
	for _, p := range s.Inputs() {
		if filter := c.filter(Use{Shape: p.Shape}); filter != "" {
			steps = append(steps, "(."+p.Field+" | values) |= "+jq.Grouped(filter))
		}
		if p.Field != p.Key {
			renamed = append(renamed, p.Field, jq.Quote(p.Key))
		}
	}
	if renamed != nil {
		c.renames = true
		steps = append(steps, "rename("+jq.Object(renamed)+")")
	}
	if s.tag != nil {
		steps = append(steps, ". + "+jq.Object(s.tag))
	}
	if s.Kind == Union {
		steps = append(steps, ".[]")
	}
	return strings.Join(steps, "\n| ")
}
