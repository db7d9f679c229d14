package server

import (
	"bytes"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// batch is a list of operations in one request, as Apollo's BatchHttpLink sends.
// Each succeeds or fails alone.
type batch struct {
	*exchange
	answers [][]byte
	size    atomic.Int64 // of the answers so far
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
		if size := int64(len(payload.JSON)); b.size.Add(size) > int64(b.Config.Limits.Response) {
			b.size.Add(-size)
			b.answers[i] = b.tooLarge(op, payload.JSON).json()
		} else {
			b.answers[i] = bytes.Clone(payload.JSON)
		}
		return false
	})
	if err != nil {
		b.answers[i] = err.json()
	}
}

// tooLarge replaces a response that the batch has no room for. A mutation has run by then, so its error says how.
func (b *batch) tooLarge(op operation, response []byte) *requestError {
	err := newError(statusByMediaType, resolvers.LimitExceeded,
		"The batch's answers are larger than %d bytes (limits.response).", b.Config.Limits.Response)
	switch {
	case op.Kind() != ast.Mutation:
		return err
	case value.FromJSON(response).Get("errors").IsNull():
		return err.withOutcome(resolvers.Done)
	default:
		return err.withOutcome(resolvers.Unknown)
	}
}
