package graph

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/budget"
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
	// weight is about the memory of the request, its document and its plan.
	weight int
	// budget is the request's, or else own.
	budget *budget.Budget
	own    budget.Budget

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
	// PublicUntil is set for a whole response without errors, if every call came from the cache or went into it, and none
	// took anything from the caller. Another caller with the same claims and forwarded headers gets the same until then.
	PublicUntil time.Time
}

// Run executes the operation and yields its payloads: one response, the parts of
// an incremental one, or a response for each event of a subscription. It ends
// early, perhaps with none, when ctx does.
func (op *Operation) Run(ctx context.Context, caller *resolvers.Caller) iter.Seq[Payload] {
	return func(yield func(Payload) bool) {
		x := newExecution(ctx, op, caller)
		defer x.close()
		if op.request.Budget != nil {
			x.tree.account.Meter(true).PauseIfHeavy()
			x.readClock()
		}
		switch {
		case x.tree.allocate(op.weight, true) != nil:
			x.refuse(x.tree.fatal, nil, yield)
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
