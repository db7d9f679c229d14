package openapi

import (
	"slices"
	"strings"
)

// needsConversion reports whether any part of an input is spelled otherwise for the service.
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

// conversion writes the jq that turns an argument into what the service takes.
// Each input type that it meets becomes a function, so the text grows only with the number of types.
type conversion struct {
	im *importer
	// functions lists the types in an order where each follows those that it calls.
	functions []*shape
	bodies    map[*shape]string
	open      []*shape
	renames   bool
	// tangled is set when types call each other. A jq function can call only itself
	// and earlier ones, so they then share one function that takes the type's name.
	tangled bool
}

// toWire returns a program for the service's form of the value of source, which then goes through the filters in after.
func (im *importer) toWire(source string, u use, after ...string) string {
	c := &conversion{im: im, bodies: map[*shape]string{}}
	filter := c.filter(u)
	if c.tangled {
		c = &conversion{im: im, bodies: map[*shape]string{}, tangled: true}
		filter = c.filter(u)
	}

	var lines []string
	if c.renames {
		lines = append(lines, "def rename($keys): with_entries(.key |= ($keys[.] // .));")
	}
	if c.tangled {
		lines = append(lines, "def convert($type):")
		for i, s := range c.functions {
			keyword := "elif"
			if i == 0 {
				keyword = "if"
			}
			lines = append(lines, "  "+keyword+" $type == "+quote(im.input(s).name)+" then", "    "+strings.ReplaceAll(c.bodies[s], "\n", "\n    "))
		}
		lines = append(lines, "  end;")
	} else {
		for _, s := range c.functions {
			lines = append(lines, "def "+im.input(s).name+":", "  "+strings.ReplaceAll(c.bodies[s], "\n", "\n  ")+";")
		}
	}
	return strings.Join(append(lines, pipe(append([]string{source, filter}, after...)...)), "\n")
}

func (c *conversion) filter(u use) (filter string) {
	switch {
	case !c.im.needsConversion(u.shape):
	case u.kind == enumKind:
		filter = u.translation(func(v enumValue) (string, string) { return v.name, v.wire })
	case u.kind == listKind:
		filter = each("map", c.filter(u.item))
	case u.kind == mapKind:
		filter = pipe("from_entries", each("map_values", c.filter(u.item)))
	default:
		filter = c.call(u.shape)
	}
	return u.guarded(filter)
}

func (c *conversion) call(s *shape) string {
	if i := slices.Index(c.open, s); i >= 0 {
		c.tangled = c.tangled || i < len(c.open)-1
	} else if _, written := c.bodies[s]; !written {
		c.open = append(c.open, s)
		c.bodies[s] = c.body(s)
		c.open = c.open[:len(c.open)-1]
		c.functions = append(c.functions, s)
	}
	if c.tangled {
		return "convert(" + quote(c.im.input(s).name) + ")"
	}
	return c.im.input(s).name
}

// body converts an input object. A field that is left out stays out, and null stays null.
func (c *conversion) body(s *shape) string {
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
