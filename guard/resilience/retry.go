package resilience

import (
	"context"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// The pause before a retry doubles from firstBackoff up to maxBackoff, give or take retryJitter.
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 800 * time.Millisecond
	retryJitter  = 25 * time.Millisecond
)

// retry repeats a read whose first try has failed, if that is worth while. The first try
// is made outside the policy, so that a healthy call does not pay for one.
func (c *guardedCall) retry(ctx context.Context, failure error) (*resolvers.Reply, error) {
	backoff := firstBackoff
	pause := func(err error) time.Duration { return min(resolvers.AsError(err).RetryAfter, c.MaxTimeout()) + backoff }
	policy := retrypolicy.NewBuilder[*resolvers.Reply]().
		HandleIf(func(_ *resolvers.Reply, err error) bool { return err != nil && resolvers.AsError(err).IsRetryable() }).
		AbortIf(func(_ *resolvers.Reply, err error) bool {
			return pause(err)+retryJitter >= time.Until(c.due()) || !c.mayRepeat()
		}).
		WithMaxRetries(c.service.settings.Retries).
		WithDelayFunc(func(exec failsafe.ExecutionAttempt[*resolvers.Reply]) time.Duration { return pause(exec.LastError()) }).
		WithJitter(retryJitter).
		OnRetryScheduled(func(event failsafe.ExecutionScheduledEvent[*resolvers.Reply]) {
			c.class().budget.withdraw(c.Input.Caller)
			failure, backoff = event.LastError(), min(2*backoff, maxBackoff)
		}).
		ReturnLastFailure().
		Build()

	reply, err := failsafe.With(policy).WithContext(ctx).GetWithExecution(func(exec failsafe.Execution[*resolvers.Reply]) (*resolvers.Reply, error) {
		if exec.IsFirstAttempt() || c.isAbandoned() {
			return nil, failure
		}
		return c.try(ctx, time.Now())
	})
	if last := guard.Failure(reply, err); last != nil && (ctx.Err() != nil || last.Code == resolvers.CircuitOpen || last.Code == resolvers.Overloaded) {
		return nil, failure // The retry was cancelled or not sent, and the service's own failure says more.
	}
	return reply, err
}
