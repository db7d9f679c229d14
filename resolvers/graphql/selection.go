package graphql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxSteps bounds the work on one selection. limits.fields bounds the client's
// part; this is for interfaces whose implementations must each be spelt out.
const maxSteps = 200_000

// clientField is a field as the executor asks for it.
type clientField struct{ name, alias string }

// variable is one argument of a nested field.
type variable struct {
	name  string
	def   ast.ArgumentDefinitionList // of one
	given ast.ArgumentList           // of one, or nil for the default
}

// builder makes a selection.
type builder struct {
	*selection
	resolver   *Resolver
	schema     *schema.Schema
	conditions value.Value
	passes     func(*schema.Auth) bool
	// known finds a variable by all that decides its value, since fields merge only when their arguments read the same.
	known map[string]*variable
	steps int
	// picked is set once a @value field has added its selection to a set that another may share.
	// Validation has not seen those side by side, so clash names a response key that means two things.
	picked bool
	clash  string
}

// build makes the selection. With no site, nothing is known of what the client wants.
func (r *Resolver) build(v variant, site resolvers.ResolveInfo, passes func(*schema.Auth) bool) (*selection, error) {
	def := r.valueType()
	b := builder{
		selection: &selection{keys: map[clientField]string{}, stored: v.stored, opaque: v.stored},
		resolver:  r, schema: r.schema, passes: passes, known: map[string]*variable{},
	}
	if def != nil && def.IsLeafType() {
		return b.selection, nil
	}
	b.root = &set{}
	if site != nil {
		b.conditions = site.Variables()
		for _, node := range site.Selection().Nodes {
			b.object(b.root, def, node.SelectionSet)
		}
	}
	if v.stored && def != nil {
		b.everything(b.root, def)
	}
	if batch := r.field.Batch; batch != nil {
		b.need(b.root, def, batch.Match.Reads(expr.Dot), nil)
	}
	if b.steps > maxSteps {
		return nil, resolvers.Errorf(resolvers.LimitExceeded, "The selection of %s is too large to send to its service.", r.field.Coordinate)
	}
	if b.clash != "" {
		return nil, &resolvers.Error{
			Code: resolvers.BadUserInput, Delivery: resolvers.Unsent,
			Message: b.clash + " is selected twice of one value, with different arguments. Give each its own alias.",
		}
	}
	var text strings.Builder
	b.root.print(&text)
	b.text = text.String()
	return b.selection, nil
}

// object adds what the client selected of a value.
func (b *builder) object(out *set, on *ast.Definition, selections ast.SelectionSet) {
	if on.IsAbstractType() {
		out.member("__typename", "__typename")
	}
	if b.stored {
		b.fill(out, on, 1, nil)
	}
	b.collect(out, on, selections)
}

func (b *builder) collect(out *set, on *ast.Definition, selections ast.SelectionSet) {
	for _, selection := range selections {
		if b.steps++; b.steps > maxSteps {
			return
		}
		switch s := selection.(type) {
		case *ast.Field:
			if b.included(s.Directives) && !strings.HasPrefix(s.Name, "__") {
				b.field(out, on, s)
			}
		case *ast.InlineFragment:
			if b.included(s.Directives) {
				b.fragment(out, on, s.TypeCondition, s.SelectionSet)
			}
		case *ast.FragmentSpread:
			if b.included(s.Directives) {
				b.fragment(out, on, s.Definition.TypeCondition, s.Definition.SelectionSet)
			}
		}
	}
}

func (b *builder) included(directives ast.DirectiveList) bool {
	for _, d := range directives {
		if d.Name == "skip" || d.Name == "include" {
			condition := d.Arguments.ForName("if").Value
			holds := condition.Raw == "true"
			if condition.Kind == ast.Variable {
				holds = b.conditions.Get(condition.Raw).Truthy()
			}
			if holds == (d.Name == "skip") {
				return false
			}
		}
	}
	return true
}

func (b *builder) fragment(out *set, on *ast.Definition, condition string, selections ast.SelectionSet) {
	if condition == "" || condition == on.Name {
		b.collect(out, on, selections)
		return
	}
	def := b.schema.AST.Types[condition]
	within := b.objects(def)
	switch {
	case !slices.ContainsFunc(b.objects(on), func(o *ast.Definition) bool { return slices.Contains(within, o) }):
	case on.Kind == ast.Object:
		b.collect(out, on, selections)
	default:
		b.collect(out.when(condition), def, selections)
	}
}

// objects returns the object types that a value of a type may have.
func (b *builder) objects(def *ast.Definition) []*ast.Definition {
	if def.Kind == ast.Object {
		return []*ast.Definition{def}
	}
	return slices.DeleteFunc(slices.Clone(b.schema.AST.GetPossibleTypes(def)), func(d *ast.Definition) bool { return d.Kind != ast.Object })
}

// each calls visit with the set for each object type that a value may have.
func (b *builder) each(out *set, on *ast.Definition, visit func(out *set, object *schema.Object)) {
	for _, def := range b.objects(on) {
		if b.steps++; def == on {
			visit(out, b.schema.Objects[def.Name])
		} else if b.steps <= maxSteps {
			visit(out.when(def.Name), b.schema.Objects[def.Name])
		}
	}
}

// isTheirs reports whether the field is the service's to fill.
func isTheirs(f *schema.Field) bool { return f != nil && f.Source == nil && f.Value == nil }

func (b *builder) allowed(f *schema.Field) bool {
	if f.Auth != nil && !slices.Contains(b.guards, f.Auth) {
		b.guards = append(b.guards, f.Auth)
	}
	return f.Auth == nil || b.passes(f.Auth)
}

// name returns the service's name for one of its fields.
func (b *builder) name(f *schema.Field) string {
	if f.SnakeName != "" && b.resolver.snakeCase() {
		return f.SnakeName
	}
	return f.Def.Name
}

func (b *builder) field(out *set, on *ast.Definition, node *ast.Field) {
	// An interface's field is asked for once, unless its implementations differ.
	if objects := b.objects(on); on.Kind == ast.Interface && len(objects) > 0 && on.Fields.ForName(node.Name) != nil {
		if !slices.ContainsFunc(objects, func(o *ast.Definition) bool {
			f := b.schema.Objects[o.Name].Fields[node.Name]
			return !isTheirs(f) || !b.allowed(f)
		}) {
			b.forward(out, b.name(b.schema.Objects[objects[0].Name].Fields[node.Name]), on.Fields.ForName(node.Name), node)
			return
		}
	}
	b.each(out, on, func(out *set, object *schema.Object) {
		switch f := object.Fields[node.Name]; {
		case f == nil || !b.allowed(f):
		case isTheirs(f):
			b.forward(out, b.name(f), f.Def, node)
		default:
			b.ours(out, f, node)
		}
	})
}

// forward asks the service for one of the client's fields.
func (b *builder) forward(out *set, name string, def *ast.FieldDefinition, node *ast.Field) {
	key := name
	if node.Alias != node.Name || len(def.Arguments) > 0 {
		key = makeKey(aliased, name, node.Alias)
		b.keys[clientField{name, node.Alias}], b.opaque = key, true
	}
	m := out.member(key, name)
	if m.alias == "" {
		m.alias, m.result, m.arguments = node.Alias, def.Type, b.arguments(def, node)
	} else if b.picked && b.arguments(def, node) != m.arguments {
		b.clash = node.Alias
	}
	if of := b.schema.AST.Types[def.Type.Name()]; !of.IsLeafType() {
		b.object(m.subset(), of, node.SelectionSet)
	}
}

func (b *builder) arguments(def *ast.FieldDefinition, node *ast.Field) string {
	var list []string
	for _, arg := range def.Arguments {
		v, source := &variable{def: ast.ArgumentDefinitionList{arg}}, arg.DefaultValue
		if given := node.Arguments.ForName(arg.Name); given != nil {
			v.given, source = ast.ArgumentList{given}, given.Value
		}
		if source == nil {
			continue
		}
		identity := strings.Join([]string{arg.Type.String(), source.String(), arg.DefaultValue.String()}, "\n")
		if b.known[identity] == nil {
			v.name = "v" + strconv.Itoa(len(b.variables))
			b.known[identity], b.variables = v, append(b.variables, v)
		}
		list = append(list, arg.Name+":$"+b.known[identity].name)
	}
	if list == nil {
		return ""
	}
	return "(" + strings.Join(list, " ") + ")"
}
