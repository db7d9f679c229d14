package server

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/auth"
	"github.com/mainstay/mainstay/server/documents"
)

// operation is a valid request with its caller. Every transport makes one with
// [handler.prepare], so none can miss a rule.
type operation struct {
	*graph.Operation
	caller *resolvers.Caller
	// keyFromHeader is set when its idempotency key came from the header, which can stand for only one mutation.
	keyFromHeader bool
}

func (h *handler) prepare(c *client, params value.Value, delivery graph.Delivery) (operation, *requestError) {
	req, err := decodeRequest(params)
	if err != nil {
		return operation{}, err
	}
	query, unresolved := h.documents.Resolve(req.documentID, req.Query)
	switch {
	case unresolved != nil && unresolved.Code == documents.HashMismatch:
		return operation{}, newError(http.StatusBadRequest, unresolved.Code, "%s", unresolved.Message)
	case unresolved != nil:
		return operation{}, newError(statusByMediaType, unresolved.Code, "%s", unresolved.Message)
	}
	req.Query, req.Delivery = query, delivery

	op, errs := h.Engine.Prepare(req.Request)
	if len(errs) > 0 {
		return operation{}, &requestError{status: statusByMediaType, errors: errs}
	}
	caller, err := c.caller(&req, op.Kind())
	if err != nil {
		return operation{}, err
	}
	return operation{Operation: op, caller: caller, keyFromHeader: caller.IdempotencyKey != "" && req.ownKey().IsNull()}, nil
}

// run executes an operation, and gives its payloads to send for as long as that returns true.
func (s *Server) run(ctx context.Context, op operation, send func(graph.Payload) bool) {
	ctx, ended := s.opts.Observer.Started(ctx, op.caller, op.Kind(), op.Name())
	defer ended()
	op.Run(ctx, op.caller)(send)
}

// runSubscription runs a subscription until it ends or its client goes, and returns nil; or
// until it has to be cut short, and returns why: the token has expired, or the server is stopping.
func (s *Server) runSubscription(ctx context.Context, op operation, identity auth.Identity, send func(event []byte) bool) *requestError {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cut atomic.Pointer[requestError]
	defer context.AfterFunc(s.stopping, func() { cut.Store(shuttingDown()); cancel() })()
	defer identity.OnExpiry(func() { cut.Store(unauthenticated(auth.ErrExpired)); cancel() })()

	s.run(ctx, op, func(payload graph.Payload) bool { return ctx.Err() == nil && send(payload.JSON) })
	return cut.Load()
}

// panicked logs a panic outside the handler's own goroutine, and returns what the client is told.
func (s *Server) panicked(op operation, recovered any) *requestError {
	s.opts.Logger.Error("an operation panicked", "requestId", op.caller.RequestID, "error", resolvers.Panicked(recovered))
	return newError(http.StatusInternalServerError, resolvers.Internal, "Internal error.")
}
