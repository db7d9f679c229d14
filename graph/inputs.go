package graph

import (
	"cmp"
	"fmt"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Over a supergraph a position may wait for others of the tree: for the fetch that holds its
// value, or for the hidden fields that make its input. It is then blocked on one of those, and
// looks again when that one has its value.

// loadHidden adds an object's hidden positions, and starts those that wait for no other.
func (t *tree) loadHidden(n *node) {
	for _, f := range n.object.Hidden {
		if n.has(f) {
			t.setWaiting(n.addChild(f), true)
		}
	}
	children := n.children // which a probe replaces, perhaps at once
	for _, f := range n.object.Hidden {
		if f.Slot != plan.Untracked && f.Slot < len(children) {
			t.start(&children[f.Slot])
		}
	}
}

// start goes on with a waiting position, or else blocks it.
func (t *tree) start(n *node) {
	if !n.waiting {
		return
	}
	if blocker := t.blockerOf(n); blocker != nil {
		n.nextBlocked, blocker.blocked = blocker.blocked, n
		return
	}
	switch f := n.field; {
	case f.Calls:
		t.markReady(n)
	case f.CopyOf > 0:
		t.resolve(n, t.readCopy(n))
	case f.Narrows:
		t.narrow(n)
	case f.Inputs != nil:
		if nodes, parents := t.inputsOf([]*node{n}); nodes != nil {
			t.resolve(n, t.read(f, parents[0], nil))
		}
	default:
		t.resolve(n, t.read(f, n.parent.value, n.parent))
	}
}

// unblock starts the positions that were blocked on one that now has its value, in the order that they came.
func (t *tree) unblock(n *node) {
	var first *node
	for n.blocked != nil {
		last := n.blocked
		n.blocked, last.nextBlocked, first = last.nextBlocked, first, last
	}
	for first != nil {
		blocked := first
		first = blocked.nextBlocked
		t.start(blocked)
	}
}

// blockerOf returns a position that another must wait for, or nil.
func (t *tree) blockerOf(n *node) *node {
	f, object := n.field, n.parent
	if f.CopyOf > 0 {
		holder, copied := n.copied()
		return holder.pending(copied.From)
	}
	if f.Inputs == nil {
		return object.pending(f.From)
	}
	for _, input := range f.Inputs.Fields {
		if blocker := cmp.Or(object.pending(input), object.pending(input.From)); blocker != nil {
			return blocker
		}
	}
	return nil
}

// pending returns a position that still waits, at or beneath one of an object's fields. f may be nil.
func (n *node) pending(f *plan.Field) *node {
	if f == nil || !n.has(f) {
		return nil
	}
	return n.children[f.Slot].lastWaiting()
}

// lastWaiting searches from the end, since a batch delivers its items in order.
func (n *node) lastWaiting() *node {
	if n.waiting {
		return n
	}
	for i := len(n.children) - 1; i >= 0; i-- {
		if found := n.children[i].lastWaiting(); found != nil {
			return found
		}
	}
	return nil
}

// copied returns the [plan.Copy] that a hidden position stands for, and the object whose field that is.
func (n *node) copied() (holder *node, copied *plan.Copy) {
	field := n.parent
	for field.index >= 0 {
		field = field.parent
	}
	return field.parent, field.field.Copies[n.field.CopyOf-1]
}

// readCopy returns another subgraph's version of the object that holds a position. Lists are matched by index.
func (t *tree) readCopy(n *node) value.Value {
	holder, copied := n.copied()
	var within func(at *node) value.Value
	within = func(at *node) value.Value {
		if at.index < 0 {
			return t.readReply(&copied.Selection, copied.From, holder.value, holder)
		}
		list := within(at.parent)
		if list.Kind() == value.List && list.Len() == len(at.parent.children) {
			return list.Index(int(at.index))
		} else if list.Kind() == value.Failed {
			return list
		}
		return value.Value{}
	}
	if v := within(n.parent); !v.IsNull() {
		return v
	}
	return value.Fail(resolvers.BadData(fmt.Errorf("two subgraphs give different values for %s", copied.Def.Coordinate)))
}

// narrow loads an object as its own type, once a probe has found out which that is.
func (t *tree) narrow(typename *node) {
	n, name := typename.parent, t.read(typename.field, typename.parent.value, typename.parent)
	t.setWaiting(typename, false)
	n.object, n.children, n.pruned = nil, nil, false
	if object, err := t.selectionFor(n.typ.Shape, name); err != nil {
		t.load(n, value.Fail(err))
	} else {
		t.loadObject(n, object)
	}
	t.unblock(typename)
}

// inputsOf makes the [plan.Inputs] of some positions, and returns those that have them. It resolves the others.
func (t *tree) inputsOf(all []*node) (nodes []*node, inputs []value.Value) {
	w := inputWriter{tree: t, buf: make([]byte, 0, 64*len(all))}
	var others []completion
	for _, n := range all {
		start := len(w.buf)
		w.buf = append(w.buf, ',')
		if instead, ok := w.write(n); ok {
			nodes = t.memory.nodeLists.append(nodes, n)
		} else {
			w.buf, others = w.buf[:start], append(others, completion{node: n, value: instead})
		}
	}
	for _, other := range others {
		t.resolve(other.node, other.value)
	}
	if nodes == nil {
		return nil, nil
	}
	w.buf[0] = '['
	list := value.FromJSON(append(w.buf, ']'))
	inputs = t.memory.values.take(len(nodes))
	for i := range inputs {
		inputs[i] = list.Index(i)
	}
	return nodes, inputs
}

// inputWriter writes hidden fields as JSON, just as their subgraphs gave them.
type inputWriter struct {
	tree *tree
	buf  []byte
	// stale is set when a value that was written stands in for an outage.
	stale *resolvers.Error
}

// write writes one position's inputs, or else returns the value that it gets instead.
func (w *inputWriter) write(n *node) (instead value.Value, ok bool) {
	inputs, object, start := n.field.Inputs, n.parent, len(w.buf)
	hasKey := inputs.Keys == 0
	for _, key := range inputs.Fields[:inputs.Keys] {
		v, _ := w.tree.valueOf(key, object.value, object)
		if v.IsNull() && key.Type.NonNull && key.From == nil {
			return value.Fail(resolvers.BadData(fmt.Errorf("the key %s is null", key.Def.Coordinate))), false
		}
		hasKey = hasKey || !v.IsNull()
	}
	if !hasKey {
		return value.Value{}, false
	}
	w.stale = nil
	err := w.object(inputs.Typename, inputs.Fields, object.value, object)
	if err = cmp.Or(err, w.tree.allocate(4*(len(w.buf)-start), n.field.Core)); err != nil {
		return value.Fail(err.At(nil)), false
	}
	n.stale = w.stale
	return value.Value{}, true
}

func (w *inputWriter) object(typename string, fields []*plan.Field, v value.Value, n *node) *resolvers.Error {
	open := len(w.buf)
	if typename != "" {
		w.buf = value.AppendString(append(w.buf, `,"__typename":`...), typename)
	}
	for _, f := range fields {
		if typename != "" && f.IsTypename() {
			continue
		}
		w.buf = append(append(w.buf, ','), f.Label...)
		member, at := w.tree.valueOf(f, v, n)
		if err := w.value(f.Type, member, at); err != nil {
			return err
		}
	}
	w.buf = enclose(w.buf, open, '{', '}')
	return nil
}

func (w *inputWriter) value(t *plan.Type, v value.Value, n *node) *resolvers.Error {
	if degraded, ok := v.Native().(*resolvers.Degraded); ok {
		w.stale = degraded.Err
	}
	switch kind := v.Kind(); {
	case kind == value.Failed:
		return resolvers.AsError(v.Err())
	case kind == value.Null || t.Leaf != nil:
		w.buf = v.AppendJSON(w.buf)
	case t.Elem != nil && kind == value.List:
		open := len(w.buf)
		for i := range v.Len() {
			w.buf = append(w.buf, ',')
			item, at := n.item(v, i)
			if err := w.value(t.Elem, item, at); err != nil {
				return err
			}
		}
		w.buf = enclose(w.buf, open, '[', ']')
	case t.Elem != nil:
		return mismatch("a list", v)
	default:
		object, err := w.tree.selectionAt(t.Shape, v, n)
		if err != nil {
			return err
		}
		var typename string
		if t.Shape.Def.IsAbstractType() {
			typename = object.Def.Def.Name
		}
		return w.object(typename, object.Fields, v, n)
	}
	return nil
}
