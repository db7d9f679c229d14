package graph

import (
	"strconv"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// part is a piece of the response that leaves as one: the initial response, a
// deferred fragment on one object, or one item of a streamed list.
//
// All parts share one tree of nodes, so a field is loaded once however many of
// them select it. Each counts the positions that it waits for, and is rendered
// when there are none.
type part struct {
	// usage tells which fields are the part's. An item takes over that of its list.
	usage *plan.Defer
	node  *node
	// outer leads through the other parts that are in force at node.
	outer   *part
	stream  *stream // set for an item
	waiting int
}

// find returns the part that stands for a usage here.
func (p *part) find(usage *plan.Defer) *part {
	for p.usage != usage {
		p = p.outer
	}
	return p
}

// stream is the items of a list that follow it.
type stream struct {
	list  *node
	items []part // those not sent yet
}

// openList gives each item past a @stream's initialCount a part of its own.
func (t *tree) openList(list *node) {
	count, _ := strconv.Atoi(list.field.Stream.InitialCount(t.op.variables).Text()) // null counts as 0
	if count < 0 {
		list.children = nil
		t.load(list, value.Fail(resolvers.Errorf(resolvers.BadUserInput, "The initialCount of @stream cannot be negative.")))
		return
	}
	later := list.children[min(count, len(list.children)):]
	s := &stream{list: list, items: make([]part, len(later))}
	for i := range later {
		s.items[i] = part{usage: list.field.Parts[0], node: &later[i], outer: list.scope, stream: s}
		later[i].scope = &s.items[i]
	}
}

// streamOf returns the stream of a list's later items, or nil.
func (n *node) streamOf() *stream {
	if n.field == nil || n.field.Stream == nil || n.index >= 0 || len(n.children) == 0 {
		return nil
	}
	if s := n.children[len(n.children)-1].scope.find(n.field.Parts[0]).stream; s != nil && s.list == n {
		return s
	}
	return nil
}

// initialItems returns how many of a list's items leave with it.
func (n *node) initialItems() int {
	if s := n.streamOf(); s != nil {
		return len(n.children) - len(s.items)
	}
	return len(n.children)
}

// sentAs is what the client has been told of a position.
type sentAs uint8

const (
	unsent sentAs = iota
	sentValue
	sentNull
	sentFallback
)

// visit is a node in a payload that is being rendered.
type visit struct {
	node *node
	sent sentAs
}

func (r *renderer) visit(n *node, as sentAs) {
	if n != nil && r.tree.op.request.Delivery != Whole {
		r.visits = append(r.visits, visit{n, as})
	}
}
