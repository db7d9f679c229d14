package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/introspect"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

func isMeta(name string) bool { return strings.HasPrefix(name, "__") }

var typename = &ast.FieldDefinition{Name: "__typename", Type: ast.NonNullNamedType("String", nil)}

// definition returns a field of the schema, or makes one for introspection.
func definition(parent *schema.Object, name string) *schema.Field {
	if def := parent.Fields[name]; def != nil {
		return def
	}
	def := typename
	if name != typename.Name {
		// A faulty supergraph's key may name no field. No subgraph has it, so it fails where it is needed.
		def = cmp.Or(parent.Def.Fields.ForName(name), &ast.FieldDefinition{Name: name, Type: typename.Type})
	}
	return &schema.Field{Def: def, Parent: parent, Coordinate: parent.Def.Name + "." + name, Federated: !isMeta(name) && !isMeta(parent.Def.Name)}
}

// IsTypename reports whether the field is __typename.
func (f *Field) IsTypename() bool { return f.Name == typename.Name }

// bind decides where a field's value comes from.
func (p *Plan) bind(f *Field, above ancestry) {
	def := f.Def
	switch {
	case f.IsTypename():
		name := value.NewString(def.Parent.Def.Name)
		f.Compute = func(*resolvers.Caller, *budget.Meter, value.Value, value.Value) value.Value { return name }
	case isMeta(f.Name) || isMeta(def.Parent.Def.Name):
		f.Compute = func(_ *resolvers.Caller, _ *budget.Meter, parent, args value.Value) value.Value {
			return introspect.Field(p.planner.visible, f.Name, parent, args)
		}
	case def.Source != nil:
		p.bindCall(f)
	case def.Value != nil:
		f.Compute = evaluate(def.Value)
	case above.snakeCase:
		f.SnakeName = def.SnakeName
	}
}

func (p *Plan) bindCall(f *Field) {
	f.Calls = true
	if f.Resolver = p.planner.resolvers[f.Def]; f.Resolver != nil {
		f.Traits = f.Resolver.Traits()
	}
}

func evaluate(e *expr.Expr) Compute {
	uses := e.Uses()
	return func(caller *resolvers.Caller, meter *budget.Meter, parent, args value.Value) value.Value {
		env := caller.Env(args, parent, uses)
		env.Meter = meter
		v, err := e.Eval(parent, env)
		if err != nil {
			return value.Fail(resolvers.BadData(fmt.Errorf("@value: %w", err)))
		}
		return v
	}
}
