package graph

import (
	"context"
	"slices"
	"time"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// tree is the data of one execution so far. It knows which positions wait for a
// call, and nothing of the calls themselves.
type tree struct {
	spending
	memory *memory
	op     *Operation
	caller *resolvers.Caller

	root    node
	initial part
	fields  []*fieldState // by plan.Field.ID
	// ready lists the fields that have positions with no call yet.
	ready []*fieldState
	// coreWaiting counts the core positions that the initial response waits for.
	coreWaiting int
	// unpruned is set when a value has come since [tree.prune] last ran.
	unpruned bool
	// references holds the representation of each item of _entities that a lookup fetches.
	references map[*node]*schema.Reference
	// readHeaders is set once a field with [schema.Field.ReadsHeaders] has been filled.
	readHeaders bool
}

// node is a position in the response: a field, or an item of a list. Only
// positions with a call in or beneath them have one.
type node struct {
	value  value.Value
	parent *node
	field  *plan.Field // nil at the root
	typ    *plan.Type
	// object is the selection on value, when that is an object.
	object *plan.Object
	// children holds an object's tracked fields by slot, or a list's items.
	children []node
	// subtree is set when equal objects may share children.
	subtree *subtree
	scope   *part
	// blocked is the latest position that waits for this one, and nextBlocked the one before in such a list.
	blocked, nextBlocked *node
	// stale is the outage that value stands in for.
	stale *resolvers.Error
	index int32 // in a list, or -1
	// failedChild, counting from 1, is a field or an item that is known to make this position null.
	failedChild int32
	waiting     bool
	pruned      bool
	leftSubtree bool
	sent        sentAs
}

// fieldState is what an execution knows of one field of its plan.
type fieldState struct {
	field   *plan.Field
	args    value.Value
	ready   []*node   // the positions that have no call yet
	since   time.Time // when the scheduler first saw one of them
	waiting int       // the positions that have no value yet
}

// notLoaded is the value of a position until it gets one.
var notLoaded = value.Fail(&resolvers.Error{Code: resolvers.Deadline})

func (t *tree) init(ctx context.Context, op *Operation, caller *resolvers.Caller, m *memory) {
	t.ctx, t.memory, t.op, t.caller = ctx, m, op, caller
	t.account.Open(op.budget)
	t.initial.node, t.root.scope = &t.root, &t.initial
}

func (t *tree) limits() *config.Limits { return &t.op.engine.opts.Limits }

// load gives a position its value, and marks as ready the fields beneath it that need a call.
func (t *tree) load(n *node, v value.Value) {
	n.value = v
	switch kind := v.Kind(); {
	case t.fatal != nil:
	case kind == value.Null || kind == value.Failed:
		if n.typ.OnFailure == plan.Propagate {
			t.propagateNull(n)
		}
	case kind == value.List && n.typ.Elem != nil:
		t.loadList(n)
	case n.typ.Tracked && n.typ.Shape != nil && n.typ.Shape.Probe != nil && kind == value.Object:
		t.loadObject(n, n.typ.Shape.Probe)
	case n.typ.Tracked && n.typ.Shape != nil:
		// Rendering reports a value that is of no possible type.
		if object, err := t.selectionAt(n.typ.Shape, v, nil); err == nil {
			t.loadOnce(n, object)
		}
	}
}

func (t *tree) loadList(n *node) {
	streamed := n.index < 0 && n.field.Stream != nil
	if !n.typ.Tracked && !streamed {
		return
	}
	if err := t.allocate(n.value.Len()*bytesPerNode, n.field.Core); err != nil {
		t.load(n, value.Fail(err))
		return
	}
	n.children = t.memory.nodes.take(n.value.Len())
	for i := range n.children {
		n.children[i] = node{value: notLoaded, parent: n, field: n.field, typ: n.typ.Elem, scope: n.scope, index: int32(i)}
	}
	if streamed {
		t.openList(n)
	}
	for i := 0; i < len(n.children) && !n.isNulled(); i++ {
		if n.field.Lookups != nil {
			t.loadEntity(&n.children[i], n.value.Index(i))
		} else {
			t.load(&n.children[i], n.value.Index(i))
		}
	}
}

func (t *tree) loadObject(n *node, object *plan.Object) {
	t.open(n, object)
	if object.Hidden != nil {
		t.loadHidden(n)
	}
	for _, f := range object.Fields {
		if n.has(f) && !n.isNulled() {
			t.loadField(n, f)
		}
	}
}

// open makes room for an object's deferred fragments and its tracked fields, or only the core ones if non-core is cut.
func (t *tree) open(n *node, object *plan.Object) {
	slots := object.Slots
	isCore := n == &t.root || n.field.Core
	_ = t.allocate((object.CoreSlots+len(object.Defers))*bytesPerNode, isCore) // a refusal also stops all that follows
	if t.allocate((slots-object.CoreSlots)*bytesPerNode, false) != nil {
		slots = object.CoreSlots
	}
	n.object, n.children = object, t.memory.nodes.take(slots)
	for _, usage := range object.Defers {
		n.scope = &part{usage: usage, node: n, outer: n.scope}
	}
}

// addChild returns the new node of one of an object's tracked fields.
func (n *node) addChild(f *plan.Field) *node {
	child := &n.children[f.Slot]
	*child = node{value: notLoaded, parent: n, field: f, typ: f.Type, scope: n.scope, index: -1}
	return child
}

func (t *tree) loadField(parent *node, f *plan.Field) {
	n := parent.addChild(f)
	if f.Calls || f.Inputs != nil || parent.pending(f.From) != nil {
		t.setWaiting(n, true)
		t.start(n)
	} else {
		t.load(n, t.read(f, parent.value, parent))
	}
}

// markReady hands the scheduler a position whose call can be made.
func (t *tree) markReady(n *node) {
	state := t.state(n.field)
	if len(state.ready) == 0 {
		t.ready = t.memory.stateLists.append(t.ready, state)
	}
	state.ready = t.memory.nodeLists.append(state.ready, n)
}

// resolve gives a waiting position its value. A later value for it is ignored.
func (t *tree) resolve(n *node, v value.Value) {
	if n.waiting {
		t.setWaiting(n, false)
		t.unpruned, n.parent.pruned = true, n.parent.pruned && !n.field.Hidden
		if n.field.IsLookup {
			v = t.extend(v, t.references[n])
		}
		t.load(n, v)
		t.unblock(n)
	}
}

func (t *tree) setWaiting(n *node, waiting bool) {
	n.waiting = waiting
	change := -1
	if waiting {
		change = 1
	}
	t.state(n.field).waiting += change
	for _, usage := range n.field.Parts {
		p := n.scope.find(usage)
		p.waiting += change
		if p == &t.initial && n.field.Core {
			t.coreWaiting += change
		}
	}
}

// isInitial reports whether the initial response holds a position.
func (t *tree) isInitial(n *node) bool {
	return slices.Contains(n.field.Parts, nil) && n.scope.find(nil) == &t.initial
}

// state returns the state of a field that has an ID.
func (t *tree) state(f *plan.Field) *fieldState {
	for len(t.fields) <= f.ID {
		t.fields = t.memory.stateLists.append(t.fields, nil)
	}
	if t.fields[f.ID] == nil {
		t.fields[f.ID] = t.memory.states.hold(fieldState{field: f})
	}
	return t.fields[f.ID]
}
