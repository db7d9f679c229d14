package writes

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

const (
	// lateWindow is how long after its timeout a write's connection stays open for the
	// answer that would settle it, and maxOverdue how many may do so at once.
	lateWindow = 30 * time.Second
	maxOverdue = 1024
	// lastWord is how long a source that was stopped has to say whether it had sent anything.
	lastWord = 50 * time.Millisecond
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

// sendUnrecorded makes a write that has no key, and needs the store only for its lock.
func (w *write) sendUnrecorded(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	permit, err := w.permit(ctx, call)
	if err != nil {
		return nil, err
	}
	got, late := w.transmit(ctx, call, permit, permit.lock != nil)
	if late != nil || permit.lock != nil {
		w.tasks.Go(func() { w.outlast(late, permit.lock) })
	}
	if got.err != nil {
		return nil, told(got.err)
	}
	return got.reply, nil
}

// transmit sends a write through the policies and returns by its timeout. If the source
// has not answered by then, it returns that too. patient says that a late answer is of use.
func (w *write) transmit(ctx context.Context, call *resolvers.Call, p permit, patient bool) (answer, *overdue) {
	request := &punctual{Request: call.Request, until: p.until}
	request.lingers = patient && w.field.Capabilities().AnswersLate && w.overdue.Load() < maxOverdue
	bounded := *call
	bounded.Request, bounded.Timeout = request, min(call.Timeout, time.Until(p.until))
	if bounded.Timeout <= 0 {
		return answer{err: stalled()}, nil
	}
	got := answerOf(w.guard.Guard.Send(ctx, &bounded))
	return got, request.late
}

func stalled() *resolvers.Error {
	return unsent(resolvers.Unavailable, "The gateway was held up, so the write was not sent.", nil)
}

// punctual is a request that returns at its deadline, even if its source does not.
type punctual struct {
	resolvers.Request
	until time.Time
	// lingers lets the source go on for lateWindow.
	lingers bool
	// late is set when Send returned without the source's answer.
	late *overdue
}

// overdue is a send that is still out after its timeout.
type overdue struct {
	answers <-chan answer
	cancel  context.CancelFunc
}

func (r *punctual) Send(ctx context.Context) (*resolvers.Reply, error) {
	if time.Now().After(r.until) {
		return nil, stalled() // the lock may be another's by now, and the operation settled
	}
	var sending context.Context
	var cancel context.CancelFunc
	if r.lingers {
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
	select {
	case got := <-answers:
		return got.unpack()
	case <-ctx.Done():
	}
	select {
	case got := <-answers:
		return got.unpack()
	case <-time.After(lastWord):
		r.late = &overdue{answers, cancel}
		return nil, resolvers.Wrap(resolvers.Timeout, errors.New("no answer to the write in time"))
	}
}

func (a answer) unpack() (*resolvers.Reply, error) {
	if a.err != nil {
		return nil, a.err
	}
	return a.reply, nil
}

// outlast releases a write's lock once its send is truly over, and returns the late
// answer if one came. late and held may be nil.
func (o *Operations) outlast(late *overdue, held *lock) (answer, bool) {
	if late == nil {
		held.release()
		return answer{}, false
	}
	o.overdue.Add(1)
	defer o.overdue.Add(-1)
	defer late.cancel()
	for {
		held.extend()
		select {
		case got := <-late.answers:
			held.release()
			return got, true
		case <-o.life.Done():
			held.leave() // to expire, as the service may still be at work
			return answer{}, false
		case <-time.After(leaseMargin / 4):
		}
	}
}
