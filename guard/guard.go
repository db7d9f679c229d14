// Package guard holds what the guards have in common. A guard is a [resolvers.Guard]
// that does one job and passes each call on to the next. Outermost first, they are:
//
//	writes       sends a keyed write at most once
//	switches     refuses non-core data that an operator has switched off
//	drill        fails a call because a developer's request asked for that
//	cache        reuses kept answers, and shares calls between requests
//	resilience   decides whether, when and how often a request is sent
package guard

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/mainstay/mainstay/resolvers"
)

// Rejected returns the error for a call that is not sent.
func Rejected(code resolvers.Code, cause error) *resolvers.Error {
	return &resolvers.Error{Code: code, Cause: cause, Delivery: resolvers.Unsent}
}

var errTimedOut = fmt.Errorf("no answer within the call's timeout: %w", context.DeadlineExceeded)

// TimedOut returns the error for a call that had no answer within its timeout.
func TimedOut() *resolvers.Error { return resolvers.Wrap(resolvers.Timeout, errTimedOut) }

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	if recovered := recover(); recovered != nil {
		*err = resolvers.Panicked(recovered)
	}
}

// Failure returns why a call failed, or nil. A reply of which every item met an outage is a failure too.
func Failure(reply *resolvers.Reply, err error) (failure *resolvers.Error) {
	if err != nil {
		return resolvers.AsError(err)
	}
	for _, item := range reply.Items {
		if failure, _ = errors.AsType[*resolvers.Error](item.Err()); failure == nil || !failure.IsOutage() {
			return nil
		}
	}
	return failure
}

type attemptsKey struct{}

type attemptsContext struct {
	context.Context
	attempts atomic.Int32
}

func (c *attemptsContext) Value(key any) any {
	if key == (attemptsKey{}) {
		return &c.attempts
	}
	return c.Context.Value(key)
}

// WithAttempts returns a context for one call, and the count of the requests sent under it,
// retries and hedges included. It stays 0 for a call that is rejected, cached or answered by another's.
func WithAttempts(ctx context.Context) (context.Context, *atomic.Int32) {
	c := &attemptsContext{Context: ctx}
	return c, &c.attempts
}

// CountAttempt adds one to the count of [WithAttempts], if ctx has one.
func CountAttempt(ctx context.Context) {
	if attempts, ok := ctx.Value(attemptsKey{}).(*atomic.Int32); ok {
		attempts.Add(1)
	}
}
