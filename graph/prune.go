package graph

import (
	"slices"

	"github.com/mainstay/mainstay/graph/plan"
)

// Nothing waits for data that can no longer be sent. Rendering decides what is
// null; this file only foresees it, to stop waiting for the calls beneath.

// doom is told of a non-null position that has failed.
func (x *execution) doom(n *node) {
	if n.index >= 0 {
		if n.scope.node != n || n.scope.stream == nil { // a streamed item ends only its stream
			x.doomAbove(n.parent, n.field, n.index)
		}
		return
	}
	x.doomAbove(n.parent, n.field, slices.Index(n.parent.object.Fields, n.field))
}

// doomAbove follows null up from a field or an item of holder to the nearest
// nullable position, and drops all that is beneath that. It does nothing where
// that might cost another part of an incremental response its data.
func (x *execution) doomAbove(holder *node, f *plan.Field, culprit int) {
	if len(f.Parts) > 1 {
		return
	}
	p := holder.scope.find(f.Parts[0])
	target := holder
	for ; target != &x.root; target = target.parent {
		if len(target.field.Parts) > 1 || target == p.node && (p.stream == nil || target.typ.NonNull) {
			return
		}
		if !target.typ.NonNull {
			break
		}
	}
	if target == &x.root && p != &x.initial {
		return
	}
	for n := holder; ; n = n.parent {
		n.culprit = culprit + 1
		if n == target {
			break
		}
		if culprit = n.index; culprit < 0 {
			culprit = slices.Index(n.parent.object.Fields, n.field)
		}
	}
	x.drop(target)
}

// dropped reports whether the position is known to be null, so that loading it can stop.
func (n *node) dropped() bool { return n.culprit > 0 }

// drop stops waiting for a position and all that is beneath it.
func (x *execution) drop(n *node) {
	if n.waiting {
		x.setWaiting(n, false)
	}
	for i := range n.children {
		x.drop(&n.children[i])
	}
}

// prune finds the failures that loading cannot see, because they are in data that
// only rendering reads. That renders the non-null data twice, so it is done only
// once an execution has been waiting for a while.
func (x *execution) prune(n *node) {
	if n.waiting || n.dropped() || n.sent == sentNull || n != &x.root && n.field == nil {
		return
	}
	if !n.pruned {
		n.pruned = true
		x.pruneOwn(n)
	}
	for i := 0; i < len(n.children) && !n.dropped(); i++ {
		x.prune(&n.children[i])
	}
}

func (x *execution) pruneOwn(n *node) {
	r := x.newRenderer()
	defer r.release()
	if n.object == nil {
		r.usage = n.field.Parts[0]
		if len(n.children) == 0 && n.typ.NonNull && r.position(n.typ, n.field, n.value, nil) != nil {
			x.doom(n)
		}
		return
	}
	for i, f := range n.object.Fields {
		r.usage = f.Parts[0]
		if f.Slot == plan.Untracked && f.Type.NonNull && r.field(f, n.value, n) != nil {
			x.doomAbove(n, f, i)
			return
		}
	}
}
