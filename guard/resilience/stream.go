package resilience

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Subscribe opens the stream of a call whose request is a [resolvers.Subscriber].
// The timeout and the core breaker cover the opening. An open stream holds no slot.
func (g *Guard) Subscribe(ctx context.Context, call *resolvers.Call) (resolvers.Events, error) {
	if drill, ok := drillFor(call); ok {
		if err := runDrill(drill, call.Timeout); err != nil {
			return nil, err
		}
	}
	breaker := g.serviceOf(call.Field).core.breaker
	began, ok := breaker.enter()
	if !ok {
		return nil, rejected(resolvers.CircuitOpen, nil)
	}

	streaming, stop := context.WithCancel(ctx)
	watchdog := time.AfterFunc(call.Timeout, func() {
		breaker.leave(began, failing)
		stop()
	})
	events, err := subscribe(streaming, call)
	switch {
	case !watchdog.Stop():
		err = timedOut().err
	case ctx.Err() != nil:
		breaker.leave(began, unknown)
	case err != nil && isServiceFault(call, err):
		breaker.leave(began, failing)
	default:
		breaker.leave(began, healthy)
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

func subscribe(ctx context.Context, call *resolvers.Call) (events resolvers.Events, failure *resolvers.Error) {
	defer recoverInto(&failure)
	events, err := call.Request.(resolvers.Subscriber).Subscribe(ctx)
	if err != nil {
		return nil, resolvers.AsError(err)
	}
	return events, nil
}
