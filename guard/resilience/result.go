package resilience

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// result is how a call, or a part of one, ended. It has a reply or an error.
type result struct {
	reply    *resolvers.Reply
	err      *resolvers.Error
	attempts int
}

var errTimedOut = fmt.Errorf("no answer within the call's timeout: %w", context.DeadlineExceeded)

func timedOut() result {
	return result{err: resolvers.Wrap(resolvers.Timeout, errTimedOut)}
}

// rejected returns the error for a call that is not sent.
func rejected(code resolvers.Code, cause error) *resolvers.Error {
	return &resolvers.Error{Code: code, Cause: cause, Delivery: resolvers.Unsent}
}

// recoverInto, when deferred, turns a panic into an error.
func recoverInto(err **resolvers.Error) {
	if recovered := recover(); recovered != nil {
		*err = resolvers.Panicked(recovered)
	}
}

// failure returns the call's error. A call for many items has failed when every one met an outage.
func (r result) failure() *resolvers.Error {
	if r.err != nil {
		return r.err
	}
	var last *resolvers.Error
	for _, item := range r.reply.Items {
		if last, _ = errors.AsType[*resolvers.Error](item.Err()); last == nil || !last.Code.IsOutage() {
			return nil
		}
	}
	return last
}

// pending is a result that several requests may wait for, each for its own time.
type pending struct {
	done   chan struct{}
	result result
}

func newPending() pending { return pending{done: make(chan struct{})} }

func (p *pending) finish(r result) {
	p.result = r
	close(p.done)
}

// await reports whether the result came by the deadline.
func (p *pending) await(deadline time.Time) bool {
	select {
	case <-p.done:
		return true
	default:
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-p.done:
		return true
	case <-timer.C:
		return false
	}
}

// items gathers a call's reply from several results.
type items struct {
	call     *resolvers.Call
	values   []value.Value
	attempts int
	partial  bool
}

func newItems(call *resolvers.Call) *items {
	return &items{call: call, values: make([]value.Value, call.Len())}
}

// set takes item i from r's item at, and hands it to the page at once if it is a parent's.
func (s *items) set(i int, r result, at int) {
	if r.err != nil {
		s.values[i] = value.Fail(r.err)
		return
	}
	s.values[i], s.partial = s.call.Item(r.reply, at), s.partial || r.reply.Partial
	if in := s.call.Input; in.Keys == nil && in.Info != nil && in.ParentIndexes != nil && s.values[i].Err() == nil {
		in.Info.Deliver(in.ParentIndexes[i], s.values[i])
	}
}

// setAll takes the result of a call for the given items.
func (s *items) setAll(indexes []int, r result) {
	s.attempts += r.attempts
	for at, i := range indexes {
		s.set(i, r, at)
	}
}

// result returns the items, or their error when all have the same.
func (s *items) result() result {
	shared, _ := errors.AsType[*resolvers.Error](s.values[0].Err())
	differs := func(v value.Value) bool { return !errors.Is(v.Err(), shared) }
	if shared != nil && !slices.ContainsFunc(s.values, differs) {
		return result{err: shared, attempts: s.attempts}
	}
	return result{reply: &resolvers.Reply{Items: s.values, Partial: s.partial}, attempts: s.attempts}
}
