package openapi

import (
	"slices"
	"strings"
)

// needsConversion reports whether any part of an input is spelled differently for the service.
func (im *importer) needsConversion(s *shape) bool {
	seen := map[*shape]bool{}
	var search func(*shape) bool
	search = func(s *shape) bool {
		if known, ok := im.converted[s]; ok || seen[s] {
			return known
		}
		seen[s] = true
		found := s.kind == mapKind || s.kind == unionKind || s.tag != nil ||
			slices.ContainsFunc(s.values, func(v enumValue) bool { return v.name != v.wire }) ||
			s.kind == listKind && search(s.item.shape) ||
			slices.ContainsFunc(s.inputs(), func(p *property) bool { return p.field != p.key || search(p.shape) })
		if found {
			im.converted[s] = true
		}
		return found
	}
	if search(s) {
		return true
	}
	// Within a cycle, only the end of the search shows that nothing needs it.
	for s := range seen {
		im.converted[s] = false
	}
	return false
}

// conversion writes the jq that turns an argument into what the service takes. A type
// that is long or met twice becomes a function, so the text grows only with the number of types.
type conversion struct {
	im   *importer
	root *shape
	// uses counts the places where each type is met.
	uses map[*shape]int
	// mutuallyRecursive is set when types contain each other. A jq function can call only itself
	// and earlier ones, so they then share one function that takes the type's name.
	mutuallyRecursive bool

	// functions lists the types in an order where each follows those that it calls.
	functions []*shape
	bodies    map[*shape]string
	renames   bool
}

// toWire returns a program for the service's form of the value of source, which
// then goes through the filters in after. Null skips all of them.
func (im *importer) toWire(source string, u use, after ...string) string {
	c := &conversion{im: im, root: u.shape, uses: map[*shape]int{}, bodies: map[*shape]string{}}
	c.count(u.shape, nil)
	filter := pipe(append([]string{c.filter(use{shape: u.shape})}, after...)...)
	if filter != "" && u.nullable && u.kind != enumKind {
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
			lines = append(lines, indent(keyword+" $type == "+quote(c.name(s))+" then\n"+indent(c.bodies[s])))
			keyword = "elif"
		}
		lines = append(lines, indent("end;"))
	} else {
		for _, s := range c.functions {
			lines = append(lines, "def "+c.name(s)+":", indent(c.bodies[s]+";"))
		}
	}
	if strings.Contains(filter, "\n") {
		return strings.Join(append(lines, source, "| "+filter), "\n")
	}
	return strings.Join(append(lines, pipe(source, filter)), "\n")
}

// count fills in uses and mutuallyRecursive. within lists the types that s is inside.
func (c *conversion) count(s *shape, within []*shape) {
	if s.kind == listKind || s.kind == mapKind {
		c.count(s.item.shape, within)
		return
	}
	if !c.im.needsConversion(s) {
		return
	}
	if i := slices.Index(within, s); i >= 0 && i < len(within)-1 {
		c.mutuallyRecursive = true
	}
	if c.uses[s]++; c.uses[s] == 1 {
		for _, p := range s.inputs() {
			c.count(p.shape, append(within, s))
		}
	}
}

func (c *conversion) filter(u use) (filter string) {
	switch {
	case !c.im.needsConversion(u.shape):
	case u.kind == listKind:
		filter = each("map", c.filter(u.item))
	case u.kind == mapKind:
		filter = pipe("from_entries", each("map_values", c.filter(u.item)))
	default:
		filter = c.call(u.shape)
	}
	return u.nullSafe(filter)
}

func (c *conversion) call(s *shape) string {
	if _, started := c.bodies[s]; !started {
		c.bodies[s] = ""
		body := c.body(s)
		if c.uses[s] == 1 && (s == c.root || !strings.Contains(body, "\n") && !strings.Contains(body, "|=")) {
			return body
		}
		c.bodies[s], c.functions = body, append(c.functions, s)
	}
	if c.mutuallyRecursive {
		return "convert(" + quote(c.name(s)) + ")"
	}
	return c.name(s)
}

func (c *conversion) name(s *shape) string {
	if s.kind == enumKind {
		return c.im.output(s).name
	}
	return c.im.input(s).name
}

// body converts an enum or an input object. A field that is left out stays out, and null stays null.
func (c *conversion) body(s *shape) string {
	if s.kind == enumKind {
		return s.translation(func(v enumValue) (string, string) { return v.name, v.wire })
	}
	var steps, renamed []string
	for _, p := range s.inputs() {
		if filter := c.filter(use{shape: p.shape}); filter != "" {
			steps = append(steps, "(."+p.field+" | values) |= "+grouped(filter))
		}
		if p.field != p.key {
			renamed = append(renamed, p.field, quote(p.key))
		}
	}
	if renamed != nil {
		c.renames = true
		steps = append(steps, "rename("+jqObject(renamed)+")")
	}
	if s.tag != nil {
		steps = append(steps, ". + "+jqObject(s.tag))
	}
	if s.kind == unionKind {
		steps = append(steps, ".[]")
	}
	return strings.Join(steps, "\n| ")
}
