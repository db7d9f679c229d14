package graph

import (
	"slices"

	"github.com/mainstay/mainstay/graph/plan"
)

// Nothing waits for data that can no longer be sent. Rendering decides what is
// null; this file only foresees it, to stop waiting for the calls beneath.

// propagateNull is told of a non-null position that has failed.
func (t *tree) propagateNull(n *node) {
	if n.index < 0 || n.scope.node != n || n.scope.stream == nil { // a streamed item ends only its stream
		t.nullAbove(n.parent, n.field, n.childIndex())
	}
}

// childIndex returns a node's place among its parent's items or fields.
func (n *node) childIndex() int {
	if n.index >= 0 {
		return int(n.index)
	}
	return slices.Index(n.parent.object.Fields, n.field)
}

// nullAbove follows null up from a field or an item of parent to the nearest
// nullable position, and stops waiting for all that is beneath that. It does nothing
// where that might cost another part of an incremental response its data.
func (t *tree) nullAbove(parent *node, f *plan.Field, failedChild int) {
	if len(f.Parts) > 1 {
		return
	}
	p := parent.scope.find(f.Parts[0])
	target := parent
	for ; target != &t.root; target = target.parent {
		propagates := target.typ.OnFailure == plan.Propagate
		if len(target.field.Parts) > 1 || target == p.node && (p.stream == nil || propagates) {
			return
		}
		if !propagates {
			break
		}
	}
	if target == &t.root && p != &t.initial {
		return
	}
	parent.failedChild = int32(failedChild) + 1
	for n := parent; n != target; n = n.parent {
		n.parent.failedChild = int32(n.childIndex()) + 1
	}
	t.stopWaiting(target)
}

// isNulled reports whether a child's failure is known to make the position null, so that loading it can stop.
func (n *node) isNulled() bool { return n.failedChild > 0 }

// stopWaiting gives up a position and all that is beneath it.
func (t *tree) stopWaiting(n *node) {
	if n.waiting {
		t.setWaiting(n, false)
	}
	if !n.leaveSubtree() {
		return
	}
	for i := range n.children {
		t.stopWaiting(&n.children[i])
	}
}

// prune finds the failures that loading cannot see, because they are in data that
// only rendering reads. That renders the non-null data twice, so it is done only
// once an execution has been waiting for a while.
func (t *tree) prune(n *node) {
	if t.fatal != nil || n.waiting || n.isNulled() || n.sent == sentNull || n != &t.root && (n.field == nil || n.field.Hidden) {
		return
	}
	if n.isRepeat() {
		if n.subtree.first.isNulled() && !n.leftSubtree && n.typ.OnFailure == plan.Propagate {
			t.propagateNull(n)
		}
		return
	}
	if !n.pruned {
		n.pruned = true
		t.pruneUntracked(n)
	}
	for i := 0; i < len(n.children) && !n.isNulled(); i++ {
		t.prune(&n.children[i])
	}
}

// pruneUntracked renders, and throws away, the non-null data of a node that has no nodes of its own.
func (t *tree) pruneUntracked(n *node) {
	r := newRenderer(t)
	defer r.release()
	if n.object == nil {
		r.usage = n.field.Parts[0]
		if len(n.children) == 0 && n.typ.OnFailure == plan.Propagate && r.position(n.typ, n.field, n.value, nil) != nil && !r.isOver() {
			t.propagateNull(n)
		}
		return
	}
	for i, f := range n.object.Fields {
		r.usage = f.Parts[0]
		if f.Slot == plan.Untracked && f.Type.OnFailure == plan.Propagate && n.pending(f.From) == nil && r.field(f, n.value, n) != nil {
			if !r.isOver() {
				t.nullAbove(n, f, i)
			}
			return
		}
	}
}
