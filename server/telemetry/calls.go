package telemetry

import (
	"context"

	"github.com/mainstay/mainstay/guard/resilience"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Calls returns the observer of calls to services.
func (t *Telemetry) Calls() resilience.Observer { return callObserver{t} }

type callObserver struct{ *Telemetry }

func (t callObserver) Begin(ctx context.Context, call *resolvers.Call) context.Context {
	if tracing := t.tracing.Load(); tracing != nil {
		return tracing.beginCall(ctx, call)
	}
	return ctx
}

func (t callObserver) End(ctx context.Context, call *resolvers.Call, end resilience.Outcome) {
	abandoned := call.Abandoned()
	result := ok
	switch {
	case end.Err != nil:
		result = outcomeOf(end.Err.Code)
	case abandoned:
		result = late
	case end.Attempts == 0:
		result = shared
	}
	counts := t.fields.Load().counts(call.Field)
	calls := counts.calls(call.Core)
	calls.count(result)
	if end.Attempts > 0 {
		calls.time(end.Latency)
	}
	if end.Attempts > 1 {
		counts.repeats.Add(uint64(end.Attempts - 1))
	}
	if end.Err != nil && abandoned {
		// No loss will tell of this failure: its page has left.
		t.logFailure(ctx, failure{caller: call.Input.Caller, field: call.Field, err: end.Err}, counts)
	}
	if t.tracing.Load() != nil {
		endCall(ctx, result, end)
	}
}

// Watch returns guard with its refusals counted as calls. Without that, a field
// that is switched off or shed would seem to have no traffic.
func (t *Telemetry) Watch(guard resolvers.Guard) resolvers.Guard { return watchedGuard{guard, t} }

type watchedGuard struct {
	resolvers.Guard
	telemetry *Telemetry
}

func (g watchedGuard) Admit(caller *resolvers.Caller, field *schema.Field, core bool) error {
	err := g.Guard.Admit(caller, field, core)
	if err != nil {
		g.telemetry.fields.Load().counts(field).calls(core).count(outcomeOf(resolvers.AsError(err).Code))
	}
	return err
}
