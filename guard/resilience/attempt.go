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
	call   *guardedCall
	ctx    context.Context
	cancel context.CancelFunc
	core   bool

	slot       slot
	generation generation
	sent       sendRecord
	// recorded is set by the source's return or by the timeout, whichever comes first.
	recorded atomic.Bool
}

// attempt sends the request once, if the service's protections let it. It runs on
// the caller's goroutine and holds its slot until the source returns, so a source
// that ignores its deadline ties up a bounded number of both.
func (c *guardedCall) attempt(ctx context.Context, now time.Time) (*resolvers.Reply, error) {
	a := &attempt{call: c, core: c.IsCore()}
	a.ctx, a.cancel = context.WithDeadline(ctx, c.start.Add(c.MaxTimeout()))
	defer a.cancel()
	if err := a.acquire(now); err != nil {
		return nil, err
	}
	defer a.release()
	guard.CountAttempt(ctx)

	if c.MaxTimeout() > c.Timeout || c.Field.IsWrite() || c.Field.Capabilities().MayOverrun {
		defer a.watchTimeout()()
	}
	reply, err := a.send()
	if time.Until(c.due()) <= 0 {
		a.record(guard.TimedOut())
	}
	if !a.record(guard.Failure(reply, err)) && !c.Field.IsWrite() { // A write's late answer is still its outcome.
		return nil, guard.TimedOut()
	}
	return reply, err
}

func (a *attempt) acquire(now time.Time) error {
	s := a.call.service
	breaker := s.class(a.core).breaker
	if breaker.isOpen() {
		return guard.Rejected(resolvers.CircuitOpen, nil)
	}
	if !a.core && !s.shedder.admits(now) {
		return guard.Rejected(resolvers.Overloaded, errShed)
	}
	now, err := s.bulkhead.acquire(a, now)
	if err != nil {
		return guard.Rejected(resolvers.Overloaded, err)
	}
	// The breaker's permit comes last: once given, it must be used and reported.
	var ok bool
	if a.generation, ok = breaker.acquire(); !ok {
		s.bulkhead.release(a)
		return guard.Rejected(resolvers.CircuitOpen, nil)
	}
	a.sent = s.shedder.acquire(a.core, now)
	return nil
}

func (a *attempt) release() {
	a.call.service.shedder.release(a.core)
	a.call.service.bulkhead.release(a)
}

func (a *attempt) send() (reply *resolvers.Reply, err error) {
	defer guard.Recover(&err)
	switch reply, err = a.call.Request.Send(a.ctx); {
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
		if a.record(guard.TimedOut()) && c.CurrentTimeout() < c.MaxTimeout() {
			a.cancel()
		}
	})
	return func() {
		if timer.Stop() {
			c.Release()
		}
	}
}

// record tells the shedder and the breaker how the attempt ended. It reports false if they have been told already.
func (a *attempt) record(failure *resolvers.Error) bool {
	if !a.recorded.CompareAndSwap(false, true) {
		return false
	}
	s, health := a.call.service, healthy
	if failure != nil {
		health = a.healthOf(failure)
	} else if s.shedder.answered(a.sent, a.call.Field.Coordinate) {
		// The service is alive but overloaded. A breaker that took it for dead would leave it idle.
		s.core.breaker.reset()
		s.nonCore.breaker.reset()
	}
	s.class(a.core).breaker.release(a.generation, health)
	return true
}

func (a *attempt) healthOf(err *resolvers.Error) health {
	c := a.call
	switch {
	case errors.Is(a.ctx.Err(), context.Canceled):
		return unknown // It lost a hedge, or made way for a core call.
	case !err.IsServiceFault():
		return healthy
	case err.Code == resolvers.Timeout && a.sent.at.Sub(c.start) > c.Timeout/2:
		return unknown // Most of its time was gone before it was sent.
	case err.IsOverload() && c.service.shedder.lost(a.sent, a.core, err.Code == resolvers.Timeout):
		return unknown
	}
	return failing
}
