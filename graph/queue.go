package graph

import (
	"cmp"
	"slices"

	"github.com/mainstay/mainstay/resolvers"
)

// queue limits how many calls one operation has in flight to one service. Core calls
// never wait behind non-core ones, nor those of the initial response behind deferred ones.
type queue struct {
	queueKey
	room  int
	calls []*pendingCall
}

type queueKey struct {
	service        string
	core, deferred bool
}

// runQueued puts the new calls in their queues, and starts those that there is room for.
func (s *scheduler) runQueued() {
	if s.tree.fatal != nil {
		return
	}
	for _, c := range s.calls[s.firstNew:] {
		c.queue = s.queueFor(c)
		c.queue.calls = s.memory.callLists.append(c.queue.calls, c)
	}
	s.firstNew = len(s.calls)
	for _, q := range s.queues {
		for ; q.room > 0 && len(q.calls) > 0; q.calls = q.calls[1:] {
			c := q.calls[0]
			if !slices.ContainsFunc(c.waiters, func(w waiter) bool { return w.node.waiting }) {
				c.state = givenUp
				continue
			}
			q.room--
			c.state, c.started = running, s.deadlines.now
			s.timeoutAt = earlier(s.timeoutAt, c.nextTimeout())
			c.start()
		}
	}
}

// cutQueue fails the calls that are still queued, once one of their kind has found no memory for its reply.
func (s *scheduler) cutQueue(q *queue, refusal error) {
	calls := q.calls
	q.calls = nil
	for _, c := range calls {
		c.err = refusal
		s.complete(c)
	}
}

func (s *scheduler) queueFor(c *pendingCall) *queue {
	key := queueKey{
		service:  cmp.Or(c.Field.Service, c.Field.Coordinate),
		core:     c.Core,
		deferred: !slices.ContainsFunc(c.waiters, func(w waiter) bool { return s.tree.isInitial(w.node) }),
	}
	for _, q := range s.queues {
		if q.queueKey == key {
			return q
		}
	}
	q := s.memory.queues.hold(queue{queueKey: key, room: max(1, s.guard.MaxInFlight(c.Field))})
	s.queues = s.memory.queueLists.append(s.queues, q)
	return q
}

// start makes the call on a goroutine of its own, unless the cache has its reply.
func (c *pendingCall) start() {
	if c.Field.Cache != nil {
		if reply := c.step.guard.Cached(c.step.ctx, &c.Call); reply != nil {
			c.accept(reply, nil)
			c.step.memory.inbox.post(completion{call: c})
			return
		}
	}
	c.Retain()
	c.step.tree.op.engine.opts.Workers.Go(c.run)
}

func (c *pendingCall) run() {
	defer func() {
		if recovered := recover(); recovered != nil {
			c.err = resolvers.Panicked(recovered)
		}
		c.step.memory.inbox.post(completion{call: c})
		c.Release()
	}()
	c.accept(c.step.guard.Send(c.step.ctx, &c.Call))
}

// accept charges for a reply here and not on delivery, since many can arrive while the execution is paused.
func (c *pendingCall) accept(reply *resolvers.Reply, err error) {
	if err == nil {
		err = c.Input.Meter.Memory(reply.Size())
	}
	if c.err = err; err == nil {
		c.reply = reply
	}
}
