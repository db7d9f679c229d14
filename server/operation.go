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
// [version.prepare], so none can miss a rule.
type operation struct {
	*graph.Operation
	caller *resolvers.Caller
	// borrowsKey is set when its idempotency key came from the header, which can stand for only one mutation.
	borrowsKey bool
}

func (v *version) prepare(c *client, params value.Value, delivery graph.Delivery) (operation, *refusal) {
	req, wrong := decodeRequest(params)
	if wrong != nil {
		return operation{}, wrong
	}
	query, err := v.documents.Resolve(req.documentID, req.Query)
	switch {
	case err != nil && err.Code == documents.HashMismatch:
		return operation{}, refuse(http.StatusBadRequest, err.Code, "%s", err.Message)
	case err != nil:
		return operation{}, refuse(wellFormed, err.Code, "%s", err.Message)
	}
	req.Query, req.Delivery = query, delivery

	op, errs := v.Engine.Prepare(req.Request)
	if len(errs) > 0 {
		return operation{}, &refusal{status: wellFormed, errors: errs}
	}
	caller, wrong := c.caller(&req, op.Kind())
	if wrong != nil {
		return operation{}, wrong
	}
	return operation{Operation: op, caller: caller, borrowsKey: caller.IdempotencyKey != "" && req.ownKey().IsNull()}, nil
}

// run executes an operation, and gives its payloads to send for as long as that returns true.
func (s *Server) run(ctx context.Context, op operation, send func(graph.Payload) bool) {
	ctx, ended := s.opts.Observer.Started(ctx, op.caller, op.Kind(), op.Name())
	defer ended()
	op.Run(ctx, op.caller)(send)
}

// follow runs a subscription until it ends or its client goes, and returns nil; or
// until it has to be cut short, and returns why: the token has expired, or the server is stopping.
func (s *Server) follow(ctx context.Context, op operation, identity auth.Identity, send func(event []byte) bool) *refusal {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cut atomic.Pointer[refusal]
	defer context.AfterFunc(s.stopping, func() { cut.Store(shuttingDown()); cancel() })()
	defer identity.OnExpiry(func() { cut.Store(unauthenticated(auth.ErrExpired)); cancel() })()

	s.run(ctx, op, func(payload graph.Payload) bool { return ctx.Err() == nil && send(payload.JSON) })
	return cut.Load()
}

// panicked logs a panic outside the handler's own goroutine, and returns what the client is told.
func (s *Server) panicked(op operation, recovered any) *refusal {
	s.opts.Logger.Error("an operation panicked", "requestId", op.caller.RequestID, "error", resolvers.Panicked(recovered))
	return refuse(http.StatusInternalServerError, resolvers.Internal, "Internal error.")
}
