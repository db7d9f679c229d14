package graph

import (
	"context"
	"iter"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Operation is a valid request, ready to run once.
type Operation struct {
	engine    *Engine
	request   Request
	doc       *document.Document
	def       *ast.OperationDefinition
	variables value.Value
	plan      *plan.Plan

	describe  sync.Once
	described *graphql.OperationContext
}

// Kind says whether the operation is a query, a mutation or a subscription.
func (op *Operation) Kind() ast.Operation { return op.def.Operation }

// Name returns the operation's name, or "".
func (op *Operation) Name() string { return op.def.Name }

// Payload is one JSON object for the client.
type Payload struct {
	// JSON is on one line. It must not be changed, and is valid only until the loop over the payloads goes on.
	JSON []byte
	// Last is set when nothing follows. A first payload that is Last is an ordinary
	// response. The end of a subscription is known only when the loop ends.
	Last bool

	dataEnd int // where the "data" member that JSON starts with ends, or 0
}

// Run executes the operation and yields its payloads: one response, the parts of
// an incremental one, or a response for each event of a subscription. It ends
// early, perhaps with none, when ctx does.
func (op *Operation) Run(ctx context.Context, caller *resolvers.Caller) iter.Seq[Payload] {
	return func(yield func(Payload) bool) {
		x := newExecution(ctx, op, caller)
		defer x.close()
		switch {
		case op.Kind() == ast.Mutation:
			x.mutate(yield)
		case op.Kind() == ast.Subscription:
			x.subscribe(yield)
		case x.shareable():
			x.share(yield)
		default:
			x.query(yield)
		}
	}
}

func (x *execution) query(yield func(Payload) bool) {
	x.tree.loadObject(&x.tree.root, x.tree.op.plan.Root)
	x.respond(yield)
}

// subscribe opens the root field's stream and runs the selection on each event.
func (x *execution) subscribe(yield func(Payload) bool) {
	root := x.tree.op.plan.Root
	if len(root.Fields) != 1 || root.Fields[0].Resolver == nil {
		x.refuse(resolvers.Errorf(document.ValidationFailed, "A subscription must select exactly one stream."), nil, yield)
		return
	}
	ctx, cancel := context.WithCancel(x.ctx)
	defer cancel()
	f := root.Fields[0]
	events, err := x.openStream(ctx, f)
	if err != nil {
		x.refuse(resolvers.AsError(err), f, yield)
		return
	}
	for event := range events {
		if ctx.Err() != nil || !x.answerEvent(f, event, yield) {
			return
		}
	}
}

func (x *execution) openStream(ctx context.Context, f *plan.Field) (resolvers.Events, error) {
	x.retain() // for good: the stream keeps its input
	x.tree.open(&x.tree.root, x.tree.op.plan.Root)
	s, err := x.scheduler.newStep(f, []*node{x.tree.root.addChild(f)})
	if err != nil {
		return nil, err
	}
	in := s.input(0, 1)
	request, err := s.prepare(in)
	if request == nil {
		if err == nil {
			err = resolvers.Errorf(resolvers.BadUserInput, "An argument that %s needs is null.", f.Name)
		}
		return nil, err
	}
	return x.scheduler.guard.Subscribe(ctx, new(s.call(in, request)))
}

func (x *execution) answerEvent(f *plan.Field, event value.Value, yield func(Payload) bool) (more bool) {
	e := newExecution(x.ctx, x.tree.op, x.tree.caller)
	defer e.close()
	e.tree.open(&e.tree.root, x.tree.op.plan.Root)
	e.tree.load(e.tree.root.addChild(f), event)
	e.respond(func(p Payload) bool {
		p.Last = false
		more = yield(p)
		return more
	})
	return more
}
