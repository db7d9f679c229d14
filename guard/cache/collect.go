package cache

import (
	"context"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// collect waits for the items that shared calls are fetching. Another request's key can make
// such a call fail or hang, so it asks for the rest by itself, at the latest when half its remaining time is gone.
func (g *cacheGuard) collect(ctx context.Context, items *items, joined []joinedItem, start time.Time) {
	call := items.call
	deadline := start.Add(call.CurrentTimeout())
	halfway := deadline.Add(-time.Until(deadline) / 2)
	wanted := map[*sharedCall]int{}
	for _, j := range joined {
		wanted[j.call]++
	}
	take := func(j joinedItem, until time.Time) bool {
		served := j.call.wait(ctx, until) && j.call.serves(call, wanted[j.call])
		if served {
			items.set(j.index, j.call.result, j.item)
		}
		return served
	}
	joined = slices.DeleteFunc(joined, func(j joinedItem) bool {
		if j.call.isAll(wanted[j.call]) {
			return take(j, deadline)
		}
		return take(j, halfway)
	})
	if len(joined) == 0 {
		return
	}

	own := g.sendAlone(ctx, call, joined, start)
	timeout := time.After(time.Until(deadline))
	for at, j := range joined {
		select {
		case <-j.call.done:
		case <-own.done:
		case <-timeout:
			timeout = time.After(0)
		}
		switch {
		case take(j, time.Time{}):
		case !own.wait(ctx, deadline):
			items.set(j.index, result{err: guard.TimedOut()}, 0)
		case own.result.err == nil || !take(j, deadline):
			items.set(j.index, own.result, at)
		}
	}
}

// sendAlone starts a call for some of call's items, which no other request joins.
func (g *cacheGuard) sendAlone(ctx context.Context, call *resolvers.Call, joined []joinedItem, start time.Time) *sharedCall {
	own := newSharedCall(call, start)
	if ctx.Err() != nil || time.Since(start) >= own.timeout {
		own.finish(result{err: guard.TimedOut()})
		return own
	}
	indexes := make([]int, len(joined))
	for i, j := range joined {
		indexes[i] = j.index
	}
	call.Retain() // The shared call may answer first.
	go func() {
		var r result
		defer call.Release()
		defer func() { own.finish(r) }()
		defer guard.Recover(&r.err)
		var part *resolvers.Call
		if part, r.err = call.Subset(indexes); r.err == nil {
			part.Start = start
			r = resultOf(g.Guard.Send(ctx, part))
		}
	}()
	return own
}

// wait reports whether the call completed before the deadline and the end of ctx.
func (s *sharedCall) wait(ctx context.Context, deadline time.Time) bool {
	if isClosed(s.done) {
		return true
	}
	select {
	case <-s.done:
		return true
	case <-time.After(time.Until(deadline)):
	case <-ctx.Done():
	}
	return false
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// isAll reports whether a request that wants so many of the call's items wants them all.
func (s *sharedCall) isAll(wanted int) bool { return wanted >= int(s.size.Load()) }

// serves reports whether the result holds for a call that waited for so many of its items.
func (s *sharedCall) serves(call *resolvers.Call, wanted int) bool {
	err := s.result.wholeFailure()
	if err == nil && len(s.result.reply.Items) > 0 && !slices.ContainsFunc(s.result.reply.Items, func(v value.Value) bool { return v.Err() == nil }) {
		err = resolvers.AsError(s.result.reply.Items[0].Err())
	}
	switch {
	case s.private.Load():
		return false
	case err == nil:
		return true
	case err.Code == resolvers.Overloaded, err.Code == resolvers.CircuitOpen, err.Code == resolvers.LimitExceeded:
		return false // It may have been rejected because of the request that began it.
	case err.Code == resolvers.Timeout && call.Core && !s.core:
		return false // A core call has time left if it joined too late to promote it.
	}
	// No key is to blame when the service cannot be reached, or asks for a pause.
	return s.isAll(wanted) || err.Code == resolvers.Unavailable && err.Delivery == resolvers.Unsent || err.RetryAfter > 0
}
