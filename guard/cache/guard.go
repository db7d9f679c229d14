package cache

import (
	"context"
	"sync"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Guard returns next with the cache before it, for the fields of one schema.
func (c *Cache) Guard(next resolvers.Guard, s *schema.Schema) resolvers.Guard {
	return &cacheGuard{Guard: next, cache: c, schema: s}
}

type cacheGuard struct {
	resolvers.Guard
	cache    *Cache
	schema   *schema.Schema
	policies sync.Map // *schema.Field → *policy
}

func (g *cacheGuard) policyOf(call *resolvers.Call) *policy {
	p, known := g.policies.Load(call.Field)
	if !known {
		p, _ = g.policies.LoadOrStore(call.Field, &policy{
			Cache: g.cache, fieldState: g.cache.stateOf(call.Field),
			schema: g.schema, field: call.Field, identifier: call.Resolver.Traits().Identifier,
		})
	}
	return p.(*policy)
}

// isShareable reports whether a call may give to, or take from, another request.
func isShareable(call *resolvers.Call) bool { return !call.Fresh && !call.Field.IsWrite() }

func hasWindow(call *resolvers.Call) bool {
	return call.Field.Batch != nil && call.Field.Batch.Window > 0
}

// hasItems reports whether a call is for a batch of keys or for many parents. Those are kept one by one.
func hasItems(call *resolvers.Call) bool { return call.Input.Keys != nil || call.Len() > 1 }

// Cached answers a call whose every item is fresh in memory.
func (g *cacheGuard) Cached(_ context.Context, call *resolvers.Call) *resolvers.Reply {
	if rule := call.Field.Cache; rule == nil || rule.TTL == 0 || !isShareable(call) {
		return nil
	}
	defer guard.Recover(new(error)) // Send will meet the same panic, and report it.
	p, now := g.policyOf(call), time.Now()
	keys := p.keysOf(call)
	var all *items
	for i := range call.Len() {
		kept, freshness := p.find(keys.at(i), now)
		switch {
		case freshness != fresh:
			return nil
		case !hasItems(call):
			p.counts.hits.Add(1)
			return kept.reply
		case all == nil:
			all = newItems(call)
		}
		all.add(i, result{reply: kept.reply}, 0)
	}
	p.counts.hits.Add(uint64(call.Len()))
	return all.result().reply
}

// Send takes each item from the cache, else from a call that is in flight, else from the service.
func (g *cacheGuard) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	if !call.Field.SharesCalls() || !isShareable(call) {
		return g.Guard.Send(ctx, call)
	}
	return g.sendShareable(ctx, call)
}

// sendShareable is apart from Send so that its large frame is not on the stack of every call that waits.
func (g *cacheGuard) sendShareable(ctx context.Context, call *resolvers.Call) (_ *resolvers.Reply, err error) {
	defer guard.Recover(&err)
	var r result
	if start := time.Now(); call.Field.Cache == nil {
		r = g.fetch(ctx, *call, start)
	} else {
		r = (&read{cacheGuard: g, policy: g.policyOf(call), call: call, start: start}).answer(ctx)
	}
	return r.reply, r.err
}

// Stale returns the kept value of one item of a call that met an outage.
func (g *cacheGuard) Stale(call *resolvers.Call, item int) (value.Value, bool) {
	rule := call.Field.Cache
	if rule == nil || !isShareable(call) {
		return value.Value{}, false
	}
	p, now := g.policyOf(call), time.Now()
	kept, _ := p.find(p.keysOf(call).at(item), now)
	if !kept.canStandIn(rule, now) {
		return value.Value{}, false
	}
	v := call.Item(kept.reply, 0)
	if v.Err() != nil {
		return v, false
	}
	p.counts.staleIfError.Add(1)
	return v, true
}

// fetch gets an answer from the service, within a timeout that began at start.
func (g *cacheGuard) fetch(ctx context.Context, call resolvers.Call, start time.Time) result {
	if call.Start = start; hasWindow(&call) {
		return g.sendInWindow(ctx, &call)
	}
	return resultOf(g.Guard.Send(ctx, &call))
}
