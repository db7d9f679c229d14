package graph

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// valueOf returns the value of one of an object's fields, with its node if it has one. object is nil when that has none.
func (t *tree) valueOf(f *plan.Field, parent value.Value, object *node) (value.Value, *node) {
	switch {
	case f.Slot == plan.Untracked:
		return t.read(f, parent, object), nil
	case object.has(f):
		return object.children[f.Slot].value, &object.children[f.Slot]
	}
	return value.Fail(cmp.Or(t.nonCoreCut, t.fatal)), nil
}

// has reports whether an object has a node for a field. It lacks the non-core ones once those
// are cut. Once core has passed a limit, the object may have no node itself, and n is nil.
func (n *node) has(f *plan.Field) bool {
	return n != nil && f.Slot != plan.Untracked && f.Slot < len(n.children)
}

// item returns an item of a list, with its node if it has one. n is nil when the list has none.
func (n *node) item(list value.Value, i int) (value.Value, *node) {
	if n == nil || len(n.children) == 0 {
		return list.Index(i), nil
	}
	return n.children[i].value, &n.children[i]
}

// read returns the value of a field that makes no call of its own.
func (t *tree) read(f *plan.Field, parent value.Value, object *node) value.Value {
	if err := t.caller.Authorize(f.Auth); err != nil {
		return value.Fail(err)
	}
	switch {
	case f.Compute != nil:
		return t.compute(f, parent)
	case f.ReplyKey != "":
		return t.readReply(&f.Selection, f.From, parent, object)
	case f.SnakeName != "":
		if v := parent.Member(f.SnakeName, f.Key); v.Exists() {
			return v
		}
	}
	return parent.Member(f.Name, f.Key)
}

// readReply returns a field that a subgraph was asked for: in one of the object's fetches, or with the object if from is nil.
func (t *tree) readReply(f *resolvers.Selection, from *plan.Field, parent value.Value, object *node) value.Value {
	var fetch *node
	if from != nil {
		switch parent, fetch = t.valueOf(from, parent, object); parent.Kind() {
		case value.Object:
		case value.Null:
			return markAsFetched(value.Value{}, parent, fetch)
		case value.Failed:
			return value.Fail(resolvers.AsError(parent.Err()).ForMember(f.Key))
		default:
			return value.Fail(mismatch("an object", parent))
		}
	}
	v := parent.Member(f.ReplyKey, f.Key)
	if !v.Exists() {
		return value.Fail(resolvers.BadData(fmt.Errorf("the subgraph's reply lacks %s", f.Def.Coordinate)))
	}
	return markAsFetched(v, parent, fetch)
}

// markAsFetched marks a field's value as stale or a fallback if its fetch, which may be nil, or the fetch's reply is.
func markAsFetched(v, reply value.Value, fetch *node) value.Value {
	switch {
	case fetch == nil:
		return v
	case fetch.stale != nil:
		return resolvers.Degraded{Err: fetch.stale, Served: servedStale}.Mark(v)
	}
	// A subgraph may mark a whole entity, which has no position of its own in the response.
	if entity, ok := reply.Native().(*resolvers.Degraded); ok {
		return entity.Mark(v)
	}
	return v
}

// readFallback returns a field of a @fallback value, which is complete and has the schema's names.
func (t *tree) readFallback(f *plan.Field, parent value.Value) value.Value {
	if f.IsTypename() {
		return t.compute(f, parent)
	}
	if err := t.caller.Authorize(f.Auth); err != nil {
		return value.Fail(err)
	}
	return parent.Get(f.Name)
}

func (t *tree) compute(f *plan.Field, parent value.Value) value.Value {
	return t.computeWith(f, parent, t.args(f))
}

func (t *tree) computeWith(f *plan.Field, parent, args value.Value) (v value.Value) {
	defer failOnPanic(&v)
	if args.Kind() == value.Failed {
		return args
	}
	if t.checkClient(); t.fatal != nil {
		return value.Fail(t.fatal)
	}
	t.readHeaders = t.readHeaders || f.Def.ReadsHeaders
	return f.Compute(t.caller, t.account.Meter(f.Core), parent, args)
}

func failOnPanic(v *value.Value) {
	if recovered := recover(); recovered != nil {
		*v = value.Fail(resolvers.Panicked(recovered))
	}
}

// args returns a field's arguments, or a failed value.
func (t *tree) args(f *plan.Field) value.Value {
	if f.Args.Exists() {
		return f.Args
	}
	state := t.state(f)
	if !state.args.Exists() {
		state.args = plan.Arguments(t.op.engine.opts.Schema.AST, f, t.op.variables)
	}
	return state.args
}

// selectionAt returns what is selected on a value, if the caller may see its type. n is its node, or nil.
func (t *tree) selectionAt(shape *plan.Shape, v value.Value, n *node) (*plan.Object, *resolvers.Error) {
	switch {
	case n != nil && n.object != nil:
		return n.object, nil
	case v.Kind() != value.Object:
		return nil, mismatch(shape.Def.Name, v)
	case shape.Object != nil:
		return shape.Object, t.admit(shape, shape.Object)
	}
	return t.selectionFor(shape, v.Get("__typename"))
}

// selectionFor returns what is selected on a value of an abstract type that has some __typename.
func (t *tree) selectionFor(shape *plan.Shape, name value.Value) (*plan.Object, *resolvers.Error) {
	if err := name.Err(); err != nil {
		return nil, resolvers.AsError(err).At(nil)
	} else if name.Kind() != value.String {
		return nil, resolvers.BadData(errors.New("the value has no __typename to tell which " + shape.Def.Name + " it is"))
	}
	object := shape.For(name.Text())
	if object == nil {
		return nil, resolvers.BadData(fmt.Errorf("%.64q is not a possible type of %s", name.Text(), shape.Def.Name))
	}
	return object, t.admit(shape, object)
}

func (t *tree) admit(shape *plan.Shape, object *plan.Object) *resolvers.Error {
	if object.Err != nil || shape.IsHidden() {
		return object.Err
	}
	return t.caller.Authorize(object.Def.Auth)
}

// mismatch names kinds only: the value is the service's, and stays out of errors and logs.
func mismatch(want string, got value.Value) *resolvers.Error {
	return resolvers.Errorf(resolvers.BadUpstreamData, "Expected %s, but the service gave %s.", want, got.Kind())
}
