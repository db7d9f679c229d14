// Package drill is the guard that fails or delays a call because its request asked for that.
// It stands before the cache and the breakers, so no other request is affected.
package drill

import (
	"context"
	"errors"

	"github.com/mainstay/mainstay/internal/wait"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/resolvers"
)

var errDrill = errors.New("the request asked for this failure as a drill")

// Guard returns next with each caller's [resolvers.Drill] applied first.
func Guard(next resolvers.Guard) resolvers.Guard { return drillGuard{next} }

type drillGuard struct{ resolvers.Guard }

// Cached leaves a request with drills to Send.
func (g drillGuard) Cached(ctx context.Context, call *resolvers.Call) *resolvers.Reply {
	if len(call.Input.Caller.Drills) > 0 {
		return nil
	}
	return g.Guard.Cached(ctx, call)
}

func (g drillGuard) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	if err := apply(ctx, call); err != nil {
		return nil, err
	}
	return g.Guard.Send(ctx, call)
}

func (g drillGuard) Subscribe(ctx context.Context, call *resolvers.Call) (resolvers.Events, error) {
	if err := apply(ctx, call); err != nil {
		return nil, err
	}
	return g.Guard.Subscribe(ctx, call)
}

// apply runs the caller's drill for the call's field, or else the one for its service.
func apply(ctx context.Context, call *resolvers.Call) error {
	var drill *resolvers.Drill
	for _, d := range call.Input.Caller.Drills {
		if d.Target == call.Field.Coordinate || d.Target == call.Field.Service && drill == nil {
			drill = &d
		}
	}
	if drill == nil {
		return nil
	}
	if drill.Stall == 0 {
		return guard.Rejected(resolvers.UpstreamError, errDrill)
	}
	if !wait.For(ctx, min(drill.Stall, call.Timeout)) || drill.Stall >= call.Timeout {
		return guard.Rejected(resolvers.Timeout, errDrill)
	}
	return nil
}
