package telemetry

import (
	"context"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
	"go.opentelemetry.io/otel/propagation"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

var requestKinds = [...]ast.Operation{ast.Query, ast.Mutation, ast.Subscription}

// Started records that an operation begins. It returns the context to run it in,
// which carries the client's trace on to the services even when no spans are
// exported, and a function to call at its end.
func (t *Telemetry) Started(ctx context.Context, caller *resolvers.Caller, kind ast.Operation, name string) (_ context.Context, ended func()) {
	if caller.Header["Traceparent"] != nil {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(caller.Header))
	}
	kindIndex, start := slices.Index(requestKinds[:], kind), time.Now()
	tracing := t.tracing.Load()
	if tracing != nil {
		ctx = tracing.beginRequest(ctx, caller, kind, name)
	}
	running := ctx
	return running, func() {
		end, lost := time.Now(), caller.Lost()
		result, named := requestOutcome(running, lost, kind), t.names.counts(kindIndex, name, caller.Address, end)
		for _, s := range [...]*series{&t.requests[kindIndex], &named.series} {
			if s.count(result); kind != ast.Subscription && result != abandoned {
				s.time(end.Sub(start))
			}
		}
		if len(lost) > 0 {
			named.countLost(lost)
		}
		if t.requestLog.enabled.Load() {
			t.requestLog.add(caller, requestLine{
				end: end, duration: end.Sub(start), kind: kind, name: name, outcome: result.String(), code: caller.FirstError(), lost: lost,
			})
		}
		if tracing != nil {
			endRequest(running, result)
		}
	}
}

func requestOutcome(ctx context.Context, lost []*schema.Field, kind ast.Operation) outcome {
	switch {
	case len(lost) > 0:
		return degraded
	case ctx.Err() != nil && kind != ast.Subscription: // a subscription usually ends by cancellation
		return abandoned
	}
	return ok
}

// Refused records a request that ran nothing. The code is one of the server's own.
func (t *Telemetry) Refused(caller *resolvers.Caller, name string, code resolvers.Code) {
	t.refused.count(outcomeOf(code))
	t.refusals.WithLabelValues(string(code)).Inc()
	if t.requestLog.enabled.Load() {
		t.requestLog.add(caller, requestLine{end: time.Now(), name: name, outcome: "REFUSED", code: code})
	}
}
