package resilience

import (
	"context"
	"net/http"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/retrypolicy"

	"github.com/mainstay/mainstay/resolvers"
)

const (
	// The pause before a retry doubles from firstPause up to maxPause, give or take retryJitter.
	firstPause  = 50 * time.Millisecond
	maxPause    = 800 * time.Millisecond
	retryJitter = 25 * time.Millisecond
)

// retry repeats a read whose first try has failed, if that is worth while.
func (j *job) retry(ctx context.Context, last result) result {
	retries := j.service.settings.Retries
	if retries == 0 || !isTransient(last.err) {
		return last
	}
	done, stopped := 0, false
	pause := func() time.Duration {
		return max(last.err.RetryAfter, 0) + min(firstPause<<min(done, 8), maxPause)
	}
	policy := retrypolicy.NewBuilder[any]().
		WithMaxRetries(retries).
		HandleIf(func(any, error) bool {
			return !stopped && done < retries && isTransient(last.err) &&
				last.err.RetryAfter < j.call.Timeout && pause()+retryJitter < time.Until(j.due()) && j.mayRepeat()
		}).
		WithDelayFunc(func(failsafe.ExecutionAttempt[any]) time.Duration { return pause() }).
		WithJitter(retryJitter).
		Build()

	// The outcome is kept in last, so the executor's own is of no use.
	_ = failsafe.With(policy).RunWithExecution(func(exec failsafe.Execution[any]) error {
		if exec.IsFirstAttempt() {
			return nil // It has been made.
		}
		done++
		if stopped = j.isAbandoned(); !stopped {
			sent := j.attempts.Load()
			next := j.try(ctx, time.Now())
			// When the retry is rejected, the service's own failure says more.
			if stopped = j.attempts.Load() == sent; !stopped {
				last = next
			}
		}
		return nil
	})
	return last
}

// isTransient reports whether the same request might succeed a moment later.
func isTransient(err *resolvers.Error) bool {
	switch {
	case err == nil:
		return false
	case err.Code == resolvers.UpstreamError:
		return err.Status == 0 || err.Status == http.StatusTooManyRequests ||
			err.Status >= http.StatusInternalServerError && err.Status != http.StatusNotImplemented
	}
	return err.Code == resolvers.Unavailable
}
