package graphql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// maxSteps bounds the work on one selection. limits.fields bounds the client's
// part; this is for interfaces whose implementations must each be spelt out.
const maxSteps = 100_000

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
	resolver *Resolver
	schema   *schema.Schema
	passes   func(*schema.Auth) bool
	// known finds a variable by all that decides its value, since fields merge only when their arguments read the same.
	known map[string]*variable
	// added holds the selections that each set already has.
	added    map[addition]bool
	overlaps map[[2]*ast.Definition]int
	steps    int
	// picked is set once a @value field has added its selection to a set that another may share.
	// Validation has not seen those side by side, so clash names a response key that means two things.
	picked bool
	clash  string
}

type addition struct {
	to       *set
	selected resolvers.SelectionSet
}

func (r *Resolver) newBuilder(v variant, passes func(*schema.Auth) bool) *builder {
	return &builder{
		selection: &selection{keys: map[clientField]string{}, stored: v.stored, opaque: v.stored},
		resolver:  r, schema: r.schema, passes: passes, known: map[string]*variable{},
		added: map[addition]bool{}, overlaps: map[[2]*ast.Definition]int{},
	}
}

// build is the [buildFunc] of @graphql.
func (r *Resolver) build(v variant, planned *resolvers.Selection, passes func(*schema.Auth) bool) (*selection, error) {
	def, b := r.valueType(), r.newBuilder(v, passes)
	if def != nil && def.IsLeafType() {
		return b.selection, nil
	}
	if b.root = (&set{}); planned != nil {
		b.object(b.root, def, planned.Subfields)
	}
	if v.stored && def != nil {
		b.everything(b.root, def)
	}
	if batch := r.field.Batch; batch != nil {
		b.need(b.root, def, batch.Match.Reads(expr.Dot), nil)
	}
	return b.finish()
}

// finish prints the selection.
func (b *builder) finish() (*selection, error) {
	if b.steps > maxSteps {
		return nil, resolvers.Errorf(resolvers.LimitExceeded, "The selection of %s is too large to send to its service.", b.resolver.field.Coordinate)
	}
	if b.clash != "" {
		return nil, &resolvers.Error{
			Code: resolvers.BadUserInput, Delivery: resolvers.Unsent,
			Message: b.clash + " is selected twice of one value, with different arguments. Give each its own alias.",
		}
	}
	if b.root != nil {
		var text strings.Builder
		b.root.print(&text)
		b.text = text.String()
	}
	return b.selection, nil
}

// object adds what the client selected of a value.
func (b *builder) object(out *set, on *ast.Definition, selected resolvers.SelectionSet) {
	if b.added[addition{out, selected}] {
		return
	}
	if b.added[addition{out, selected}] = true; on.IsAbstractType() {
		out.member("__typename", "__typename")
	}
	if b.stored {
		b.fill(out, on, 1, nil)
	}
	var fields []*resolvers.Selection
	// forwarded counts the object types for which each of the client's fields goes to the service.
	forwarded := map[*ast.Field]int{}
	for _, own := range selected.Objects() {
		if b.steps += 1 + len(own); b.steps > maxSteps {
			return
		}
		for _, f := range own {
			if strings.HasPrefix(f.Def.Def.Name, "__") || !b.allowed(f.Def) {
				continue
			}
			if fields = append(fields, f); isTheirs(f.Def) {
				for _, node := range f.Nodes {
					forwarded[node]++
				}
			}
		}
	}
	for _, f := range fields {
		target, parent := b.place(out, on, f, forwarded)
		if isTheirs(f.Def) {
			b.forward(target, parent.Fields.ForName(f.Def.Def.Name), f)
		} else {
			b.ours(target, f)
		}
	}
}

// place returns the set in which to ask for a field, and the type on which it is selected there. A field
// of an interface is asked for once, unless the implementations differ in what they need of it.
func (b *builder) place(out *set, on *ast.Definition, f *resolvers.Selection, forwarded map[*ast.Field]int) (*set, *ast.Definition) {
	object := f.Def.Parent.Def
	if on == object {
		return out, on
	}
	at := slices.IndexFunc(f.Nodes, func(node *ast.Field) bool { return node.ObjectDefinition.Kind == ast.Interface })
	if at < 0 || !isTheirs(f.Def) {
		return out.when(object.Name), object
	}
	via := f.Nodes[at].ObjectDefinition
	differs := func(node *ast.Field) bool {
		return node.ObjectDefinition != via || forwarded[node] != b.common(on, via)
	}
	if slices.ContainsFunc(f.Nodes, differs) {
		// The field keeps the interface's type, since those of two implementations might not merge.
		return out.when(object.Name).when(via.Name), via
	}
	if via != on {
		out = out.when(via.Name)
	}
	return out, via
}

// common counts the object types that two abstract types both have.
func (b *builder) common(one, other *ast.Definition) int {
	pair := [2]*ast.Definition{one, other}
	if _, known := b.overlaps[pair]; !known {
		others := b.objects(other)
		b.overlaps[pair] = len(slices.DeleteFunc(b.objects(one), func(o *ast.Definition) bool { return !slices.Contains(others, o) }))
	}
	return b.overlaps[pair]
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

// forward asks the service for one of the client's fields.
func (b *builder) forward(out *set, def *ast.FieldDefinition, f *resolvers.Selection) {
	node, name := f.Nodes[0], b.name(f.Def)
	key := name
	if node.Alias != node.Name || len(def.Arguments) > 0 {
		key = resolvers.MarkedKey(resolvers.AliasedKey, name, node.Alias)
		b.keys[clientField{name, node.Alias}], b.opaque = key, true
	}
	m := out.member(key, name)
	if m.alias == "" {
		m.alias, m.result, m.arguments = node.Alias, def.Type, b.arguments(def, node)
	} else if b.picked && b.arguments(def, node) != m.arguments {
		b.clash = node.Alias
	}
	if f.Subfields != nil {
		b.object(m.subset(), b.schema.AST.Types[def.Type.Name()], f.Subfields)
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
