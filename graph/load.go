package graph

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// node is a tracked position in the response: a field, or an item of a list.
// Positions with no call in or beneath them have no node.
type node struct {
	value  value.Value
	parent *node
	field  *plan.Field // nil at the root
	typ    *plan.Type
	// object is the selection on value, when that is an object.
	object *plan.Object
	// children holds an object's tracked fields by slot, or a list's items.
	children []node
	scope    *part
	// stale is the outage that value stands in for.
	stale *resolvers.Error
	index int // in a list, or -1
	// culprit, counting from 1, is a field or an item that is known to make this position null.
	culprit int

	waiting bool
	pruned  bool
	sent    outcome
}

// bytesPerNode turns limits.response into a bound on nodes. A few cheap calls
// can multiply into millions of positions long before anything is rendered.
const bytesPerNode = 64

// notLoaded is the value of a position until it gets one.
var notLoaded = value.Fail(&resolvers.Error{Code: resolvers.Deadline})

// grow counts n more nodes, or things that cost as much, and reports whether the operation may go on.
func (x *execution) grow(n int) bool {
	if x.nodes += n; x.nodes > int(x.opts.Limits.Response/bytesPerNode) && x.fatal == nil {
		x.fatal = x.tooLarge()
	}
	return x.fatal == nil
}

func (x *execution) tooLarge() *resolvers.Error {
	return resolvers.Errorf(resolvers.LimitExceeded, "The response is too large: limits.response is %d bytes.", x.opts.Limits.Response)
}

// load gives a position its value, and queues the calls that the value makes possible.
func (x *execution) load(n *node, v value.Value) {
	n.value = v
	switch kind := v.Kind(); {
	case x.fatal != nil:
	case kind == value.Null || kind == value.Failed:
		if n.typ.NonNull {
			x.doom(n)
		}
	case kind == value.List && n.typ.Elem != nil:
		x.loadList(n)
	case n.typ.Tracked && n.typ.Shape != nil:
		// Rendering reports a value that is of no possible type.
		if object, err := x.selection(n.typ.Shape, v); err == nil {
			x.loadObject(n, object)
		}
	}
}

func (x *execution) loadList(n *node) {
	streamed := n.index < 0 && n.field.Stream != nil
	if !n.typ.Tracked && !streamed || !x.grow(n.value.Len()) {
		return
	}
	n.children = x.slabs.nodes.take(n.value.Len())
	for i := range n.children {
		n.children[i] = node{value: notLoaded, parent: n, field: n.field, typ: n.typ.Elem, scope: n.scope, index: i}
	}
	if streamed {
		x.openList(n)
	}
	for i := 0; i < len(n.children) && !n.dropped(); i++ {
		x.load(&n.children[i], n.value.Index(i))
	}
}

func (x *execution) loadObject(n *node, object *plan.Object) {
	x.open(n, object)
	for _, f := range object.Fields {
		if f.Slot != plan.Untracked && !n.dropped() {
			x.loadField(n, f)
		}
	}
}

// open makes room for an object's tracked fields and its deferred fragments.
func (x *execution) open(n *node, object *plan.Object) {
	x.grow(object.Slots + len(object.Defers))
	n.object, n.children = object, x.slabs.nodes.take(object.Slots)
	for _, usage := range object.Defers {
		n.scope = &part{usage: usage, node: n, outer: n.scope}
	}
}

// adopt returns the node of one of an object's tracked fields.
func (n *node) adopt(f *plan.Field) *node {
	child := &n.children[f.Slot]
	*child = node{value: notLoaded, parent: n, field: f, typ: f.Type, scope: n.scope, index: -1}
	return child
}

func (x *execution) loadField(parent *node, f *plan.Field) {
	n := parent.adopt(f)
	if f.Resolver == nil {
		x.load(n, x.read(f, parent.value))
		return
	}
	state := x.state(f)
	if len(state.parents) == 0 {
		state.since = x.now
		x.queued = x.slabs.stateLists.append(x.queued, state)
	}
	state.parents = x.slabs.nodeLists.append(state.parents, n)
	x.setWaiting(n, true)
}

// settle gives a waiting position its value. A later value for it is ignored.
func (x *execution) settle(n *node, v value.Value) {
	if !n.waiting {
		return
	}
	x.setWaiting(n, false)
	if n.field.Def.IsWrite() {
		x.start, x.writing = x.now, false
	}
	x.unpruned = true
	x.load(n, v)
}

func (x *execution) setWaiting(n *node, waiting bool) {
	n.waiting = waiting
	change := -1
	if waiting {
		change = 1
	}
	x.state(n.field).waiting += change
	for _, usage := range n.field.Parts {
		p := n.scope.find(usage)
		p.waiting += change
		if p == &x.initial && n.field.Core {
			x.core += change
		}
	}
}

// read returns the value of a field that costs no call.
func (x *execution) read(f *plan.Field, parent value.Value) value.Value {
	if f.Def.Auth != nil {
		if err := x.authorize(f.Def.Auth); err != nil {
			return value.Fail(err)
		}
	}
	if f.Compute != nil {
		return x.compute(f, parent)
	}
	if f.SnakeName != "" {
		if v := parent.Member(f.SnakeName, f.Key); v.Exists() {
			return v
		}
	}
	return parent.Member(f.Name, f.Key)
}

func (x *execution) compute(f *plan.Field, parent value.Value) (v value.Value) {
	defer failOnPanic(&v)
	args := x.args(f)
	if args.Kind() == value.Failed {
		return args
	}
	return f.Compute(x.caller, parent, args)
}

func failOnPanic(v *value.Value) {
	if recovered := recover(); recovered != nil {
		*v = value.Fail(resolvers.Panicked(recovered))
	}
}

// selection returns what is selected on a value, if the caller may see its type.
func (x *execution) selection(shape *plan.Shape, v value.Value) (*plan.Object, *resolvers.Error) {
	if v.Kind() != value.Object {
		return nil, mismatch(shape.Def.Name, v)
	}
	object := shape.Object
	if object == nil {
		name := v.Get("__typename")
		if name.Kind() != value.String {
			return nil, resolvers.BadData(errors.New("the value has no __typename to tell which " + shape.Def.Name + " it is"))
		}
		if object = shape.For(name.Text()); object == nil {
			return nil, resolvers.BadData(fmt.Errorf("%.64q is not a possible type of %s", name.Text(), shape.Def.Name))
		}
	}
	if auth := object.Def.Auth; auth != nil {
		return object, x.authorize(auth)
	}
	return object, nil
}

func (x *execution) authorize(auth *schema.Auth) *resolvers.Error {
	switch {
	case x.caller.Passes(auth):
		return nil
	case x.caller.Verified():
		return resolvers.Errorf(resolvers.Forbidden, "This needs the scopes: %s.", strings.Join(auth.Scopes, ", "))
	}
	return &resolvers.Error{Code: resolvers.Unauthenticated}
}

// mismatch names kinds only: the value is the service's, and stays out of errors and logs.
func mismatch(want string, got value.Value) *resolvers.Error {
	return resolvers.Errorf(resolvers.BadUpstreamData, "Expected %s, but the service gave %s.", want, got.Kind())
}
