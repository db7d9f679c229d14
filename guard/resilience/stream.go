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
	breaker := g.serviceOf(call.Field).core.breaker
	began, ok := breaker.acquire()
	if !ok {
		return nil, guard.Rejected(resolvers.CircuitOpen, nil)
	}

	streaming, stop := context.WithCancel(ctx)
	watchdog := time.AfterFunc(call.Timeout, func() {
		breaker.release(began, failing)
		stop()
	})
	events, err := subscribe(streaming, call)
	switch {
	case !watchdog.Stop():
		err = guard.TimedOut()
	case ctx.Err() != nil:
		breaker.release(began, unknown)
	case err != nil && resolvers.AsError(err).IsServiceFault():
		breaker.release(began, failing)
	default:
		breaker.release(began, healthy)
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
