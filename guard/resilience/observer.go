package resilience

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// Observer hears of every call that reaches [Guard.Send]. Its methods run on the
// call's own goroutine, so they must be quick. A call holds secrets: take only
// Field and Core from it, and the RequestID of its caller.
type Observer interface {
	// Begin returns the context that the call runs under: ctx, or one with a trace span.
	Begin(ctx context.Context, call *resolvers.Call) context.Context
	// End gets the context that Begin returned.
	End(ctx context.Context, call *resolvers.Call, outcome Outcome)
}

// Outcome is how a call ended.
type Outcome struct {
	Latency time.Duration
	// Err is nil for a success.
	Err *resolvers.Error
	// Attempts counts the requests sent for this call, retries and hedges included.
	// It is 0 for a call that was rejected, served from the cache or by another's request.
	Attempts int
}
