package resilience

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// guardedCall is one call to a service: all its attempts, under one timeout.
type guardedCall struct {
	*resolvers.Call
	service *service
	start   time.Time
	// lost is set once an attempt has failed in a way that overload might explain.
	lost atomic.Bool
}

// try sends the request once, or with a hedge.
func (c *guardedCall) try(ctx context.Context, now time.Time) (*resolvers.Reply, error) {
	if c.Field.Hedge > 0 && !c.Field.IsWrite() {
		return c.hedge(ctx)
	}
	return c.attempt(ctx, now)
}

func (c *guardedCall) class() class { return c.service.class(c.IsCore()) }

// isAbandoned reports whether no page wants the answer any more. A write is always wanted.
func (c *guardedCall) isAbandoned() bool { return !c.Field.IsWrite() && c.Abandoned() }

// due returns the time at which the call times out.
func (c *guardedCall) due() time.Time { return c.start.Add(c.CurrentTimeout()) }

// mayRepeat reports whether the call may send its request once more.
func (c *guardedCall) mayRepeat() bool {
	class := c.class()
	return !c.isAbandoned() && (c.IsCore() || c.service.shedder.limit() == 0) && class.budget.canWithdraw(c.Input.Caller) &&
		class.breakers.isClosedFor(c.Call)
}
