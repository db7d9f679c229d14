package plan

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
)

// scopedSet is a selection set, and the deferred fragment that it stands in.
type scopedSet struct {
	set  ast.SelectionSet
	part *Defer
}

// group is the client's fields that share one response key, each with its deferred fragment.
type group struct {
	nodes []*ast.Field
	parts []*Defer
}

// sets returns what the group's fields select.
func (g *group) sets() []scopedSet {
	sets := make([]scopedSet, len(g.nodes))
	for i, node := range g.nodes {
		sets[i] = scopedSet{node.SelectionSet, g.parts[i]}
	}
	return sets
}

// inParts returns a group with the same fields in each of some parts.
func (g *group) inParts(parts []*Defer) *group {
	repeated := &group{}
	for _, part := range parts {
		for i, node := range g.nodes {
			if slices.Index(g.nodes, node) == i {
				repeated.nodes, repeated.parts = append(repeated.nodes, node), append(repeated.parts, part)
			}
		}
	}
	return repeated
}

// addParts adds the parts that a list lacks.
func addParts(list []*Defer, parts ...*Defer) []*Defer {
	for _, part := range parts {
		if !slices.Contains(list, part) {
			list = append(slices.Clip(list), part)
		}
	}
	return list
}

// collect merges what some sets select on a type.
func (p *Plan) collect(on *ast.Definition, sets []scopedSet, mayDefer bool) *collector {
	c := &collector{plan: p, on: on, mayDefer: mayDefer, byKey: map[string]*group{}, visited: map[visit]bool{}}
	for _, s := range sets {
		c.collect(s.set, s.part)
	}
	return c
}

// collector is the spec's CollectFields.
type collector struct {
	plan     *Plan
	on       *ast.Definition
	mayDefer bool

	groups []*group
	defers []*Defer
	// narrows is set once a fragment has been left out for its type.
	narrows bool
	byKey   map[string]*group
	visited map[visit]bool
}

type visit struct {
	fragment string
	part     *Defer
}

func (c *collector) collect(set ast.SelectionSet, part *Defer) {
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.Field:
			if c.plan.included(s.Directives) {
				c.add(s, part)
			}
		case *ast.InlineFragment:
			if c.plan.included(s.Directives) && c.applies(s.TypeCondition) {
				c.collect(s.SelectionSet, c.partOf(s, s.Directives, part))
			}
		case *ast.FragmentSpread:
			if !c.plan.included(s.Directives) || !c.applies(s.Definition.TypeCondition) {
				continue
			}
			if v := (visit{s.Name, c.partOf(s, s.Directives, part)}); !c.visited[v] {
				c.visited[v] = true
				c.collect(s.Definition.SelectionSet, v.part)
			}
		}
	}
}

func (c *collector) applies(condition string) bool {
	applies := c.plan.applies(condition, c.on)
	c.narrows = c.narrows || !applies
	return applies
}

func (c *collector) add(node *ast.Field, part *Defer) {
	g := c.byKey[node.Alias]
	if g == nil {
		g = &group{}
		c.byKey[node.Alias] = g
		c.groups = append(c.groups, g)
	}
	g.nodes, g.parts = append(g.nodes, node), append(g.parts, part)
}

// partOf returns the part that a fragment's fields belong to: a new one when it is deferred.
func (c *collector) partOf(fragment ast.Selection, directives ast.DirectiveList, outer *Defer) *Defer {
	d := c.plan.active(directives, "defer")
	if d == nil || !c.mayDefer || c.plan.returnsHeaders(fragment) {
		return outer
	}
	part := &Defer{Label: labelOf(d), Parent: outer}
	c.defers = append(c.defers, part)
	return part
}

func labelOf(d *ast.Directive) string {
	if label := d.Arguments.ForName("label"); label != nil && label.Value.Kind != ast.NullValue {
		return label.Value.Raw
	}
	return ""
}

func (p *Plan) included(directives ast.DirectiveList) bool {
	if p.active(directives, "skip") != nil {
		return false
	}
	return directives.ForName("include") == nil || p.active(directives, "include") != nil
}

// active returns the named directive, unless its `if` is false or null.
func (p *Plan) active(directives ast.DirectiveList, name string) *ast.Directive {
	d := directives.ForName(name)
	if d == nil {
		return nil
	}
	on := true
	if arg := d.Arguments.ForName("if"); arg != nil {
		on = arg.Value.Raw == "true"
		if arg.Value.Kind == ast.Variable {
			given := p.conditions.Get(arg.Value.Raw)
			on = given.Truthy() || !given.Exists() // only @defer and @stream can lack it, and they default to true
		}
	}
	if !on {
		return nil
	}
	return d
}

// applies is the spec's DoesFragmentTypeApply.
func (p *Plan) applies(condition string, object *ast.Definition) bool {
	return condition == "" || condition == object.Name ||
		slices.ContainsFunc(p.planner.schema.GetImplements(object), func(abstract *ast.Definition) bool {
			return abstract.Name == condition
		})
}
