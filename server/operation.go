package server

import (
	"cmp"
	"context"
	"net/http"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/documents"
)

// operation is a valid request with its caller. Every transport makes one with
// [handler.prepare], so none can miss a rule.
type operation struct {
	*graph.Operation
	client *client
	caller *resolvers.Caller
	// keyFromHeader is set when its idempotency key came from the header, which can stand for only one mutation.
	keyFromHeader bool
}

func (h *handler) prepare(c *client, params value.Value, delivery graph.Delivery) (operation, *requestError) {
	req, err := decodeRequest(params)
	if err != nil {
		return operation{}, err
	}
	op, err := h.prepareRequest(c, &req, delivery)
	if err != nil {
		err.operationName = req.OperationName
	}
	return op, err
}

func (h *handler) prepareRequest(c *client, req *request, delivery graph.Delivery) (operation, *requestError) {
	query, unresolved := h.documents.Resolve(req.documentID, req.Query)
	switch {
	case unresolved != nil && unresolved.Code == documents.HashMismatch:
		return operation{}, newError(http.StatusBadRequest, unresolved.Code, "%s", unresolved.Message)
	case unresolved != nil:
		return operation{}, newError(statusByMediaType, unresolved.Code, "%s", unresolved.Message)
	}
	req.Query, req.Delivery, req.Budget, req.Size = query, delivery, c.budget, c.messageSize

	req.Drills = c.drills
	op, errs := h.Engine.Prepare(req.Request)
	if len(errs) > 0 {
		return operation{}, &requestError{status: statusByMediaType, errors: errs}
	}
	caller := c.caller()
	switch op.Kind() {
	case ast.Mutation:
		var err *requestError
		if caller.IdempotencyKey, err = idempotencyKey(req, c.Header); err != nil {
			return operation{}, err
		}
	case ast.Subscription:
		// It would stay degraded long after the load has passed, and its headers leave before it runs.
		caller.Shed, caller.Returned = false, nil
	case ast.Query:
	}
	return operation{Operation: op, client: c, caller: caller, keyFromHeader: caller.IdempotencyKey != "" && req.ownKey().IsNull()}, nil
}

// run executes an operation, and gives its payloads to send for as long as that returns true.
// It returns an error if the operation panicked, or was a query or a mutation that got no response.
func (s *Server) run(ctx context.Context, op operation, send func(graph.Payload) bool) (err *requestError) {
	ctx, ended := s.opts.Observer.Started(ctx, op.caller, op.Kind(), op.Name())
	defer ended()
	defer func() {
		if recovered := recover(); recovered == http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			panic(recovered)
		} else if recovered != nil {
			s.opts.Logger.Error("an operation panicked", "requestId", op.caller.RequestID, "error", resolvers.Panicked(recovered))
			err = op.interrupted(http.StatusInternalServerError, resolvers.Internal, "Internal error.")
		}
		if err != nil {
			op.caller.AddError(err.code())
		}
	}()
	answered := op.Kind() == ast.Subscription
	if ctx.Err() == nil { // or the mutations of a cancelled batch would all start at once
		op.Run(ctx, op.caller)(func(payload graph.Payload) bool {
			if answered = true; op.Kind() == ast.Mutation {
				op.client.identity.MayHaveSignedIn()
			}
			return send(payload)
		})
	}
	if !answered {
		return op.cancelled()
	}
	return nil
}

// runSubscription runs a subscription until it ends or its client goes, and returns nil; or
// until it has to be cut short, and returns why: a panic, a credential that no longer holds, or a server that is full or stopping.
func (h *handler) runSubscription(ctx context.Context, op operation, send func(event []byte) bool) *requestError {
	release, ok := connectionOf(ctx).Reserve() // for its connection to the service
	if !ok {
		return h.refused(op.client, tooManyConnections())
	}
	defer release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cut atomic.Pointer[requestError]
	defer context.AfterFunc(h.stopping, func() { cut.Store(shuttingDown()); cancel() })()
	defer h.authenticator.Watch(op.client.Request, op.client.identity, func(reason error) { cut.Store(unauthenticated(reason)); cancel() })()

	err := h.run(ctx, op, func(payload graph.Payload) bool { return ctx.Err() == nil && send(payload.JSON) })
	return cmp.Or(err, cut.Load())
}

// cancelled is the error for an operation that was stopped before it had a response. Mostly its client
// has gone, but the server may have run out of time to shut down, or an embedding program set a deadline.
func (op operation) cancelled() *requestError {
	return op.interrupted(http.StatusGatewayTimeout, resolvers.Timeout, "The request was cancelled before it had an answer.")
}

// interrupted is the error for an operation that began and did not finish. If it is a mutation, its writes may have been sent.
func (op operation) interrupted(status int, code resolvers.Code, message string) *requestError {
	if op.Kind() == ast.Mutation {
		return newError(status, resolvers.OutcomeUnknown, "%s The write may or may not have happened.", message).withOutcome(resolvers.Unknown)
	}
	return newError(status, code, "%s", message)
}
