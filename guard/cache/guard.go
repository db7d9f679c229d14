package cache

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

var errUnexpectedNotModified = errors.New("the service answered 304 to a request that named no version")

// Guard returns next with the cache before it.
func (c *Cache) Guard(next resolvers.Guard) resolvers.Guard { return &cacheGuard{next, c} }

type cacheGuard struct {
	resolvers.Guard
	cache *Cache
}

// isShareable reports whether a call may give to, or take from, another request.
func isShareable(call *resolvers.Call) bool { return !call.Fresh && !call.Field.IsWrite() }

func hasWindow(call *resolvers.Call) bool {
	return call.Field.Batch != nil && call.Field.Batch.Window > 0
}

// Send takes each item from the cache, else from a call that is in flight, else from the service.
func (g *cacheGuard) Send(ctx context.Context, call *resolvers.Call) (_ *resolvers.Reply, err error) {
	if call.Field.Cache == nil && !hasWindow(call) || !isShareable(call) {
		return g.Guard.Send(ctx, call)
	}
	defer guard.Recover(&err)
	var r result
	switch now := time.Now(); {
	case call.Field.Cache == nil:
		r = g.fetch(ctx, *call, now)
	case call.Input.Keys != nil || call.Len() > 1:
		r = g.sendItems(ctx, call, now)
	default:
		r = g.sendOne(ctx, call, now)
	}
	return r.reply, r.err
}

// Stale returns the kept value of one item of a call that met an outage.
func (g *cacheGuard) Stale(call *resolvers.Call, item int) (value.Value, bool) {
	rule := call.Field.Cache
	if rule == nil || !isShareable(call) {
		return value.Value{}, false
	}
	e := g.cache.get(keysOf(call)(item), rule)
	if e == nil || time.Since(e.stored) >= rule.TTL+rule.StaleIfError {
		return value.Value{}, false
	}
	v := call.Item(e.reply, 0)
	return v, v.Err() == nil
}

// sendOne answers a call for a single parent. Its whole reply is kept.
func (g *cacheGuard) sendOne(ctx context.Context, call *resolvers.Call, now time.Time) result {
	key := keyOf(call, nil)
	if key.isZero() {
		return g.fetch(ctx, *call, now)
	}
	kept := g.cache.get(key, call.Field.Cache)
	if kept.isFresh(call.Field.Cache, now) {
		return result{reply: kept.reply}
	}
	var own *sharedCall
	shared := g.cache.inFlight.join(key, call, now, &own)
	switch {
	case own != nil:
		return g.run(ctx, own, call, kept)
	case !shared.call.isAll(1):
		items := newItems(call)
		g.collect(ctx, items, []joinedItem{{shared, 0}}, now)
		return items.result()
	case !shared.call.wait(ctx, now.Add(call.Timeout)):
		return result{err: guard.TimedOut()}
	case !shared.call.serves(call, 1):
		return g.fetch(ctx, *call, now)
	}
	return shared.result()
}

// sendItems answers a call for a batch of keys or for many parents. They are kept one by one.
func (g *cacheGuard) sendItems(ctx context.Context, call *resolvers.Call, now time.Time) result {
	items, keyAt := newItems(call), keysOf(call)
	var own *sharedCall
	var missing []int
	var joined []joinedItem
	for i := range call.Len() {
		key := keyAt(i)
		if kept := g.cache.get(key, call.Field.Cache); kept.isFresh(call.Field.Cache, now) {
			items.set(i, result{reply: kept.reply}, 0)
		} else if shared := g.cache.inFlight.join(key, call, now, &own); shared.call == own {
			missing = append(missing, i)
		} else {
			joined = append(joined, joinedItem{shared, i})
		}
	}
	// A request makes its own call before it waits for another's, so two never wait for each other.
	if own != nil {
		if part, err := call.Subset(missing); err != nil {
			g.cache.inFlight.complete(own, result{err: err})
		} else {
			g.run(ctx, own, part, nil)
		}
		items.setAll(missing, own.result)
	}
	g.collect(ctx, items, joined, now)
	return items.result()
}

// run makes a shared call, keeps its answers and hands them to those who joined it.
// kept is an earlier answer, which the service may confirm instead of sending it again.
func (g *cacheGuard) run(ctx context.Context, shared *sharedCall, call *resolvers.Call, kept *entry) (r result) {
	defer func() { g.cache.inFlight.complete(shared, r) }()
	defer guard.Recover(&r.err)

	in := call.Input
	if kept != nil {
		in.ETag = kept.reply.ETag
	}
	in.Info = shared.watch(call)
	prepared := call
	if in.ETag != "" || in.Info != call.Input.Info {
		if prepared, r.err = call.With(in); r.err != nil {
			return r
		}
	}
	sent := *prepared
	sent.Owner, sent.Promoted = shared, &shared.promoted

	if r = g.fetch(ctx, sent, shared.start); r.err == nil && r.reply.NotModified {
		if in.ETag == "" {
			return result{err: resolvers.Wrap(resolvers.UpstreamError, errUnexpectedNotModified)}
		}
		r.reply = kept.reply
	}
	if r.err == nil {
		r.reply = r.reply.Shared()
	}
	if ctx.Err() != nil { // Others must not fail because this request was cancelled.
		shared.private.Store(true)
	}
	if !shared.private.Load() {
		for i, key := range shared.keys {
			g.cache.put(key, call, r, i)
		}
	}
	return r
}

// fetch gets an answer from the service, within a timeout that began at start.
func (g *cacheGuard) fetch(ctx context.Context, call resolvers.Call, start time.Time) result {
	if call.Start = start; hasWindow(&call) {
		return g.sendInWindow(ctx, &call)
	}
	return resultOf(g.Guard.Send(ctx, &call))
}
