package graph

import (
	"cmp"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// mutate runs the root fields one after another, each with all that is beneath it.
// Each is rendered before the next runs, since that may change a Go value that it holds.
func (x *execution) mutate(yield func(Payload) bool) {
	root := x.tree.op.plan.Root
	if err := x.oneKeyOneWrite(root); err != nil {
		x.refuse(err, nil, yield)
		return
	}
	x.tree.open(&x.tree.root, root)
	r := x.beginResponse()
	defer r.release()
	start, whole, first := r.mark(), true, 0
	for _, f := range root.Fields {
		if f.Slot != plan.Untracked {
			x.chargeWrite(x.scheduler.calls[first:])
			x.restart()
			first = len(x.scheduler.calls)
			x.tree.loadField(&x.tree.root, f)
			if !x.awaitInitial() {
				return
			}
			if isWrite(f) {
				r.writes = append(r.writes, write{f, outcomeOf(x.scheduler.calls[first:])})
			}
		}
		r.buf = append(append(r.buf, ','), f.Label...)
		// Once the whole response is null, a further write would go unreported.
		if x.tree.fatal != nil || r.coreFirst(func() *resolvers.Error { return r.field(f, value.Value{}, &x.tree.root) }) != nil {
			whole = false
			break
		}
	}
	if whole {
		r.buf = enclose(r.buf, start.buf, '{', '}')
	} else {
		r.withdraw(start)
		x.explainLostResults(r)
	}
	x.observe(r.losses)
	x.endResponse(r, yield)
}

// chargeWrite charges for a write's reply, given the calls of its field. Nothing may stop a write once it is sent, so the next ones pay.
func (x *execution) chargeWrite(calls []*pendingCall) {
	if len(calls) > 0 && calls[0].Field.IsWrite() && calls[0].state == completed && calls[0].err == nil {
		x.tree.writesCut = resolvers.Coded(x.tree.account.Meter(true).Memory(calls[0].reply.Size()))
	}
}

// oneKeyOneWrite refuses a client's key that would have to stand for two writes of one field.
func (x *execution) oneKeyOneWrite(root *plan.Object) *resolvers.Error {
	if x.tree.caller.IdempotencyKey == "" {
		return nil
	}
	seen := map[string]bool{}
	for _, f := range root.Fields {
		own := f.Def.Idempotent
		if !isWrite(f) || own != nil && own.Key != nil {
			continue
		}
		if seen[f.Name] {
			return resolvers.Errorf(resolvers.IdempotencyKeyReused,
				"One idempotency key cannot cover two calls of %s. Send each in a request of its own.", f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

func isWrite(f *plan.Field) bool { return f.Calls && !f.Def.Capabilities().UsesStore }

// write is a mutation field that has had its turn.
type write struct {
	field   *plan.Field
	outcome resolvers.Outcome
}

// outcomeOf returns what came of a mutation field, given the calls that were made for it and beneath it.
func outcomeOf(calls []*pendingCall) resolvers.Outcome {
	if len(calls) == 0 || !calls[0].Field.IsWrite() || calls[0].started.IsZero() {
		return resolvers.Failed
	}
	switch c := calls[0]; {
	case c.state != completed:
		return resolvers.Unknown
	case c.err != nil:
		return resolvers.AsError(c.err).Outcome()
	case c.reply.NullCause != nil:
		return c.reply.NullCause.Outcome()
	case c.Field.Async == nil:
		return resolvers.Done
	}
	// The value of an @async write is its operation, which may not have ended.
	if status := resolvers.Outcome(calls[0].Item(calls[0].reply, 0).Get("status").Text()); status == resolvers.Done || status == resolvers.Failed {
		return status
	}
	return resolvers.Unknown
}

// outcomeAt returns the extensions.outcome of an error whose path begins with a key, or "" if it is about no write.
func (r *renderer) outcomeAt(key string) resolvers.Outcome {
	for _, w := range r.writes {
		if w.field.Key == key {
			return w.outcome
		}
	}
	return ""
}

func (r *renderer) outcomeOfLoss(l loss) resolvers.Outcome {
	switch {
	case len(l.path) > 0:
		return r.outcomeAt(l.path[0].field.Key)
	case r.tree.op.Kind() == ast.Mutation && len(r.writes) == 0:
		return resolvers.Failed
	}
	return ""
}

// withOutcome adds extensions.outcome to an error that a resolver has reported, if it is about a write.
func (r *renderer) withOutcome(err value.Value) value.Value {
	path := err.Get("path")
	if path.Len() == 0 || r.outcomeAt(path.Index(0).Text()) == "" {
		return err
	}
	outcome := value.Pair{Name: "outcome", Value: value.NewString(string(r.outcomeAt(path.Index(0).Text())))}
	return err.With(value.Pair{Name: "extensions", Value: err.Get("extensions").With(outcome)})
}

// explainLostResults says what came of each write, when all of a mutation's data is null.
func (x *execution) explainLostResults(r *renderer) {
	if len(r.writes) == 0 {
		return
	}
	if last := r.writes[len(r.writes)-1].field; x.tree.fatal != nil {
		r.losses[0].field, r.losses[0].path = last, []segment{{field: last}}
	}
	if len(x.tree.op.plan.Root.Fields) == 1 {
		return // its error says it all
	}
	var outcomes []value.Pair
	for _, f := range x.tree.op.plan.Root.Fields {
		if isWrite(f) {
			outcomes = append(outcomes, value.Pair{Name: f.Key, Value: value.NewString(string(cmp.Or(r.outcomeAt(f.Key), resolvers.Failed)))})
		}
	}
	x.inbox.extend("outcomes", value.NewObject(outcomes...))
}
