package resilience

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/failsafe-go/failsafe-go"
	"github.com/failsafe-go/failsafe-go/hedgepolicy"

	"github.com/mainstay/mainstay/resolvers"
)

// errSpareFailed marks the failure of a second copy, which never decides the call.
var errSpareFailed = errors.New("the hedge was not sent, or failed")

// hedge sends the request, and a second copy if the first is slow. The first good
// answer wins and cancels the other. A copy that wins is given back to the budget.
func (j *job) hedge(ctx context.Context) result {
	j.call.Retain() // The loser runs on.
	var first atomic.Pointer[result]
	var hedged atomic.Bool
	policy := hedgepolicy.NewBuilderWithDelay[result](j.call.Field.Hedge).
		OnHedge(func(failsafe.ExecutionEvent[result]) { hedged.Store(true) }).
		// A failure that comes before the second copy is a matter for retry.
		CancelIf(func(r result, err error) bool { return err == nil && (r.isAnswer() || !hedged.Load()) }).
		Build()

	r, err := failsafe.With(policy).WithContext(ctx).GetWithExecution(func(exec failsafe.Execution[result]) (result, error) {
		if !exec.IsHedge() {
			r := j.attempt(exec.Context(), time.Now())
			first.Store(&r)
			return r, nil
		}
		if now := time.Now(); now.Before(j.due()) && j.mayRepeat() {
			if r := j.attempt(exec.Context(), now); r.isAnswer() {
				if exec.Context().Err() == nil {
					j.lane().budget.refund()
				}
				return r, nil
			}
		}
		return result{}, errSpareFailed
	})
	switch own := first.Load(); {
	case err == nil:
		return r
	case own != nil:
		return *own
	}
	return result{err: resolvers.AsError(err)}
}

// isAnswer reports whether the service did its job, if only by refusing.
func (r result) isAnswer() bool {
	err := r.failure()
	return err == nil || !err.Code.IsOutage() && err.Code != resolvers.Internal
}
