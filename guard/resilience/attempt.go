package resilience

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

var errNoReply = errors.New("the source returned neither a reply nor an error")

// attempt is one sending of a job's request.
type attempt struct {
	ctx    deadlineContext
	job    *job
	core   bool
	slot   slot
	era    era
	ticket ticket
	// judged is set by the source's return or by the timeout, whichever comes first.
	judged atomic.Bool
}

// attempt sends the request once, if the service's protections let it. It runs on
// the caller's goroutine and holds its slot until the source returns, so a source
// that ignores its deadline ties up a bounded number of both.
func (j *job) attempt(ctx context.Context, now time.Time) result {
	a := &attempt{job: j, core: j.isCore()}
	a.ctx.parent, a.ctx.deadline = ctx, j.latest()
	if err := a.enter(now); err != nil {
		return result{err: err}
	}
	defer a.leave()
	j.attempts.Add(1)
	if j.isHedged() {
		defer context.AfterFunc(ctx, a.ctx.cancel)()
	}

	watched := j.flight != nil || j.call.Field.IsWrite() || j.call.Field.Capabilities().MayOverrun
	if watched {
		j.call.Retain() // The timer may fire after the source has returned.
		defer time.AfterFunc(j.due().Sub(a.ticket.sent), a.expire).Stop()
	}
	r := a.send()
	if !watched && time.Until(j.due()) <= 0 {
		a.expire()
	}

	if a.judged.CompareAndSwap(false, true) {
		a.judge(r)
	} else if !j.call.Field.IsWrite() { // A write's late answer is still its outcome.
		return timedOut()
	}
	return r
}

func (a *attempt) enter(now time.Time) *resolvers.Error {
	s := a.job.service
	breaker := s.lane(a.core).breaker
	if breaker.isOpen() {
		return rejected(resolvers.CircuitOpen, nil)
	}
	if !a.core && !s.shedder.admits(now) {
		return rejected(resolvers.Overloaded, errShed)
	}
	now, err := s.bulkhead.enter(a, now)
	if err != nil {
		return rejected(resolvers.Overloaded, err)
	}
	// The breaker's permit comes last: once given, it must be used and reported.
	var ok bool
	if a.era, ok = breaker.enter(); !ok {
		s.bulkhead.leave(a)
		return rejected(resolvers.CircuitOpen, nil)
	}
	a.ticket = s.shedder.enter(a.core, now)
	return nil
}

func (a *attempt) leave() {
	a.ctx.cancel()
	a.job.service.shedder.leave(a.core)
	a.job.service.bulkhead.leave(a)
}

func (a *attempt) send() (r result) {
	defer recoverInto(&r.err)
	reply, err := a.job.call.Request.Send(&a.ctx)
	if err != nil {
		return result{err: resolvers.AsError(err)}
	}
	if reply == nil {
		return result{err: resolvers.Wrap(resolvers.Internal, errNoReply)}
	}
	return result{reply: reply}
}

// expire counts the attempt as timed out, whether or not its source ever returns.
func (a *attempt) expire() {
	if left := time.Until(a.job.due()); left > 0 { // A core call has joined.
		time.AfterFunc(left, a.expire)
		return
	}
	if a.judged.CompareAndSwap(false, true) {
		a.judge(timedOut())
		if time.Now().Before(a.ctx.deadline) {
			a.ctx.cancel()
		}
	}
}

// judge tells the shedder and the breaker what the attempt has shown about the service.
func (a *attempt) judge(r result) {
	s, health := a.job.service, healthy
	if err := r.failure(); err != nil {
		health = a.judgeFailure(err)
	} else if s.shedder.answered(a.ticket, a.job.call.Field.Coordinate) {
		// The service is alive but overloaded. A breaker that took it for dead would leave it idle.
		s.core.breaker.reset()
		s.nonCore.breaker.reset()
	}
	s.lane(a.core).breaker.leave(a.era, health)
}

func (a *attempt) judgeFailure(err *resolvers.Error) health {
	call := a.job.call
	switch {
	case a.ctx.wasCanceled():
		return unknown // It lost a hedge, or made way for a core call.
	case !isServiceFault(call, err):
		return healthy
	case err.Code == resolvers.Timeout && a.ticket.sent.Sub(a.job.start) > call.Timeout/2:
		return unknown // Most of its time was gone before it was sent.
	case isOverload(err) && a.job.service.shedder.lost(a.ticket, a.core, err.Code == resolvers.Timeout):
		return unknown
	}
	return failing
}

// isServiceFault reports whether a failure bodes ill for other callers. A 429 to a
// call with credentials does not: one caller's quota must not shut the others out.
func isServiceFault(call *resolvers.Call, err *resolvers.Error) bool {
	return err.Code.IsOutage() && (err.Status != http.StatusTooManyRequests || call.Request.Credentials() == "")
}

// isOverload reports whether a service might not have failed so under less load.
func isOverload(err *resolvers.Error) bool {
	switch err.Status {
	case http.StatusTooManyRequests, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return err.Code == resolvers.Timeout
}
