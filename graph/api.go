// Package graph runs GraphQL operations: document → plan → load → render.
// It makes no network call of its own; resolvers do that, behind a guard.
package graph

import (
	"context"
	"iter"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/value"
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
	Introspection          bool
}

// Loss is one position in a response that did not get its true value.
type Loss struct {
	Caller *resolvers.Caller
	Field  *schema.Field
	Err    *resolvers.Error
	// Served is "STALE" or "FALLBACK", or "" when the client got null and an error.
	Served string
}

// Engine runs operations against one schema. It is safe for concurrent use. It
// is also a gqlgen ExecutableSchema and GraphExecutor, which take the caller from
// resolvers.CallerFrom and deliver whole answers.
type Engine struct{}

// New returns an engine.
func New(opts Options) *Engine { panic(opts) }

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
}

// Operation is a valid request, ready to run.
type Operation struct{}

// Prepare parses, validates and plans a request and coerces its variables. Each
// error has an extensions.code: GRAPHQL_PARSE_FAILED, GRAPHQL_VALIDATION_FAILED,
// BAD_USER_INPUT (variables) or LIMIT_EXCEEDED.
func (e *Engine) Prepare(req Request) (*Operation, gqlerror.List) { panic(req) }

// Kind says whether the operation is a query, a mutation or a subscription.
func (op *Operation) Kind() ast.Operation { panic(op) }

// Name returns the operation's name, or "".
func (op *Operation) Name() string { panic(op) }

// Payload is one JSON object for the client.
type Payload struct {
	// JSON is on one line, and is valid only until the loop over the payloads goes on.
	JSON []byte
	// Last is set when nothing follows. A first payload that is Last is an ordinary
	// response. The end of a subscription is known only when the loop ends.
	Last bool
}

// Run executes the operation and yields its payloads: one response, the parts of
// an incremental one, or a response for each event of a subscription. It ends
// early, perhaps with none, when ctx does.
func (op *Operation) Run(ctx context.Context, caller *resolvers.Caller) iter.Seq[Payload] { panic(op) }
