package telemetry

import (
	"context"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"go.opentelemetry.io/otel/propagation"

	"github.com/mainstay/mainstay/resolvers"
)

var requestKinds = [...]ast.Operation{ast.Query, ast.Mutation, ast.Subscription}

// Started hears that an operation begins. It returns the context to run it in,
// which carries the client's trace on to the services even when no spans are
// exported, and a function to call at its end.
func (t *Telemetry) Started(ctx context.Context, caller *resolvers.Caller, kind ast.Operation, name string) (_ context.Context, ended func()) {
	if caller.Header["Traceparent"] != nil {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(caller.Header))
	}
	requests, start := &t.requests[slices.Index(requestKinds[:], kind)], time.Now()
	count := func() {
		requests.count(requestOutcome(caller))
		if kind != ast.Subscription {
			requests.time(time.Since(start))
		}
	}
	tracing := t.tracing.Load()
	if tracing == nil {
		return ctx, count
	}
	traced := tracing.beginRequest(ctx, caller, kind, name)
	return traced, func() {
		count()
		endRequest(traced, requestOutcome(caller))
	}
}

func requestOutcome(caller *resolvers.Caller) outcome {
	if caller.Degraded.Load() {
		return degraded
	}
	return ok
}

// Refused hears of a request that ran nothing. The code is one of the server's own.
func (t *Telemetry) Refused(code resolvers.Code) {
	t.refused.count(outcomeOf(code))
	t.refusals.WithLabelValues(string(code)).Inc()
}
