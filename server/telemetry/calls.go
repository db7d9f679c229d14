package telemetry

import (
	"context"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Watch returns next with its calls counted, timed and traced.
func (t *Telemetry) Watch(next resolvers.Guard) resolvers.Guard { return watchedGuard{next, t} }

type watchedGuard struct {
	resolvers.Guard
	telemetry *Telemetry
}

// Admit counts a refusal as a call. Otherwise a field that is switched off or shed would seem to have no traffic.
func (g watchedGuard) Admit(caller *resolvers.Caller, field *schema.Field, core bool) error {
	err := g.Guard.Admit(caller, field, core)
	if err != nil {
		g.telemetry.fields.Load().counts(field).calls(core).count(outcomeOf(resolvers.AsError(err).Code))
	}
	return err
}

func (g watchedGuard) Cached(ctx context.Context, call *resolvers.Call) *resolvers.Reply {
	reply := g.Guard.Cached(ctx, call)
	if reply != nil {
		g.telemetry.recordCall(g.telemetry.beginCall(ctx, call), call, callEnd{})
	}
	return reply
}

func (g watchedGuard) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	ctx, attempts := guard.WithAttempts(g.telemetry.beginCall(ctx, call))
	start := time.Now()
	reply, err := g.Guard.Send(ctx, call)
	end := callEnd{Latency: time.Since(start), Attempts: int(attempts.Load())}
	if err != nil {
		end.Err = resolvers.AsError(err)
	}
	g.telemetry.recordCall(ctx, call, end)
	return reply, err
}

func (t *Telemetry) beginCall(ctx context.Context, call *resolvers.Call) context.Context {
	if caller := call.Input.Caller; caller != nil {
		caller.Calls.Add(1)
	}
	if tracing := t.tracing.Load(); tracing != nil {
		return tracing.beginCall(ctx, call)
	}
	return ctx
}

// callEnd is how a call ended.
type callEnd struct {
	Latency  time.Duration
	Err      *resolvers.Error
	Attempts int
}

func (t *Telemetry) recordCall(ctx context.Context, call *resolvers.Call, end callEnd) {
	isAbandoned := call.Abandoned()
	result := ok
	switch {
	case end.Err != nil:
		result = outcomeOf(end.Err.Code)
	case isAbandoned && t.wasTooSlow(call, end.Latency):
		result = late
	case isAbandoned:
		result = abandoned
	case end.Attempts == 0:
		result = shared
	}
	counts := t.fields.Load().counts(call.Field)
	calls := counts.calls(call.Core)
	calls.count(result)
	if end.Err != nil && call.Core && slices.Contains(callFailures, result) {
		t.coreFailures.WithLabelValues(call.Field.Service).Inc()
	}
	if end.Attempts > 0 {
		calls.time(end.Latency)
	}
	if end.Attempts > 1 {
		counts.repeats.Add(uint64(end.Attempts - 1))
	}
	if end.Err != nil && isAbandoned {
		// The response has been sent already, so Observe will not log this failure.
		t.logFailure(ctx, failure{caller: call.Input.Caller, field: call.Field, err: end.Err}, counts)
	}
	if t.tracing.Load() != nil {
		endCall(ctx, result, end)
	}
}

// wasTooSlow reports whether a call that succeeded after its page had left is to blame for a loss. It is
// not when the page failed for another reason, or its client left, or other calls used up most of its time.
func (t *Telemetry) wasTooSlow(call *resolvers.Call, latency time.Duration) bool {
	if call.Input.Caller == nil || latency < time.Duration(t.deadline.Load())/2 {
		return false
	}
	// One call can fill other fields than its own, as a subgraph's shared fetch does.
	return slices.ContainsFunc(call.Input.Caller.Lost(), func(lost *schema.Field) bool {
		return lost.Coordinate == call.Field.Coordinate || lost.Service != "" && lost.Service == call.Field.Service
	})
}
