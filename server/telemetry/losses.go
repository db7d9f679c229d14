package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// logInterval is how long a field's failures with one code stay out of the log once one is in it.
const logInterval = 10 * time.Second

// Observe records a value that is missing from a response, or was replaced by a stale or fallback one. It is for [graph.Options].
func (t *Telemetry) Observe(ctx context.Context, loss graph.Loss) {
	result := outcomeOf(loss.Err.Code)
	served := max(0, slices.Index(servedNames[:], loss.Served))
	counts := t.fields.Load().counts(loss.Field)
	counts.losses[served][result].Add(1)
	if result.isServerFault() {
		loss.Caller.AddLost(loss.Field)
	}
	traceLoss(ctx, loss.Field, result, servedNames[served])
	t.logFailure(ctx, failure{loss.Caller, loss.Field, loss.Err, servedNames[served]}, counts)
}

type failure struct {
	caller *resolvers.Caller
	field  *schema.Field
	err    *resolvers.Error
	// served is "" when no response was waiting.
	served string
}

// logFailure writes the first failure of each kind in every logInterval, with the
// number that it skipped. The rest, and clients' own mistakes, are for debugging.
func (t *Telemetry) logFailure(ctx context.Context, f failure, counts *fieldCounts) {
	result := outcomeOf(f.err.Code)
	level, skipped := slog.LevelDebug, uint64(0)
	if result.isServerFault() && f.err.Code != resolvers.SwitchedOff {
		var due bool
		if due, skipped = counts.logged[result].pass(); due && f.err.Code.IsOutage() && !errors.Is(f.err.Cause, resolvers.ErrPanic) {
			level = slog.LevelWarn
		} else if due {
			level = slog.LevelError
		}
	}
	if !t.log.Enabled(ctx, level) {
		return
	}
	attrs := []slog.Attr{slog.String("field", f.field.Coordinate), slog.String("code", string(f.err.Code))}
	add := func(key, text string) {
		if text != "" {
			attrs = append(attrs, slog.String(key, text))
		}
	}
	add("service", f.field.Service)
	add("served", f.served)
	if f.err.Cause != nil {
		add("cause", t.secrets.Load().hideCaller(f.err.Cause.Error(), f.caller))
	} else if f.err.Code == resolvers.BadUpstreamData {
		// The gateway found the fault in data that it had accepted, and its message is the whole cause.
		add("cause", t.secrets.Load().hideCaller(f.err.Message, f.caller))
	}
	if f.caller != nil {
		add("requestId", f.caller.RequestID)
	}
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		add("traceId", span.TraceID().String())
	}
	if skipped > 0 {
		attrs = append(attrs, slog.Uint64("skipped", skipped))
	}
	t.log.LogAttrs(ctx, level, "field failed", attrs...)
}

// throttle lets one event pass in every logInterval.
type throttle struct {
	quietUntil atomic.Pointer[time.Time]
	skipped    atomic.Uint64
}

// pass reports whether this event is the one, and if so how many came since the last.
func (t *throttle) pass() (due bool, skipped uint64) {
	until := t.quietUntil.Load()
	if (until == nil || time.Until(*until) <= 0) && t.quietUntil.CompareAndSwap(until, new(time.Now().Add(logInterval))) {
		return true, t.skipped.Swap(0)
	}
	t.skipped.Add(1)
	return false, 0
}
