package plugin

import (
	"fmt"
	"slices"

	"github.com/99designs/gqlgen/codegen"
	"github.com/99designs/gqlgen/codegen/config"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/resolvers/typed/internal/shape"
)

const orSkip = " If it is only an annotation, mark it `skip_runtime: true` under `directives` in gqlgen.yml."

// checker finds what the bindings could not do. Above all, no use of a directive may go unrun: a
// @hasRole that is ignored leaves its field open to all.
type checker struct {
	*project
	problems problem.List
	// handled holds the uses that run, or that a problem has been reported for.
	handled map[*ast.Directive]bool
}

func (p *project) check() problem.List {
	c := &checker{project: p, handled: map[*ast.Directive]bool{}}
	for _, object := range slices.Concat(p.OwnObjects(), p.BoundInputs()) {
		for _, f := range object.Fields {
			if !f.IsReserved() {
				c.checkField(f)
			}
		}
	}
	for _, def := range p.Schema.Types {
		c.checkLeftovers(def)
	}
	for _, name := range p.supplied.entities.unresolved {
		c.refuse(p.running(p.Schema.Types[name].Directives), "a "+name+" in _entities", "Fetch it with a Go @lookup or an entity resolver, or guard it with @auth.")
	}
	c.refuse(p.running(p.Schema.SchemaDirectives), "the schema", "Put it on the fields.")
	for _, d := range p.OwnDirectives() {
		c.checkDefinition(d.DirectiveDefinition)
	}
	for _, unsupported := range []string{config.DirInlineArguments, config.DirSubscriptionContext} {
		if def := c.Schema.Directives[unsupported]; def != nil {
			c.fail(def.Position, "Remove it.", "@%s is not supported", unsupported)
		}
	}
	return c.problems
}

func (c *checker) fail(at *ast.Position, hint, format string, args ...any) {
	c.problems = append(c.problems, problem.At(at, fmt.Sprintf(format, args...), hint))
}

func (c *checker) run(uses ast.DirectiveList) {
	for _, d := range uses {
		c.handled[d] = true
		if _, err := c.arguments(d); err != nil {
			c.fail(d.Position, "", "@%s: %v", d.Name, err)
		}
	}
}

func (c *checker) refuse(uses ast.DirectiveList, where, hint string) {
	for _, d := range uses {
		c.handled[d] = true
		c.fail(d.Position, hint+orSkip, "@%s would not run on %s", d.Name, where)
	}
}

func (c *checker) checkField(f *codegen.Field) {
	name := f.Object.Name + "." + f.Name
	if by := c.supplied.by[f.FieldDefinition]; by != "" {
		uses := c.aroundField(f)
		for _, arg := range f.Arguments {
			uses = append(uses, c.onArgument(arg)...)
		}
		c.refuse(uses, name+", which @"+by+" fills", "Resolve the field in Go, or guard it with @auth.")
	} else {
		c.checkBound(f, name)
	}
	// A directive on an object type does not run where the object is reached through an interface or a union.
	if def := f.TypeReference.Definition; def.IsAbstractType() {
		for _, member := range c.Schema.PossibleTypes[def.Name] {
			c.refuse(except(c.running(member.Directives), c.aroundField(f)), name+", which returns a "+member.Name+" as a "+def.Name, "Put it on that field too.")
		}
	}
}

func (c *checker) checkBound(f *codegen.Field, name string) {
	c.run(c.aroundField(f))
	if ref := f.TypeReference; !ref.IsRoot {
		if _, _, fits := c.unwrap(ref); !fits {
			c.fail(f.Position, "Bind "+ref.Definition.Name+" to one Go type.", "%s is a %s, which is not the model of %s", name, ref.GO, ref.Definition.Name)
		}
	}
	for _, arg := range f.Arguments {
		if slices.ContainsFunc(f.Args, func(taken *codegen.FieldArgument) bool { return taken.Name == arg.Name }) {
			c.run(c.running(arg.Directives))
		} else {
			c.refuse(c.onArgument(arg), name+", whose method does not take "+arg.Name, "Add the parameter to the method.")
		}
	}
}

// checkLeftovers refuses the uses in a type that no field has run.
func (c *checker) checkLeftovers(def *ast.Definition) {
	if def.Kind == ast.InputObject {
		c.run(c.running(def.Directives))
	}
	leftover := func(uses ast.DirectiveList, where, hint string) {
		c.refuse(slices.DeleteFunc(c.running(uses), func(d *ast.Directive) bool { return c.handled[d] }), where, hint)
	}
	// One on an object type has been looked for on every field that can return it.
	if def.Kind != ast.Object || shape.IsRoot(c.Schema, def) {
		leftover(def.Directives, "the type "+def.Name, "Put it on the fields.")
	}
	for _, v := range def.EnumValues {
		leftover(v.Directives, def.Name+"."+v.Name, "Check the value in the resolver.")
	}
	for _, field := range def.Fields {
		if def.Kind != ast.Interface {
			leftover(field.Directives, def.Name+"."+field.Name, "Check it in the type's UnmarshalGQL.")
			continue
		}
		for _, member := range c.Schema.PossibleTypes[def.Name] {
			own, where := member.Fields.ForName(field.Name), member.Name+"."+field.Name
			c.refuse(except(c.running(field.Directives), own.Directives), where, "Put it on that field too.")
			for _, arg := range field.Arguments {
				c.refuse(except(c.running(arg.Directives), own.Arguments.ForName(arg.Name).Directives), where, "Put it on that argument too.")
			}
		}
	}
}

// checkDefinition refuses a directive that clients may write in operations.
func (c *checker) checkDefinition(def *ast.DirectiveDefinition) {
	for _, location := range def.Locations {
		switch location {
		case ast.LocationQuery, ast.LocationMutation, ast.LocationSubscription, ast.LocationField:
			c.fail(def.Position, "Remove that location."+orSkip, "@%s may be written on a %s in an operation, where it would not run", def.Name, location)
		default:
		}
	}
	for _, arg := range def.Arguments {
		c.refuse(c.running(arg.Directives), "an argument of @"+def.Name, "Remove it.")
	}
}

// except returns the uses whose name is not among present.
func except(uses, present ast.DirectiveList) ast.DirectiveList {
	return slices.DeleteFunc(uses, func(d *ast.Directive) bool { return present.ForName(d.Name) != nil })
}
