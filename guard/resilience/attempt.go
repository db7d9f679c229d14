package resilience

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/resolvers"
)

var errNoReply = errors.New("the source returned neither a reply nor an error")

// attempt is one sending of a call's request.
type attempt struct {
	call *guardedCall
	ctx  attemptContext
	core bool

	permit permit
	share  share
	slot   slot
	sent   sendRecord
	// paused is for how long the call's request had paused when the attempt was sent.
	paused time.Duration
	// recorded is set by the source's return or by the timeout, whichever comes first.
	recorded atomic.Bool
}

// attempt sends the request once, if the service's protections let it. It runs on
// the caller's goroutine and holds its slot until the source returns, so a source
// that ignores its deadline ties up a bounded number of both.
func (c *guardedCall) attempt(ctx context.Context, now time.Time) (*resolvers.Reply, error) {
	a := &attempt{call: c, core: c.IsCore()}
	a.ctx.init(ctx, c.start.Add(c.MaxTimeout()))
	defer a.ctx.release()
	if err := a.acquire(now); err != nil {
		return nil, err
	}
	defer a.release()
	guard.CountAttempt(ctx)
	a.paused = c.Input.Meter.Paused()

	if c.MaxTimeout() > c.Timeout || c.Field.IsWrite() || c.Field.Capabilities().MayOverrun {
		defer a.watchTimeout()()
	}
	reply, err := a.send()
	if now = now.Add(time.Since(now)); !now.Before(c.due()) { // Since reads only one clock, and so costs less than Now.
		a.record(guard.TimedOut(), now)
	}
	if !a.record(guard.Failure(reply, err), now) && !c.Field.IsWrite() { // A write's late answer is still its outcome.
		return nil, guard.TimedOut()
	}
	return reply, err
}

func (a *attempt) acquire(now time.Time) error {
	s := a.call.service
	breakers := s.class(a.core).breakers
	var ok bool
	if a.permit, ok = breakers.acquire(a.call.Call, now); !ok {
		return guard.Rejected(resolvers.CircuitOpen, nil)
	}
	now, err := a.acquireSlot(now)
	if err != nil {
		breakers.release(a.permit)
		return guard.Rejected(resolvers.Overloaded, err)
	}
	a.sent = s.shedder.acquire(a.core, now)
	if a.permit.trial == nil && now.Sub(a.permit.admitted) > minPause { // A breaker may have opened while it waited.
		if a.permit, ok = breakers.acquire(a.call.Call, now); !ok {
			a.release()
			return guard.Rejected(resolvers.CircuitOpen, nil)
		}
	}
	return nil
}

// acquireSlot returns the time at which the attempt got its slot.
func (a *attempt) acquireSlot(now time.Time) (_ time.Time, err error) {
	c, s := a.call, a.call.service
	if err := s.shares.acquire(a); err != nil {
		return now, err
	}
	defer func() {
		if err != nil {
			s.shares.release(a)
		}
	}()
	if a.share.account != nil { // It may have waited.
		before := now
		if now = time.Now(); now.Sub(before) > minPause && (c.isAbandoned() || !now.Before(a.sendBy())) {
			return now, errOverShare
		}
	}
	if !a.core {
		if now = s.shedder.holdBack(&a.ctx, c, now); !s.shedder.admits(now, a.share.reserve) {
			return now, errShed
		}
	}
	return s.bulkhead.acquire(a, now)
}

// sendBy returns until when the attempt may wait for a slot. A write that is sent at
// the last moment would have an unknown outcome, and a non-core call would hold up its page in vain.
func (a *attempt) sendBy() time.Time {
	if a.call.Field.IsWrite() || !a.core {
		return a.call.start.Add(a.call.Timeout / 2)
	}
	return a.call.due()
}

func (a *attempt) release() {
	a.call.service.shedder.release(a.core)
	a.call.service.bulkhead.release(a)
	a.call.service.shares.release(a)
}

func (a *attempt) send() (reply *resolvers.Reply, err error) {
	defer guard.Recover(&err)
	switch reply, err = a.call.Request.Send(&a.ctx); {
	case err != nil:
		return nil, resolvers.AsError(err)
	case reply == nil:
		return nil, resolvers.Wrap(resolvers.Internal, errNoReply)
	}
	return reply, nil
}

// watchTimeout records the timeout when it is due, for a source that may not return by then.
func (a *attempt) watchTimeout() (stop func()) {
	c := a.call
	c.Retain() // The timer may fire as the source returns.
	timer := time.AfterFunc(c.due().Sub(a.sent.at), func() {
		defer c.Release()
		if c.IsCore() { // It may have been promoted, and then has until the context's deadline.
			<-a.ctx.Done()
		}
		if a.record(guard.TimedOut(), time.Now()) && c.CurrentTimeout() < c.MaxTimeout() {
			a.ctx.cancel()
		}
	})
	return func() {
		if timer.Stop() {
			c.Release()
		}
	}
}

// record tells the shedder and the breakers how the attempt ended. It reports false if they have been told already.
func (a *attempt) record(err *resolvers.Error, now time.Time) bool {
	if !a.recorded.CompareAndSwap(false, true) {
		return false
	}
	c, s := a.call, a.call.service
	if err == nil && !a.wasHeldUp(now) && s.shedder.answered(a.sent, now, c.Field.Coordinate, c.lost.Load()) {
		// The service is alive but overloaded. A breaker that took it for dead would leave it idle.
		s.core.breakers.reset()
		s.nonCore.breakers.reset()
	}
	switch breakers := s.class(a.core).breakers; {
	case err != nil && a.isInconclusive(err, now):
		breakers.release(a.permit)
	case err != nil && err.IsServiceFault():
		breakers.recordFailure(c.Call, a.permit, err, now)
	default:
		breakers.recordAnswer(c.Call, a.permit, now)
	}
	return true
}

// wasHeldUp reports whether the call's request is heavy, and has paused for so much of the attempt's time that this says nothing of the service.
func (a *attempt) wasHeldUp(now time.Time) bool {
	paused := a.call.Input.Meter.Paused() - a.paused
	return paused > 0 && paused > now.Sub(a.sent.at)/4
}

// isInconclusive reports whether a failure leaves open if the service works.
func (a *attempt) isInconclusive(err *resolvers.Error, now time.Time) bool {
	c, s := a.call, a.call.service
	switch {
	case errors.Is(a.ctx.Err(), context.Canceled):
		return true // It lost a hedge, or made way for a core call.
	case err.Code == resolvers.Overloaded:
		return true // A call that a Go resolver made was rejected here.
	case !err.IsServiceFault():
		return err.Delivery == resolvers.Unsent
	case err.Code == resolvers.Timeout && (a.sent.at.Sub(c.start) > c.Timeout/10 || a.wasHeldUp(now)):
		return true // It did not have its whole timeout.
	case !err.IsOverload():
		return false
	case err.Code == resolvers.Timeout:
		return s.shedder.lost(a.sent, now, a.core, timedOut)
	}
	c.lost.Store(true)
	// Without retries, nothing would ever show that new input fails because of load.
	if err.RetryAfter > 0 || s.settings.Retries == 0 || s.class(a.core).breakers.wasAnswered(c.Call) {
		return s.shedder.lost(a.sent, now, a.core, rejectedByLoad)
	}
	return s.shedder.lost(a.sent, now, a.core, rejected)
}
