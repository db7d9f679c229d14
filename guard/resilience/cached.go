package resilience

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

var errUnaskedNotModified = errors.New("the service answered 304 to a request that named no version")

// cached answers a call of a field with @cache. Each item comes from the cache, else
// from a call that is already in flight, else from the service.
func (g *Guard) cached(ctx context.Context, call *resolvers.Call, now time.Time) result {
	if call.Input.Keys != nil || call.Len() > 1 {
		return g.cachedItems(ctx, call, now)
	}
	key := keyOf(call, nil)
	if key.isZero() {
		return g.fetch(ctx, g.newJob(call, now))
	}
	kept := g.policies.cache.get(key, call.Field.Cache)
	if kept.isFresh(call.Field.Cache, now) {
		return result{reply: kept.reply}
	}
	var own *flight
	s := g.policies.flights.board(key, call, now, &own)
	if own != nil {
		return g.lead(ctx, own, call, kept)
	}
	if !s.flight.await(now.Add(call.Timeout)) {
		return timedOut()
	}
	if !s.flight.serves(call) {
		return g.fetch(ctx, g.newJob(call, now))
	}
	return s.result()
}

func (g *Guard) cachedItems(ctx context.Context, call *resolvers.Call, now time.Time) result {
	items := newItems(call)
	keyAt := keyer(call)
	var own *flight
	var mine []int
	joined := map[int]seat{}
	for i := range call.Len() {
		key := keyAt(i)
		if kept := g.policies.cache.get(key, call.Field.Cache); kept.isFresh(call.Field.Cache, now) {
			items.set(i, result{reply: kept.reply}, 0)
		} else if s := g.policies.flights.board(key, call, now, &own); s.flight == own {
			mine = append(mine, i)
		} else {
			joined[i] = s
		}
	}

	// Leading comes before waiting, so two calls never wait for each other.
	if own != nil {
		part, err := call.Subset(mine)
		if err != nil {
			g.policies.flights.land(own, result{err: resolvers.AsError(err)})
			items.setAll(mine, own.result)
		} else {
			items.setAll(mine, g.lead(ctx, own, part, nil))
		}
	}

	var again []int
	for i, s := range joined {
		switch {
		case !s.flight.await(now.Add(call.Timeout)):
			items.set(i, timedOut(), 0)
		case s.flight.serves(call):
			items.set(i, s.flight.result, s.item)
		default:
			again = append(again, i)
		}
	}
	if again != nil {
		slices.Sort(again)
		part, err := call.Subset(again)
		if err != nil {
			return result{err: resolvers.AsError(err)}
		}
		items.setAll(again, g.fetch(ctx, g.newJob(part, now)))
	}
	return items.result()
}

// lead makes a flight's call, keeps the answers and hands them to those who joined.
// kept is an earlier answer, which the service may confirm instead of sending it again.
func (g *Guard) lead(ctx context.Context, f *flight, call *resolvers.Call, kept *entry) (r result) {
	defer func() { g.policies.flights.land(f, r) }()
	defer recoverInto(&r.err)

	call.Retain() // The items that others read may hold parts of the input.
	in := call.Input
	if kept != nil {
		in.ETag = kept.reply.ETag
	}
	in.Info = f.watch(call)
	sent := call
	if in.ETag != "" || in.Info != call.Input.Info {
		var err error
		if sent, err = call.With(in); err != nil {
			return result{err: resolvers.AsError(err)}
		}
	}

	j := g.newJob(sent, f.start)
	j.flight = f
	if r = g.fetch(ctx, j); r.err == nil && r.reply.NotModified {
		if in.ETag == "" {
			return result{err: resolvers.Wrap(resolvers.UpstreamError, errUnaskedNotModified), attempts: r.attempts}
		}
		r.reply = kept.reply
	}
	if r.err == nil {
		r.reply = r.reply.Shared()
	}
	if !f.personal.Load() {
		for i, key := range f.keys {
			g.policies.cache.put(key, call, r, i)
		}
	}
	return r
}
