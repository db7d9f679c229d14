package graphql

import (
	"maps"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// When all of a value is wanted, it is asked for to the greatest depth that keeps within these.
const (
	wholeDepth  = 3
	wholeFields = 300
)

// pick is a path to the values that a @value field gives as they are, and what the client selected of them.
type pick struct {
	path       []string
	def        *ast.Definition
	selections resolvers.SelectionSet
}

// ours adds what one of the gateway's own fields reads of its parent.
func (b *builder) ours(out *set, selected *resolvers.Selection) {
	f := selected.Def
	var picked *pick
	if path, ok := f.Value.Picks(); ok && selected.Subfields != nil {
		picked = &pick{path, b.schema.AST.Types[f.Def.Type.Name()], selected.Subfields}
	}
	if f.Capabilities().ReadsAnything {
		b.fill(out, f.Parent.Def, 1, nil) // nobody can tell what Go code reads
	}
	requests := f.ParentExpressions()
	for _, e := range requests {
		b.need(out, f.Parent.Def, e.Reads(expr.Dot), picked)
	}
	for _, e := range append(requests, f.ReplyExpressions()...) {
		b.need(out, f.Parent.Def, e.Reads(expr.Parent), nil)
	}
}

// need adds what an expression reads of a value. Its type is nil when the schema does not declare the value.
func (b *builder) need(out *set, on *ast.Definition, reads *expr.Reads, picked *pick) {
	switch {
	case reads == nil:
		return
	case picked != nil && len(picked.path) == 0:
		b.picked = true
		b.object(out, picked.def, picked.selections)
		picked = nil
	case reads.Whole && on != nil && reads.Items == nil:
		b.everything(out, on)
	}
	b.need(out, on, reads.Items, picked)
	for _, name := range slices.Sorted(maps.Keys(reads.Members)) {
		var below *pick
		if picked != nil && picked.path[0] == name {
			below = &pick{picked.path[1:], picked.def, picked.selections}
		}
		b.needMember(out, on, name, reads.Members[name], below)
	}
	if picked != nil && reads.Items == nil && reads.Members[picked.path[0]] == nil {
		b.needMember(out, on, picked.path[0], &expr.Reads{}, &pick{picked.path[1:], picked.def, picked.selections})
	}
}

func (b *builder) needMember(out *set, on *ast.Definition, name string, reads *expr.Reads, picked *pick) {
	if name == "__typename" {
		out.member(name, name)
		return
	}
	if on != nil && on.IsAbstractType() && on.Fields.ForName(name) == nil {
		b.each(out, on, func(out *set, object *schema.Object) { b.needMember(out, object.Def, name, reads, picked) })
		return
	}
	if b.isExternal(on, name) {
		return
	}
	of := b.declared(on, name)
	isObject := picked != nil || hasMembers(reads)
	if of != nil {
		isObject = !of.IsLeafType()
	}
	if isObject {
		b.need(out.member(name, name).subset(), of, reads, picked)
	} else {
		b.leaf(out, name)
	}
}

// isExternal reports whether a field's value comes from a router, and so not from the service.
func (b *builder) isExternal(on *ast.Definition, name string) bool {
	if on == nil || b.schema.Objects[on.Name] == nil {
		return false
	}
	f := b.schema.Objects[on.Name].Fields[name]
	return f != nil && f.External
}

// declared returns the type that the schema gives one of the service's fields, or nil.
func (b *builder) declared(on *ast.Definition, name string) *ast.Definition {
	if on == nil {
		return nil
	}
	def := on.Fields.ForName(name)
	if object := b.schema.Objects[on.Name]; object != nil {
		def = nil
		for _, f := range object.Fields {
			if isTheirs(f) && b.name(f) == name {
				def = f.Def
			}
		}
	}
	if def == nil {
		return nil
	}
	return b.schema.AST.Types[def.Type.Name()]
}

func hasMembers(reads *expr.Reads) bool {
	return reads != nil && (reads.Members != nil || hasMembers(reads.Items))
}

func (b *builder) leaf(out *set, name string) {
	if b.steps++; b.schema.Objects[out.on] == nil {
		out.member(name, name)
		return
	}
	out.member(resolvers.MarkedKey(resolvers.TypedKey, name, out.on), name)
	b.opaque = true
}

// everything adds as much of a value as is reasonable.
func (b *builder) everything(out *set, on *ast.Definition) {
	b.opaque = true
	b.deepest(out, func(out *set, depth int) { b.fill(out, on, depth, nil) })
}

// deepest fills a set to the greatest depth that keeps within wholeDepth and wholeFields.
func (b *builder) deepest(out *set, fill func(out *set, depth int)) {
	depth := wholeDepth
	for ; depth > 1; depth-- {
		before := b.steps
		fill(&set{}, depth)
		size := b.steps - before
		if b.steps = before; size <= wholeFields {
			break
		}
	}
	fill(out, depth)
}

// fill adds the service's fields that take no arguments, to a depth, and enters no type that is above.
func (b *builder) fill(out *set, on *ast.Definition, depth int, above []*ast.Definition) {
	if on.IsAbstractType() {
		out.member("__typename", "__typename")
	}
	above = append(slices.Clip(above), on)
	b.each(out, on, func(out *set, object *schema.Object) {
		for _, def := range object.Def.Fields {
			f, of := object.Fields[def.Name], b.schema.AST.Types[def.Type.Name()]
			switch {
			case !isTheirs(f) || f.External || len(def.Arguments) > 0 || !b.allowed(f):
			case of.IsLeafType():
				b.leaf(out, b.name(f))
			case depth > 1 && !slices.Contains(above, of):
				b.fill(out.member(b.name(f), b.name(f)).subset(), of, depth-1, above)
			}
		}
	})
}
