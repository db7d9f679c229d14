package server

import (
	"bytes"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// batch is a list of operations in one request, as Apollo's BatchHttpLink sends.
// Each succeeds or fails alone.
type batch struct {
	*exchange
	answers [][]byte
	size    atomic.Int64 // of the answers so far
	// account holds the answers' memory, which outlasts the operations that gave them.
	account budget.Account
}

// serveBatch runs the queries side by side, and the mutations in their order.
func (x *exchange) serveBatch(list value.Value) *requestError {
	switch size, limit := list.Len(), x.Config.Limits.Batch; {
	case size == 0:
		return invalidRequest("The batch is empty.")
	case size > limit:
		return newError(http.StatusBadRequest, resolvers.LimitExceeded, "The batch has more than %d operations (limits.batch).", limit)
	case x.accept.jsonType == "":
		return notAcceptable(mediaGraphQL, mediaJSON)
	}
	if err := x.charge(x.r.Context(), &x.client, list.Len()-1); err != nil {
		return err
	}

	b := batch{exchange: x, answers: make([][]byte, list.Len())}
	b.client.budget = x.Engine.NewBudget()
	b.account.Open(b.client.budget)
	defer b.account.Close()
	ops := b.prepareAll(list)
	var queries sync.WaitGroup
	for i, op := range ops {
		if op.Operation != nil && op.Kind() == ast.Query {
			queries.Go(func() { b.runOne(i, op) })
		}
	}
	for i, op := range ops {
		if op.Operation != nil && op.Kind() == ast.Mutation {
			b.runOne(i, op)
		}
	}
	queries.Wait()
	x.returned.MoveTo(x.w.Header())
	body := make([]byte, 0, int(b.size.Load())+len(b.answers)+1)
	for _, answer := range b.answers {
		body = append(append(body, ','), answer...)
	}
	body[0] = '['
	x.respond(http.StatusOK, append(body, ']'))
	return nil
}

// prepareAll returns the operations to run. It answers the others, and leaves their places empty.
func (b *batch) prepareAll(list value.Value) []operation {
	ops := make([]operation, list.Len())
	var keyedByHeader []int
	for i, params := range list.Items() {
		op, err := b.prepare(&b.client, params, graph.Whole)
		switch {
		case err != nil:
			b.reject(i, err)
		case op.Kind() == ast.Subscription:
			b.reject(i, invalidRequest("A subscription cannot be part of a batch."))
		default:
			if ops[i] = op; op.keyFromHeader {
				keyedByHeader = append(keyedByHeader, i)
			}
		}
	}
	if len(keyedByHeader) > 1 {
		for _, i := range keyedByHeader {
			ops[i] = operation{}
			b.reject(i, sharedKey())
		}
	}
	return ops
}

func (b *batch) reject(i int, err *requestError) { b.answers[i] = b.refused(&b.client, err).json() }

func (b *batch) runOne(i int, op operation) {
	err := b.run(b.r.Context(), op, func(payload graph.Payload) bool {
		if err := b.makeRoom(len(payload.JSON)); err != nil {
			b.answers[i] = withOutcomeOf(op, payload.JSON, err).json()
		} else {
			b.answers[i] = bytes.Clone(payload.JSON)
		}
		return false
	})
	if err != nil {
		b.answers[i] = err.json()
	}
}

// makeRoom counts an answer against limits.response and the request's memory, or returns why it cannot be kept.
func (b *batch) makeRoom(size int) *requestError {
	if limit := b.Config.Limits.Response; b.size.Add(int64(size)) > int64(limit) {
		b.size.Add(-int64(size))
		return newError(statusByMediaType, resolvers.LimitExceeded, "The batch's answers are larger than %d bytes (limits.response).", limit)
	}
	if refusal := resolvers.Coded(b.account.Meter(true).Memory(size)); refusal != nil {
		b.size.Add(-int64(size))
		return newError(statusByMediaType, refusal.Code, "%s", refusal.Message)
	}
	// The batch's body is a second copy. As non-core memory, it has later operations lose non-core data before any loses its answer.
	b.account.Meter(false).Expect(size)
	return nil
}

// withOutcomeOf completes the error that replaces a response. A mutation has run by then, so its error says how.
func withOutcomeOf(op operation, response []byte, err *requestError) *requestError {
	switch {
	case op.Kind() != ast.Mutation:
		return err
	case value.FromJSON(response).Get("errors").IsNull():
		return err.withOutcome(resolvers.Done)
	default:
		return err.withOutcome(resolvers.Unknown)
	}
}
