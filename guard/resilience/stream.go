package resilience

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Subscribe opens the stream of a call whose request is a [resolvers.Subscriber].
// The timeout and the core breaker cover the opening. An open stream holds no slot.
func (g *Guard) Subscribe(ctx context.Context, call *resolvers.Call) (resolvers.Events, error) {
	breakers := g.serviceOf(call.Field).core.breakers
	permit, ok := breakers.acquire(call, time.Now())
	if !ok {
		return nil, guard.Rejected(resolvers.CircuitOpen, nil)
	}

	streaming, stop := context.WithCancel(ctx)
	call.Retain() // The stream reads the input for as long as it lasts.
	watchdog := time.AfterFunc(call.Timeout, func() {
		breakers.recordFailure(call, permit, guard.TimedOut(), time.Now())
		stop()
	})
	events, err := subscribe(streaming, call)
	switch {
	case !watchdog.Stop():
		err = guard.TimedOut()
	case ctx.Err() != nil:
		breakers.release(permit)
	case err != nil && resolvers.AsError(err).IsServiceFault():
		breakers.recordFailure(call, permit, resolvers.AsError(err), time.Now())
	default:
		breakers.recordAnswer(call, permit, time.Now())
	}
	if err != nil {
		stop()
		return nil, err
	}
	return func(yield func(value.Value) bool) {
		defer stop()
		events(yield)
	}, nil
}

func subscribe(ctx context.Context, call *resolvers.Call) (events resolvers.Events, err error) {
	defer guard.Recover(&err)
	if events, err = call.Request.(resolvers.Subscriber).Subscribe(ctx); err != nil {
		return nil, resolvers.AsError(err)
	}
	return events, nil
}
