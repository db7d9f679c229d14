package graph

import (
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// The value of a subgraph's _entities is its list of representations. An item that has a
// lookup becomes a position of that field, so it is batched, guarded and degraded as any field is.

// bytesPerReference is about the size of a [schema.Reference] with its key.
const bytesPerReference = 512

// loadEntity loads one item of _entities.
func (t *tree) loadEntity(n *node, representation value.Value) {
	if err := t.allocate(bytesPerReference, n.field.Core); err != nil {
		t.load(n, value.Fail(err))
		return
	}
	ref, err := n.field.Def.Entities.Reference(representation)
	if err != nil {
		t.load(n, value.Fail(resolvers.Errorf(resolvers.BadUserInput, "Invalid representation: %v.", err)))
		return
	}
	if ref.Lookup == nil {
		t.load(n, t.extend(ref.Parent, &ref))
		return
	}
	n.field = n.field.Lookups.For(ref.Lookup)
	if n.typ = n.field.Type; !n.field.Calls {
		t.load(n, t.extend(t.computeEntity(n, &ref), &ref))
		return
	}
	if t.references == nil {
		t.references = map[*node]*schema.Reference{}
	}
	t.references[n] = &ref
	t.setWaiting(n, true)
	t.markReady(n)
}

// computeEntity returns the value of a lookup that makes no call.
func (t *tree) computeEntity(n *node, ref *schema.Reference) value.Value {
	if err := t.caller.Authorize(n.field.Auth); err != nil {
		return value.Fail(err)
	}
	return t.computeWith(n.field, ref.Parent, ref.Args)
}

// extend adds a representation's @external fields to the entity that was found for it.
func (t *tree) extend(entity value.Value, ref *schema.Reference) value.Value {
	if entity.Kind() != value.Object {
		return entity
	}
	return resolvers.Extender{Schema: t.op.engine.opts.Schema, Caller: t.caller}.Extend(entity, ref.External)
}

// lookupInputs returns the parent and the arguments for each of some items of _entities.
func (t *tree) lookupInputs(items []*node) (parents, args []value.Value) {
	parents, args = t.memory.values.take(len(items)), t.memory.values.take(len(items))
	for i, n := range items {
		parents[i], args[i] = t.references[n].Parent, t.references[n].Args
	}
	return parents, args
}
