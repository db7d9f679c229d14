package writes

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard/cache"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// lateWindow is how long after its timeout a write's connection stays open for the
	// answer that would settle it, and maxLate how many may do so at once.
	lateWindow = 30 * time.Second
	maxLate    = 1024
	// cancelGrace is how long a cancelled source has to report whether it had sent anything.
	cancelGrace = 50 * time.Millisecond
)

// answer is what came of one send: a reply or an error.
type answer struct {
	reply *resolvers.Reply
	err   *resolvers.Error
}

func answerOf(reply *resolvers.Reply, err error) answer {
	if err != nil {
		return answer{err: resolvers.AsError(err)}
	}
	return answer{reply: reply}
}

// failure returns the error, even one that `nullOn` turned into a null reply, or nil.
func (a answer) failure() *resolvers.Error {
	if a.err != nil {
		return a.err
	}
	return a.reply.NullCause
}

func (a answer) mayHaveHappened() bool { return a.failure() == nil || !a.failure().NotTaken() }

// sendUnrecorded makes a write that has no key, and needs the store only for its lock.
func (w *write) sendUnrecorded(ctx context.Context, call *resolvers.Call, invalidation cache.Invalidation) (*resolvers.Reply, error) {
	lease, err := w.acquireLease(ctx, call)
	if err != nil {
		return nil, err
	}
	got, late := w.transmit(ctx, call, lease, lease.lock != nil || invalidation != nil)
	if got.mayHaveHappened() {
		w.cache.Invalidate(invalidation)
	}
	if late != nil || lease.lock != nil {
		w.tasks.Go(func() {
			if last, ok := w.awaitLateAnswer(late, lease.lock); ok && last.mayHaveHappened() {
				w.cache.Invalidate(invalidation)
			}
		})
	}
	switch {
	case got.err == nil:
		return got.reply, nil
	case got.err.OwnCode: // with no key to keep and no status to show, the code can stand
		return nil, got.err
	}
	return nil, clientError(got.err)
}

// transmit sends a write through the next guard, and returns by its timeout. If the
// source has not answered by then, it also returns the send that is still running.
func (w *write) transmit(ctx context.Context, call *resolvers.Call, l lease, wantsLate bool) (answer, *lateSend) {
	request := &boundedRequest{Request: call.Request, until: l.until}
	request.keepOpen = wantsLate && w.field.Capabilities().AnswersLate && w.lateSends.Load() < maxLate
	bounded := *call
	bounded.Request, bounded.Timeout = request, min(call.Timeout, time.Until(l.until))
	if bounded.Timeout <= 0 {
		return answer{err: leaseExpired()}, nil
	}
	got := answerOf(w.guard.Guard.Send(ctx, &bounded))
	return got, request.late
}

func leaseExpired() *resolvers.Error {
	return unsent(resolvers.Unavailable, "The gateway was held up, so the write was not sent.", nil)
}

// boundedRequest is sent only within its lease, and returns at its deadline even if its source does not.
type boundedRequest struct {
	resolvers.Request
	until time.Time
	// keepOpen lets the source run on for lateWindow after the lease.
	keepOpen bool
	// late is set when Send returned without the source's answer.
	late *lateSend
}

// lateSend is a send that is still running after its timeout.
type lateSend struct {
	answers <-chan answer
	cancel  context.CancelFunc
}

func (r *boundedRequest) Send(ctx context.Context) (*resolvers.Reply, error) {
	if time.Now().After(r.until) {
		return nil, leaseExpired()
	}
	var sending context.Context
	var cancel context.CancelFunc
	if r.keepOpen {
		sending, cancel = context.WithDeadline(context.WithoutCancel(ctx), r.until.Add(lateWindow))
	} else {
		sending, cancel = context.WithCancel(ctx)
	}
	answers := make(chan answer, 1)
	go func() {
		defer cancel()
		defer func() {
			if recovered := recover(); recovered != nil {
				answers <- answer{err: resolvers.Panicked(recovered)}
			}
		}()
		answers <- answerOf(r.Request.Send(sending))
	}()
	var got answer
	select {
	case got = <-answers:
	case <-ctx.Done():
		select {
		case got = <-answers:
		case <-time.After(cancelGrace):
			r.late = &lateSend{answers, cancel}
			got.err = resolvers.Wrap(resolvers.Timeout, errors.New("no answer to the write in time"))
		}
	}
	if got.err != nil {
		return nil, got.err
	}
	return got.reply, nil
}

// awaitLateAnswer holds a write's lock until its send has ended, and returns the late
// answer if one came. late and held may be nil.
func (o *Operations) awaitLateAnswer(late *lateSend, held *lock) (answer, bool) {
	if late == nil {
		held.release()
		return answer{}, false
	}
	o.lateSends.Add(1)
	defer o.lateSends.Add(-1)
	defer late.cancel()
	for {
		if held != nil {
			_, _ = held.take(context.Background(), leaseMargin) // if this fails, the write cannot be called back anyway
		}
		select {
		case got := <-late.answers:
			held.release()
			return got, true
		case <-o.untilClose.Done():
			if held != nil {
				held.unlockLocal() // the lock itself is left to expire, as the service may still be at work
			}
			return answer{}, false
		case <-time.After(leaseMargin / 4):
		}
	}
}
