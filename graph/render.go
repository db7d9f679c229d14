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
	tree   *tree
	buf    []byte
	path   []segment
	losses []loss
	// spent counts bytes that are not in buf but count towards limits.response.
	spent int

	// usage is the deferred fragment being rendered, or nil.
	usage *plan.Defer
	// visits lists the nodes in buf, when later parts will need to know.
	visits []visit
	// writes lists the fields of a mutation so far.
	writes []write
	// inFallback is set inside a fallback, which is read by field name and whole.
	inFallback bool
}

// loss is a position that did not get its true value.
type loss struct {
	path   []segment
	field  *plan.Field
	err    *resolvers.Error
	served string // "" for an entry in `errors`
}

const (
	servedStale    = "STALE"
	servedFallback = "FALLBACK"
	// bytesPerLoss is about the size of an entry in `errors`, without its path.
	bytesPerLoss = 200
)

var renderers = sync.Pool{New: func() any { return new(renderer) }}

func newRenderer(t *tree) *renderer {
	r, _ := renderers.Get().(*renderer)
	r.tree = t
	return r
}

func (r *renderer) release() {
	*r = renderer{buf: r.buf[:0], path: r.path[:0]}
	renderers.Put(r)
}

func (r *renderer) object(object *plan.Object, v value.Value, n *node) *resolvers.Error {
	if n != nil && n.isNulled() {
		if err := r.failedChild(object.Fields[n.failedChild-1], v, n); err != nil {
			return err
		}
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
		if r.full() {
			break
		}
	}
	return r.enclose(open, '{', '}')
}

// failedChild goes straight to a known failure, past the siblings that were not waited for.
func (r *renderer) failedChild(f *plan.Field, v value.Value, n *node) *resolvers.Error {
	start := len(r.buf)
	err := r.field(f, v, n)
	r.buf = r.buf[:start]
	return err
}

// full reports whether the response has passed limits.response. Loops ask as they
// go, since many aliases of one large leaf are huge before their object ends.
func (r *renderer) full() bool { return len(r.buf)+r.spent > int(r.tree.limits().Response) }

// enclose finishes members or items that were each written after a comma.
func (r *renderer) enclose(open int, opener, closer byte) *resolvers.Error {
	if len(r.buf) == open {
		r.buf = append(r.buf, opener)
	}
	r.buf[open] = opener
	r.buf = append(r.buf, closer)
	if r.full() && r.tree.fatal == nil {
		r.tree.fatal = r.tree.tooLarge()
	}
	return r.tree.fatal
}

func (r *renderer) field(f *plan.Field, parent value.Value, above *node) *resolvers.Error {
	var v value.Value
	var n *node
	switch {
	case r.inFallback:
		v = r.tree.readFallback(f, parent)
	case f.Slot != plan.Untracked:
		n = &above.children[f.Slot]
		v = n.value
	default:
		v = r.tree.read(f, parent)
	}
	// Most of a page is leaves that are well, and they need no path.
	if leaf := f.Type.Leaf; leaf != nil && n == nil {
		var ok bool
		if r.buf, ok = leaf.Append(r.buf, v); ok {
			return nil
		}
	}
	r.path = append(r.path, segment{field: f})
	err := r.position(f.Type, f, v, n)
	r.path = r.path[:len(r.path)-1]
	if err != nil && !v.Exists() && f.Def.Source == nil && f.Compute == nil && parent.Native() == nil {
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
		if r.full() {
			break
		}
	}
	return r.enclose(open, '[', ']')
}

func (r *renderer) item(t *plan.Type, f *plan.Field, list value.Value, above *node, i int) *resolvers.Error {
	r.path = append(r.path, segment{index: i})
	var err *resolvers.Error
	if above != nil && len(above.children) > 0 {
		err = r.position(t.Elem, f, above.children[i].value, &above.children[i])
	} else {
		err = r.position(t.Elem, f, list.Index(i), nil)
	}
	r.path = r.path[:len(r.path)-1]
	return err
}

// position renders a field or an item. If it is nullable, a failure stops here.
func (r *renderer) position(t *plan.Type, f *plan.Field, v value.Value, n *node) *resolvers.Error {
	if n != nil && n.sent >= sentNull {
		r.resend(f, n)
		return nil
	}
	start, losses, visits := len(r.buf), len(r.losses), len(r.visits)
	if n != nil {
		r.visit(n, sentValue)
		if n.stale != nil && n.sent == unsent {
			r.lose(f, n.stale, servedStale)
		}
	}
	err := r.complete(t, f, v, n)
	// What an earlier part has sent cannot be taken back, so the failure passes it.
	if err == nil || t.OnFailure == plan.Propagate || r.tree.fatal != nil || n != nil && n.sent == sentValue {
		return err
	}
	r.spent += len(r.buf) - start
	r.buf, r.visits = r.buf[:start], r.visits[:visits]
	if t.OnFailure == plan.Fallback && err.Code.IsOutage() && r.fallback(f) {
		r.losses = r.losses[:losses]
		r.lose(f, err, servedFallback)
		r.visit(n, sentFallback)
		return nil
	}
	r.forgetServed(losses)
	r.buf = append(r.buf, "null"...)
	r.visit(n, sentNull)
	return nil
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
	case n != nil && n.object != nil:
		return r.object(n.object, v, n)
	default:
		var object *plan.Object
		if object, err = r.tree.selection(t.Shape, v); err == nil {
			return r.object(object, v, nil)
		}
	}
	r.lose(f, err, "")
	return err
}

// fallback writes a field's @fallback, if the caller may see it.
func (r *renderer) fallback(f *plan.Field) bool {
	if r.inFallback {
		return false
	}
	start, losses := len(r.buf), len(r.losses)
	r.inFallback = true
	err := r.complete(f.Type, f, f.Def.Fallback, nil)
	r.inFallback = false
	if err != nil || len(r.losses) > losses {
		r.buf, r.losses = r.buf[:start], r.losses[:losses]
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

func (r *renderer) lose(f *plan.Field, err *resolvers.Error, served string) {
	r.spent += bytesPerLoss
	for _, s := range r.path {
		if s.field != nil {
			r.spent += len(s.field.Key)
		}
	}
	r.losses = append(r.losses, loss{path: slices.Clone(r.path), field: f, err: err, served: served})
}

// forgetServed drops the losses of stale and fallback values that were cut from the response.
func (r *renderer) forgetServed(from int) {
	kept := slices.DeleteFunc(r.losses[from:], func(n loss) bool { return n.served != "" })
	r.losses = r.losses[:from+len(kept)]
}
