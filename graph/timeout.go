package graph

import (
	"errors"
	"slices"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// The scheduler times reads out itself, since a source may ignore its context. It
// never times out a write: the write's guard answers on time, and knows its outcome.

var errStoppedWaiting = errors.New("the operation stopped waiting for the call")

// timeoutOf returns when a waiter's own timeout ends.
func (c *pendingCall) timeoutOf(w waiter) time.Time { return c.started.Add(w.node.field.Timeout()) }

// nextTimeout returns when a running call or one of its waiters next times out, which for a write is never.
func (c *pendingCall) nextTimeout() time.Time {
	if c.Field.IsWrite() {
		return time.Time{}
	}
	timeout := c.Timeout
	for _, w := range c.waiters {
		timeout = min(timeout, w.node.field.Timeout())
	}
	return c.started.Add(timeout)
}

func (s *scheduler) expireTimeouts() {
	now := s.deadlines.now
	if !isDue(s.timeoutAt, now) {
		return
	}
	s.timeoutAt = time.Time{}
	for _, c := range s.calls {
		if c.state != running || c.Field.IsWrite() {
			continue
		}
		s.expire(c, resolvers.Timeout, func(w waiter) bool { return isDue(c.timeoutOf(w), now) })
		if now.Sub(c.started) < c.Timeout {
			s.timeoutAt = earlier(s.timeoutAt, c.nextTimeout())
		} else {
			c.state = givenUp
			c.queue.room++
		}
	}
}

// expireInitial cuts off all that the initial response still waits for.
func (s *scheduler) expireInitial() {
	for _, c := range s.calls {
		s.expire(c, resolvers.Deadline, func(w waiter) bool { return s.tree.isInitial(w.node) })
	}
}

func (s *scheduler) expire(c *pendingCall, code resolvers.Code, due func(waiter) bool) {
	err := &resolvers.Error{Code: code, Cause: errStoppedWaiting}
	c.waiters = slices.DeleteFunc(c.waiters, func(w waiter) bool {
		if w.node.waiting && due(w) {
			s.fail(c, w, err)
			return true
		}
		return !w.node.waiting
	})
	if len(c.waiters) == 0 && c.state == running {
		c.abandoned.Store(true)
	}
}
