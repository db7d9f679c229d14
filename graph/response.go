package graph

import (
	"slices"
	"strconv"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const dataPrefix = `{"data":`

// respond waits for the initial response and yields it, and then any parts that follow.
func (x *execution) respond(yield func(Payload) bool) {
	if !x.awaitInitial() {
		return
	}
	r := x.beginResponse()
	defer r.release()
	if r.data(); x.ctx.Err() != nil {
		return
	}
	x.observe(r.losses)
	x.endResponse(r, yield)
}

func (x *execution) beginResponse() *renderer {
	r := newRenderer(&x.tree)
	r.buf = append(r.buf, dataPrefix...)
	r.visit(&x.tree.root, sentValue)
	return r
}

// data renders the root object.
func (r *renderer) data() {
	root, start := &r.tree.root, r.mark()
	if r.tree.fatal != nil || r.coreFirst(func() *resolvers.Error { return r.object(root.object, value.Value{}, root) }) != nil {
		r.withdraw(start)
	}
}

// withdraw puts null in the place of a part's data, which begins at start.
func (r *renderer) withdraw(start mark) {
	r.nullSince(start)
	r.visits = r.visits[:0]
	if r.tree.fatal != nil {
		r.losses, r.tally = []loss{{err: r.tree.fatal}}, tally{}
	}
}

// endResponse follows the data with the errors and extensions.
func (x *execution) endResponse(r *renderer, yield func(Payload) bool) {
	added, extensions := x.inbox.takeAdditions()
	r.appendErrors(added)
	rest := publisher{x: x, r: r}
	rest.degraded = r.appendDegraded(nil)
	rest.listed = len(rest.degraded)
	r.appendExtensions(rest.degraded, extensions)
	more := rest.begin()
	r.buf = append(r.buf, '}')
	payload := Payload{JSON: r.buf, Last: !more}
	if !more && len(added)+len(extensions) == 0 {
		payload.PublicUntil = x.publicUntil(r.losses)
	}
	if yield(payload) && more {
		rest.publish(yield)
	}
}

// refuse answers an operation that could not begin. f may be nil.
func (x *execution) refuse(err *resolvers.Error, f *plan.Field, yield func(Payload) bool) {
	r := newRenderer(&x.tree)
	defer r.release()
	if f != nil {
		r.path = append(r.path, segment{field: f})
	}
	r.lose(f, err, "")
	x.observe(r.losses)
	r.appendErrors(nil)
	r.buf = enclose(r.buf, 0, '{', '}')
	yield(Payload{JSON: r.buf, Last: true})
}

// segment is one step of a response path: a field, or else an index.
type segment struct {
	field *plan.Field
	index int
}

// path returns the response path of a node.
func (n *node) path(dst []segment) []segment {
	switch {
	case n.field == nil:
		return dst
	case n.index >= 0:
		return append(n.parent.path(dst), segment{index: int(n.index)})
	}
	return append(n.parent.path(dst), segment{field: n.field})
}

func appendPath(dst []byte, path []segment) []byte {
	dst = append(dst, `"path":[`...)
	for i, s := range path {
		if i > 0 {
			dst = append(dst, ',')
		}
		if s.field != nil {
			dst = value.AppendString(dst, s.field.Key)
		} else {
			dst = strconv.AppendInt(dst, int64(s.index), 10)
		}
	}
	return append(dst, ']')
}

// appendErrors writes the `errors` member, if the losses or the resolvers have any.
func (r *renderer) appendErrors(added []value.Value) {
	if len(added) == 0 && !slices.ContainsFunc(r.losses, func(n loss) bool { return n.served == "" }) {
		return
	}
	r.buf = append(r.buf, `,"errors":`...)
	open := len(r.buf)
	for _, n := range r.losses {
		if n.served == "" {
			r.buf = r.appendError(append(r.buf, ','), n)
		}
	}
	for _, err := range added {
		if len(r.buf)-open > 2*maxListedBytes {
			r.tally.omittedErrors++
			continue
		}
		r.buf = r.withOutcome(err).AppendJSON(append(r.buf, ','))
	}
	r.buf[open] = '['
	r.buf = append(r.buf, ']')
}

func (r *renderer) appendError(dst []byte, n loss) []byte {
	dst = value.AppendString(append(dst, `{"message":`...), n.err.Public())
	if n.field != nil {
		at := n.field.Nodes[0].Position
		dst = strconv.AppendInt(append(dst, `,"locations":[{"line":`...), int64(at.Line), 10)
		dst = strconv.AppendInt(append(dst, `,"column":`...), int64(at.Column), 10)
		dst = appendPath(append(dst, `}],`...), n.path)
		for _, step := range n.err.Beneath {
			dst = append(step.AppendJSON(append(dst[:len(dst)-1], ',')), ']')
		}
	}
	// A code that the schema or a resolver passes on is the one that their clients know.
	dst = append(dst, `,"extensions":{"code":`...)
	if code := n.err.Extensions.Get("code"); code.IsNull() || n.err.Code == resolvers.OutcomeUnknown {
		dst = value.AppendString(dst, string(n.err.Code))
	} else {
		dst = code.AppendJSON(dst)
	}
	for name, member := range n.err.Extensions.Members() {
		if name != "code" && name != "requestId" && (name != "outcome" || r.writes == nil) {
			dst = appendMember(dst, name, member)
		}
	}
	if outcome := r.outcomeOfLoss(n); outcome != "" {
		dst = value.AppendString(append(dst, `,"outcome":`...), string(outcome))
	}
	if id := r.tree.caller.RequestID; id != "" {
		dst = value.AppendString(append(dst, `,"requestId":`...), id)
	}
	return append(dst, "}}"...)
}

func appendMember(dst []byte, name string, v value.Value) []byte {
	return v.AppendJSON(append(value.AppendString(append(dst, ','), name), ':'))
}

// appendDegraded adds the losses' entries of extensions.degraded to dst, each after a comma.
func (r *renderer) appendDegraded(dst []byte) []byte {
	for _, n := range r.losses {
		if n.served != "" {
			dst = appendPath(append(dst, ",{"...), n.path)
			dst = value.AppendString(append(dst, `,"code":`...), string(n.err.Code))
			dst = append(value.AppendString(append(dst, `,"served":`...), n.served), '}')
		}
	}
	return dst
}

// appendExtensions writes the `extensions` member, if there is anything to put in it.
func (r *renderer) appendExtensions(degraded []byte, extensions []value.Pair) {
	if omitted := r.tally.omitted(); omitted.Exists() {
		extensions = append(extensions, value.Pair{Name: "omitted", Value: omitted})
	}
	if len(degraded) == 0 && len(extensions) == 0 {
		return
	}
	r.buf = append(r.buf, `,"extensions":`...)
	open := len(r.buf)
	for _, extension := range extensions {
		r.buf = appendMember(r.buf, extension.Name, extension.Value)
	}
	r.buf = appendEntries(r.buf, "degraded", degraded)
	r.buf[open] = '{'
	r.buf = append(r.buf, '}')
}

// observe reports the losses that a payload holds.
func (x *execution) observe(losses []loss) {
	report := x.tree.op.engine.opts.Observe
	for _, l := range losses {
		if l.served == "" {
			x.tree.caller.AddError(l.err.Code)
		}
		if report != nil && l.field != nil {
			report(x.ctx, Loss{Caller: x.tree.caller, Field: l.field.Def, Err: l.err, Served: l.served})
		}
	}
}
