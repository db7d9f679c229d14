package resilience

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/hedgepolicy"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/resolvers"
)

// errHedgeFailed marks the failure of a second copy, which never decides the call.
var errHedgeFailed = errors.New("the hedge was not sent, or failed")

// hedge sends the request, and a second copy if the first is slow. The first good
// answer wins and cancels the other. A copy that wins is given back to the budget.
func (c *guardedCall) hedge(ctx context.Context) (*resolvers.Reply, error) {
	var firstReply *resolvers.Reply
	var firstErr error
	var hedged atomic.Bool
	c.Retain() // Each copy holds the call's memory, since the loser may return after the winner.
	policy := hedgepolicy.NewBuilderWithDelay[*resolvers.Reply](c.Field.Hedge).
		OnHedge(func(failsafe.ExecutionEvent[*resolvers.Reply]) {
			c.Retain()
			hedged.Store(true)
		}).
		// A failure that comes before the second copy is a matter for retry.
		CancelIf(func(reply *resolvers.Reply, err error) bool { return isAnswer(reply, err) || !hedged.Load() }).
		Build()

	reply, err := failsafe.With(policy).WithContext(ctx).GetWithExecution(func(exec failsafe.Execution[*resolvers.Reply]) (*resolvers.Reply, error) {
		defer c.Release()
		if !exec.IsHedge() {
			firstReply, firstErr = c.attempt(exec.Context(), time.Now())
			return firstReply, firstErr
		}
		if now := time.Now(); now.Before(c.due()) && c.mayRepeat() {
			c.class().budget.withdraw(c.Input.Caller)
			if reply, err := c.attempt(exec.Context(), now); isAnswer(reply, err) {
				if exec.Context().Err() == nil {
					c.class().budget.refund()
				}
				return reply, err
			}
		}
		return nil, errHedgeFailed
	})
	switch {
	case errors.Is(err, errHedgeFailed): // Both copies have returned.
		return firstReply, firstErr
	case err != nil && ctx.Err() != nil:
		return nil, resolvers.Wrap(resolvers.Timeout, err)
	}
	return reply, err
}

// isAnswer reports whether the service did its job, if only by refusing.
func isAnswer(reply *resolvers.Reply, err error) bool {
	failure := guard.Failure(reply, err)
	return failure == nil || !failure.IsOutage() && failure.Code != resolvers.Internal
}
