package graph

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// pendingCall is one call, and the positions that wait for it. It is the call's [resolvers.Owner].
type pendingCall struct {
	resolvers.Call
	step      *step
	waiters   []waiter
	queue     *queue
	abandoned atomic.Bool
	state     callState
	started   time.Time

	// The call's goroutine sets these before it posts its completion.
	reply *resolvers.Reply
	err   error
}

type callState uint8

const (
	queued callState = iota
	running
	givenUp // past its timeout, or no longer wanted when its turn came
	completed
)

// waiter is a position that waits for one item of a call.
type waiter struct {
	node *node
	// request is the waiter's own, which reads the shared reply in its field's way.
	request resolvers.Request
	item    int
	// A parent with a list of keys waits once for each. keyIndex is the key's place in that list.
	keyList  *keyList
	keyIndex int
}

func (c *pendingCall) Abandoned() bool { return c.abandoned.Load() }
func (c *pendingCall) Retain()         { c.step.memory.retain() }
func (c *pendingCall) Release()        { c.step.memory.release() }

// enqueue adds waiters to the call that serves their request, or to a new one.
func (s *step) enqueue(in resolvers.Input, request resolvers.Request, waiters []waiter) {
	for i := range waiters {
		waiters[i].request = request
	}
	def, caller, m := s.field.Def, s.tree.caller, s.memory
	var key string
	refusal := s.guard.Admit(caller, def, s.field.Core)
	if refusal == nil && !def.IsWrite() {
		key = request.Key()
		if err := s.tree.allocate(len(key), s.field.Core); err != nil {
			refusal = err
		}
	} else if sized, ok := request.(resolvers.Sized); ok && refusal == nil {
		refusal = s.tree.account.Meter(s.field.Core).Memory(sized.Size())
	}
	// A drill on one field must not reach another through a call that they share.
	if refusal != nil || len(caller.Drills) > 0 {
		key = ""
	}
	if c := m.callsByKey[key]; c != nil && c.canServe(s.field) {
		if c.queue == nil {
			c.raise(s.call(in, request))
		}
		s.join(c, waiters)
		return
	}
	if def.Service != "" && refusal == nil {
		refusal = s.tree.account.Meter(s.field.Core).Call()
	}
	c := &m.calls.take(1)[0]
	c.Call, c.step = s.call(in, request), s
	c.Owner = c
	if refusal != nil {
		c.state, c.err = completed, refusal
	} else {
		s.calls = m.callLists.append(s.calls, c)
		if key != "" {
			m.callsByKey.put(key, c)
		}
		if def.IsWrite() {
			s.deadlines.suspend()
		}
	}
	s.join(c, waiters)
}

// canServe reports whether the call serves a field as well as a call of its own would.
func (c *pendingCall) canServe(f *plan.Field) bool {
	switch mine, theirs := c.Field.Cache, f.Def.Cache; {
	case mine != theirs && (mine == nil || theirs == nil || *mine != *theirs):
		return false
	case c.queue == nil, c.state == completed && c.err == nil:
		return true
	}
	return (c.Core || !f.Core) && c.Timeout >= f.Timeout() && c.state != givenUp
}

// raise gives a call that is not in a queue yet the criticality and the timeout of an identical one.
func (c *pendingCall) raise(to resolvers.Call) {
	to.Timeout, to.Owner = max(c.Timeout, to.Timeout), c
	if c.Timeout = to.Timeout; to.Core && !c.Core {
		c.Call = to // whose input spends core's budget
	}
}

func (s *scheduler) join(c *pendingCall, waiters []waiter) {
	c.waiters = s.memory.waiters.grow(c.waiters, len(waiters))
	for _, w := range waiters {
		switch {
		case c.state == completed:
			s.deliver(c, w)
		case s.deadlines.passed && s.tree.isInitial(w.node):
			s.fail(c, w, &resolvers.Error{Code: resolvers.Deadline})
		default:
			c.waiters = append(c.waiters, w)
			if c.state == running && !c.Field.IsWrite() {
				s.timeoutAt = earlier(s.timeoutAt, c.timeoutOf(w))
			}
		}
	}
}

// complete hands a call's result to its waiters.
func (s *scheduler) complete(c *pendingCall) {
	if c.state == running {
		c.queue.room++
	}
	c.state = completed
	if c.Field.IsWrite() {
		s.deadlines.restart()
	}
	if refusal, ok := errors.AsType[*budget.Error](c.err); ok && c.Input.Meter != nil {
		s.cutQueue(c.queue, refusal)
	}
	for _, w := range c.waiters {
		s.deliver(c, w)
	}
	c.waiters = nil
}

// deliver gives a waiter its item of a completed call.
func (s *scheduler) deliver(c *pendingCall, w waiter) {
	if !w.node.waiting {
		return
	}
	err := c.err
	if err == nil {
		v := w.read(c.reply)
		if err = v.Err(); err == nil {
			s.answer(w, v)
			return
		}
	}
	s.fail(c, w, resolvers.AsError(err))
}

func (w waiter) read(reply *resolvers.Reply) (v value.Value) {
	defer failOnPanic(&v)
	return reply.Item(w.request, w.item)
}

// fail gives a waiter its stale value if it has one, and else the error.
func (s *scheduler) fail(c *pendingCall, w waiter, err *resolvers.Error) {
	if def := w.node.field.Def; keepsStale(def) && err.Code.IsOutage() {
		own := c.Call
		own.Field, own.Request = def, w.request
		if v, ok := s.guard.Stale(&own, w.item); ok && v.Kind() != value.Failed {
			w.node.stale = err
			s.answer(w, v)
			return
		}
	}
	s.answer(w, value.Fail(err))
}

func keepsStale(def *schema.Field) bool { return def.Cache != nil && def.Cache.StaleIfError > 0 }
