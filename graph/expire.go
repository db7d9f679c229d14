package graph

import (
	"errors"
	"slices"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// The execution walks away from late calls itself, since a call may ignore its
// context. A write is never walked away from: its guard answers on time, and
// knows what may be said of its outcome.

var errWalkedAway = errors.New("the page stopped waiting for the call")

// expiry returns when a waiter's own timeout ends, or zero for a write.
func (f *flight) expiry(w waiter) time.Time {
	field := w.node.field
	if field.Def.IsWrite() {
		return time.Time{}
	}
	return f.started.Add(field.Def.TimeoutFor(field.Core))
}

// nextExpiry returns when a flying call or one of its waiters next times out.
func (f *flight) nextExpiry() time.Time {
	if f.call.Field.IsWrite() {
		return time.Time{}
	}
	return f.started.Add(f.shortestTimeout())
}

func (f *flight) shortestTimeout() time.Duration {
	timeout := f.call.Timeout
	for _, w := range f.waiters {
		timeout = min(timeout, w.node.field.Def.TimeoutFor(w.node.field.Core))
	}
	return timeout
}

func (x *execution) expireTimeouts() {
	fs := &x.flights
	if fs.due.IsZero() || x.now.Before(fs.due) {
		return
	}
	fs.due = time.Time{}
	fs.open = slices.DeleteFunc(fs.open, func(f *flight) bool { return f.stage == landed })
	for _, f := range fs.open {
		if f.stage != flying || f.call.Field.IsWrite() {
			continue
		}
		x.expire(f, resolvers.Timeout, func(w waiter) bool { return !x.now.Before(f.expiry(w)) })
		if x.now.Sub(f.started) < f.call.Timeout {
			fs.due = earlier(fs.due, f.nextExpiry())
		} else {
			f.stage = givenUp
			f.lane.room++
		}
	}
}

// expireInitial cuts off all that the initial response still waits for.
func (x *execution) expireInitial() {
	for _, f := range x.flights.open {
		x.expire(f, resolvers.Deadline, func(w waiter) bool { return x.inInitial(w.node) })
	}
}

func (x *execution) expire(f *flight, code resolvers.Code, due func(waiter) bool) {
	err := &resolvers.Error{Code: code, Cause: errWalkedAway}
	f.waiters = slices.DeleteFunc(f.waiters, func(w waiter) bool {
		if w.node.waiting && due(w) {
			x.fail(f, w, err)
			return true
		}
		return !w.node.waiting
	})
	if len(f.waiters) == 0 && f.stage == flying {
		f.abandoned.Store(true)
	}
}

// inInitial reports whether the initial response waits for a position.
func (x *execution) inInitial(n *node) bool {
	return slices.Contains(n.field.Parts, nil) && n.scope.find(nil) == &x.initial
}
