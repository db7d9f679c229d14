package graph

import (
	"slices"
	"sync"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// renderer is the spec's CompleteValue. It writes into one buffer, and to
// propagate null it cuts the buffer back to the last nullable position.
//
// Its methods return the error that is on its way up, or nil.
type renderer struct {
	tree *tree
	buf  []byte
	path []segment

	losses []loss
	tally  tally
	// listed holds the kinds of loss that have been listed past the usual bound.
	listed map[lossKind]bool

	// usage is the deferred fragment being rendered, or nil.
	usage *plan.Defer
	// visits lists the nodes in buf, when later parts will need to know.
	visits []visit
	// writes lists the fields of a mutation so far.
	writes []write
	// inFallback is set inside a fallback, which is read by field name and whole.
	inFallback bool

	outputLimit
}

var renderers = sync.Pool{New: func() any { return new(renderer) }}

// maxKeptBuffer is the largest buffer that is used again.
const maxKeptBuffer = 8 << 20

func newRenderer(t *tree) *renderer {
	r, _ := renderers.Get().(*renderer)
	r.tree = t
	r.scheduleCheck()
	return r
}

func (r *renderer) release() {
	r.releaseMemory(true)
	r.releaseMemory(false)
	if cap(r.buf) <= maxKeptBuffer {
		clear(r.losses)
		*r = renderer{buf: r.buf[:0], path: r.path[:0], losses: r.losses[:0]}
		renderers.Put(r)
	}
}

func (r *renderer) object(object *plan.Object, v value.Value, n *node) *resolvers.Error {
	if n != nil && n.isNulled() {
		// Go straight to the failure, past the siblings that were not waited for.
		start := len(r.buf)
		if err := r.field(object.Fields[n.failedChild-1], v, n); err != nil {
			return err
		}
		r.discard(start)
	}
	open, whole := len(r.buf), r.inFallback || r.tree.op.request.Delivery == Whole
	for _, f := range object.Fields {
		if !whole && !slices.Contains(f.Parts, r.usage) {
			continue
		}
		r.buf = append(append(r.buf, ','), f.Label...)
		if err := r.field(f, v, n); err != nil {
			return err
		}
	}
	r.buf = enclose(r.buf, open, '{', '}')
	return nil
}

// enclose finishes members or items that were each written after a comma, from open on.
func enclose(buf []byte, open int, opener, closer byte) []byte {
	if len(buf) == open {
		buf = append(buf, opener)
	}
	buf[open] = opener
	return append(buf, closer)
}

func (r *renderer) field(f *plan.Field, parent value.Value, above *node) *resolvers.Error {
	var v value.Value
	var n *node
	switch {
	case r.coreOnly != nil && f.BeginsNonCore:
		v = value.Fail(r.coreOnly)
	case r.inFallback:
		v = r.tree.readFallback(f, parent)
	default:
		v, n = r.tree.valueOf(f, parent, above)
	}
	_, isDegraded := v.Native().(*resolvers.Degraded)
	// Most of a page is leaves that are well, and they need no path.
	if leaf := f.Type.Leaf; leaf != nil && n == nil && !isDegraded {
		if buf, ok := leaf.Append(r.buf, v); ok && len(buf) <= r.checkAt {
			r.buf = buf
			return nil
		}
	}
	r.path = append(r.path, segment{field: f})
	err := r.position(f.Type, f, v, n)
	r.path = r.path[:len(r.path)-1]
	if err != nil && !r.isOver() && !v.Exists() && !f.Calls && f.From == nil && f.Compute == nil && parent.Native() == nil {
		err.Cause = absentMemberError{f.Name, parent}
	}
	return err
}

func (r *renderer) list(t *plan.Type, f *plan.Field, v value.Value, n *node) *resolvers.Error {
	count := v.Len()
	if n != nil && len(n.children) > 0 {
		if n.isNulled() {
			return r.item(t, f, v, n, int(n.failedChild)-1)
		}
		count = n.initialItems()
	}
	open := len(r.buf)
	for i := range count {
		r.buf = append(r.buf, ',')
		if err := r.item(t, f, v, n, i); err != nil {
			return err
		}
	}
	r.buf = enclose(r.buf, open, '[', ']')
	return nil
}

func (r *renderer) item(t *plan.Type, f *plan.Field, list value.Value, above *node, i int) *resolvers.Error {
	r.path = append(r.path, segment{index: i})
	v, n := above.item(list, i)
	if t = t.Elem; n != nil && n.field.IsLookup {
		t, f = n.typ, n.field
	}
	err := r.position(t, f, v, n)
	r.path = r.path[:len(r.path)-1]
	return err
}

// position renders a field or an item. If it is nullable, a failure stops here.
func (r *renderer) position(t *plan.Type, f *plan.Field, v value.Value, n *node) *resolvers.Error {
	if n != nil && n.sent >= sentNull {
		r.resend(f, n)
		return nil
	}
	start := r.mark()
	if n != nil {
		r.visit(n, sentValue)
		if n.stale != nil && n.sent == unsent {
			r.lose(f, n.stale, servedStale)
		}
	}
	if degraded, ok := v.Native().(*resolvers.Degraded); ok && (n == nil || n.sent == unsent) {
		r.lose(f, degraded.Err, degraded.Served)
	}
	err := r.complete(t, f, v, n)
	if err == nil && len(r.buf) > r.checkAt {
		err = r.check(f.Core)
	}
	// What an earlier part has sent cannot be taken back, so the failure passes it.
	if err == nil || t.OnFailure == plan.Propagate || r.tree.fatal != nil || n != nil && n.sent == sentValue {
		return err
	}
	switch {
	case r.overflow == nil && t.OnFailure == plan.Fallback && err.Code.IsOutage() && r.fallbackSince(start, f):
		r.lose(f, err, servedFallback)
		r.visit(n, sentFallback)
		return nil
	case r.overflow == nil:
	case t != f.Type || !f.BeginsNonCore || r.inFallback || r.coreOnly != nil:
		return err
	default:
		r.rollBack(start)
		r.cutNonCore(f)
	}
	r.nullSince(start)
	r.visit(n, sentNull)
	return r.checkIfDue(f)
}

func (r *renderer) complete(t *plan.Type, f *plan.Field, v value.Value, n *node) *resolvers.Error {
	var err *resolvers.Error
	switch kind := v.Kind(); {
	case kind == value.Failed:
		err = resolvers.AsError(v.Err())
	case kind == value.Null && t.NonNull:
		err = resolvers.Errorf(resolvers.BadUpstreamData, "%s cannot be null, but the service gave no value.", f.Def.Coordinate)
	case kind == value.Null:
		r.buf = append(r.buf, "null"...)
		return nil
	case t.Leaf != nil:
		var ok bool
		if r.buf, ok = t.Leaf.Append(r.buf, v); ok {
			return nil
		}
		err = mismatch(t.Leaf.String(), v)
	case t.Elem != nil && kind == value.List:
		return r.list(t, f, v, n)
	case t.Elem != nil:
		err = mismatch("a list", v)
	default:
		var object *plan.Object
		if n != nil && n.subtree != nil {
			return r.repeatable(n.subtree)
		} else if object, err = r.tree.selectionAt(t.Shape, v, n); err == nil {
			return r.object(object, v, n)
		}
	}
	r.lose(f, err, "")
	return err
}

// fallbackSince replaces what was rendered since a mark, errors included, with a field's @fallback if it can.
func (r *renderer) fallbackSince(start mark, f *plan.Field) bool {
	r.discard(start.buf)
	r.visits = r.visits[:start.visits]
	if !r.fallback(f) {
		return false
	}
	r.losses, r.tally = r.losses[:start.losses], start.tally
	return true
}

// fallback writes a field's @fallback, if the caller may see it.
func (r *renderer) fallback(f *plan.Field) bool {
	if r.inFallback {
		return false
	}
	start := r.mark()
	r.inFallback = true
	err := r.complete(f.Type, f, f.Def.Fallback, nil)
	r.inFallback = false
	if err != nil || r.tally != start.tally {
		r.rollBack(start)
		r.overflow = nil
		return false
	}
	return true
}

// resend repeats the null or the fallback that an earlier part sent and explained.
func (r *renderer) resend(f *plan.Field, n *node) {
	if n.sent != sentFallback || !r.fallback(f) {
		r.buf = append(r.buf, "null"...)
	}
}
