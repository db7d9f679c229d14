// Package graph runs GraphQL operations. It makes no network call of its own;
// resolvers do that, behind a guard.
//
// An operation passes through four stages:
//
//   - package document parses it, bounds it and validates it;
//   - package plan works out what does not depend on the data;
//   - an execution loads it: its tree finds the calls that each value needs, its
//     scheduler makes them, and its deadlines end the wait;
//   - render.go writes the response, once, from the services' bytes, and
//     publish.go any parts that follow it.
package graph

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/internal/workers"
	"github.com/mainstay/mainstay/resolvers"
)

// Options are what an [Engine] is made from.
type Options struct {
	Schema *schema.Schema
	// Resolvers holds a resolver for every field that has a source.
	Resolvers map[*schema.Field]resolvers.Resolver
	Guard     resolvers.Guard
	// Observe hears of each field that a response went without. It may be nil, and must not block.
	Observe func(ctx context.Context, loss Loss)

	Deadline, CoreDeadline time.Duration
	Limits                 config.Limits
	// Pool is shared by all the engines of a process. Without one, only each request's own limits apply.
	Pool *budget.Pool
	// Workers runs the calls. It may be nil.
	Workers       *workers.Pool
	Introspection bool
	// Routing is asked for each operation over a supergraph. It may be nil, and must not block.
	Routing func() plan.Routing
	// Forwarded names every client header that any service is sent, whole or in part.
	Forwarded []string
	// Invalidations counts the cache's invalidations, and says whether it knows of all. It may be nil, and must not block.
	Invalidations func() (count uint64, known bool)
}

// Loss is one position in a response that did not get its true value.
type Loss struct {
	Caller *resolvers.Caller
	Field  *schema.Field
	Err    *resolvers.Error
	// Served is "STALE" or "FALLBACK", or "" when the client got null and an error.
	Served string
}

// Engine runs operations against one schema. It is safe for concurrent use.
type Engine struct {
	opts    Options
	reader  document.Reader
	planner *plan.Planner
	queries queryCache
	shared  sharedQueries
	// resolversSeePaths is set when some resolver is told its position in the response.
	resolversSeePaths bool
	// memories holds those that no execution is using.
	memories sync.Pool
}

// New returns an engine.
func New(opts Options) *Engine {
	if opts.Pool == nil {
		opts.Pool = budget.NewPool(math.MaxInt64)
	}
	if opts.Invalidations == nil {
		opts.Invalidations = func() (uint64, bool) { return 0, true }
	}
	e := &Engine{
		opts:    opts,
		reader:  document.Reader{Schema: opts.Schema.AST, Limits: opts.Limits, Introspection: opts.Introspection},
		planner: plan.NewPlanner(opts.Schema, opts.Resolvers),
		queries: newQueryCache(),
		shared:  sharedQueries{open: map[shareKey]*sharedQuery{}},
	}
	for field := range opts.Resolvers {
		e.resolversSeePaths = e.resolversSeePaths || field.Capabilities().ExtendsResponse
	}
	return e
}

// NewBudget returns a budget for several operations to share. See [Request.Budget].
func (e *Engine) NewBudget() *budget.Budget {
	b := new(budget.Budget)
	e.initBudget(b)
	return b
}

// Pool returns what the engine's budgets draw on.
func (e *Engine) Pool() *budget.Pool { return e.opts.Pool }

func (e *Engine) initBudget(b *budget.Budget) {
	limits := &e.opts.Limits
	b.Init(e.opts.Pool, budget.Limits{Memory: int64(limits.Memory), Calls: limits.Calls, Compute: limits.Compute})
}

// Delivery is the way in which a client can take @defer and @stream.
type Delivery uint8

// The deliveries.
const (
	// Whole ignores both directives and sends one answer.
	Whole Delivery = iota
	// Incremental2022 sends `incremental: [{data, path, label}]` (deferSpec=20220824).
	Incremental2022
	// IncrementalV02 sends `pending`, `incremental` and `completed` (incrementalSpec=v0.2).
	IncrementalV02
)

// Request is one operation as a client sent it.
type Request struct {
	Query, OperationName string
	// Variables and Extensions are objects or null.
	Variables, Extensions value.Value
	Delivery              Delivery
	// Budget is that of the batch or the connection that the operation came in. If it is nil, the operation has its own.
	Budget *budget.Budget
	// Drills are those of the caller. A drilled field of a supergraph gets a call of its own.
	Drills []resolvers.Drill
	// Size is the memory of the message that the operation came in, if that is its own.
	Size int
}

// Prepare parses, validates and plans a request and coerces its variables. Each
// error has an extensions.code: GRAPHQL_PARSE_FAILED, GRAPHQL_VALIDATION_FAILED,
// BAD_USER_INPUT (variables) or LIMIT_EXCEEDED.
func (e *Engine) Prepare(req Request) (*Operation, gqlerror.List) {
	op := &Operation{engine: e, request: req, budget: req.Budget}
	if op.budget != nil {
		defer op.budget.WorkSince(time.Now())
	} else {
		op.budget = &op.own
		e.initBudget(op.budget)
	}
	q, errs := e.query(req.Query, op.budget)
	if errs != nil {
		return nil, errs
	}
	if op.def, errs = q.doc.Operation(req.OperationName); errs != nil {
		return nil, errs
	}
	if op.variables, errs = e.reader.Variables(q.doc, op.def, req.Variables); errs != nil {
		return nil, errs
	}
	if op.doc = q.doc; !q.doc.Incremental {
		op.request.Delivery = Whole
	}
	if op.plan = e.plan(q, op); op.plan.Err != nil {
		return nil, gqlerror.List{{Message: op.plan.Err.Public(), Extensions: map[string]any{"code": string(op.plan.Err.Code)}}}
	}
	op.weight = q.weight() + req.Size
	return op, nil
}

func (e *Engine) routing(drills []resolvers.Drill) (routing plan.Routing) {
	if e.opts.Schema.Federation == nil {
		return routing
	}
	if e.opts.Routing != nil {
		routing = e.opts.Routing()
	}
	if len(drills) > 0 {
		apart := map[string]bool{}
		maps.Copy(apart, routing.Apart)
		for _, drill := range drills {
			apart[drill.Target] = true
		}
		routing.Apart = apart
	}
	return routing
}
