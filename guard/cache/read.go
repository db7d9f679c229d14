package cache

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/guard/cache/internal/remote"
	"github.com/mainstay/mainstay/resolvers"
)

var errUnexpectedNotModified = errors.New("the service answered 304 to a request that named no version")

// read is one call of a field with @cache.
type read struct {
	*cacheGuard
	policy *policy
	call   *resolvers.Call
	start  time.Time
	items  []item
}

// item is one answer that a call asks for.
type item struct {
	index     int
	key       itemKey
	kept      *entry
	freshness freshness

	// The rest is for an item that was not fresh. slot and lookup are nil unless Redis was asked for it.
	labels  label.Set
	version label.Version
	slot    *remote.Slot
	lookup  *lookup
}

func (r *read) answer(ctx context.Context) (got result) {
	p, keys := r.policy, r.policy.keysOf(r.call)
	r.items = make([]item, r.call.Len())
	for i := range r.items {
		it := &r.items[i]
		it.index, it.key = i, keys.at(i)
		if it.kept, it.freshness = p.find(it.key, r.start); it.freshness != fresh {
			it.labels = p.labelsOf(it.key, r.call.Input.Caller)
			it.version = p.labels.Begin(it.labels)
		}
	}
	lookup := r.askRedis()
	for i := range r.items {
		p.counts.add(r.items[i].freshness)
	}
	r.refresh(ctx)
	if hasItems(r.call) {
		got = r.answerItems(ctx)
	} else {
		got = r.answerOne(ctx, &r.items[0])
	}
	if lookup != nil && r.lacksLastGood(got) {
		lookup.wait(lastGoodWait)
	}
	return got
}

// lacksLastGood reports whether an item has met an outage, and memory had nothing that can stand in for it.
func (r *read) lacksLastGood(got result) bool {
	rule := r.policy.field.Cache
	return rule.StaleIfError > 0 && slices.ContainsFunc(r.items, func(it item) bool {
		err := got.item(r.call, it.index).Err()
		return err != nil && resolvers.AsError(err).Code.IsOutage() && !it.kept.canStandIn(rule, r.start)
	})
}

// answerOne answers a call for a single parent. Its whole reply is kept.
func (r *read) answerOne(ctx context.Context, it *item) result {
	if it.freshness >= stale {
		return result{reply: it.kept.reply}
	}
	var own *sharedCall
	shared := r.policy.join(it, r.call, r.start, &own)
	switch {
	case own != nil:
		return r.run(ctx, own, r.call)
	case !shared.call.isAll(1):
		items := newItems(r.call)
		r.collect(ctx, items, []joinedItem{{shared, 0}}, r.start)
		return items.result()
	case !shared.call.wait(ctx, r.start.Add(r.call.Timeout)):
		return result{err: guard.TimedOut()}
	case !shared.call.serves(r.call, 1):
		return r.fetch(ctx, *r.call, r.start)
	}
	return shared.result()
}

// answerItems asks the service only for the items that are neither kept nor on their way.
func (r *read) answerItems(ctx context.Context) result {
	items := newItems(r.call)
	var own *sharedCall
	var joined []joinedItem
	for i := range r.items {
		if it := &r.items[i]; it.freshness >= stale {
			items.set(i, result{reply: it.kept.reply}, 0)
		} else if shared := r.policy.join(it, r.call, r.start, &own); shared.call != own {
			joined = append(joined, joinedItem{shared, i})
		}
	}
	// A request makes its own call before it waits for another's, so two never wait for each other.
	if own != nil {
		got := r.runPart(ctx, own, r.call)
		for at, it := range own.items {
			items.set(it.index, got, at)
		}
	}
	r.collect(ctx, items, joined, r.start)
	return items.result()
}

// refresh asks again, in the background, for the stale items that nobody is asking for yet. No page waits for that, so it is non-core.
func (r *read) refresh(ctx context.Context) {
	var own *sharedCall
	var background *resolvers.Call
	for i := range r.items {
		if r.items[i].freshness != stale {
			continue
		}
		if background == nil {
			background = new(*r.call)
			background.Core, background.Input.Core, background.Input.Info = false, false, detached(r.call.Input.Info)
		}
		r.policy.join(&r.items[i], background, r.start, &own)
	}
	if own == nil {
		return
	}
	background.Retain()
	go func() {
		defer background.Release()
		ctx, _ := guard.WithAttempts(context.WithoutCancel(ctx)) // They are not the request's.
		if got := r.runPart(ctx, own, background); got.err != nil {
			r.policy.warn("@cache could not refresh an answer in the background", "error", got.err)
		}
	}()
}

// runPart is run for those of call's items that the shared call has.
func (r *read) runPart(ctx context.Context, shared *sharedCall, call *resolvers.Call) result {
	indexes := make([]int, len(shared.items))
	for at, it := range shared.items {
		indexes[at] = it.index
	}
	part, err := call.Subset(indexes)
	if err != nil {
		r.cache.inFlight.complete(shared, result{err: err})
		return shared.result
	}
	return r.run(ctx, shared, part)
}

// run makes a shared call, keeps its answers and hands them to those who joined it.
func (r *read) run(ctx context.Context, shared *sharedCall, call *resolvers.Call) (got result) {
	defer func() { r.cache.inFlight.complete(shared, got) }()
	defer guard.Recover(&got.err)

	if got = r.sendShared(ctx, shared, call); got.err == nil {
		got.reply = r.forOthers(got.reply, shared)
	}
	if ctx.Err() != nil { // Others must not fail because this request was cancelled.
		shared.private.Store(true)
	}
	if !shared.private.Load() {
		for at, it := range shared.items {
			r.policy.keep(it, call, got, at)
		}
	}
	if got.isPrivate() {
		shared.private.Store(true)
	}
	return got
}

// sendShared lets the service confirm an earlier answer instead of sending it again. That is never one from
// before a write, since an ETag that is made of a timestamp may not have changed.
func (r *read) sendShared(ctx context.Context, shared *sharedCall, call *resolvers.Call) result {
	in, first := call.Input, shared.items[0]
	if first.freshness >= old {
		in.ETag = first.kept.reply.ETag
	}
	if in.Info = shared.watch(call); in.ETag != "" || in.Info != call.Input.Info {
		var err error
		if call, err = call.With(in); err != nil {
			return result{err: err}
		}
	}
	sent := *call
	sent.Owner, sent.Promoted = shared, &shared.promoted

	got := r.fetch(ctx, sent, shared.start)
	switch {
	case got.err != nil || !got.reply.NotModified:
		return got
	case in.ETag == "":
		return result{err: resolvers.Wrap(resolvers.UpstreamError, errUnexpectedNotModified)}
	}
	confirmed := *first.kept.reply
	confirmed.CacheControl = got.reply.CacheControl
	return result{reply: &confirmed}
}

// forOthers returns a reply that many may hold, and that says who may be given it.
func (r *read) forOthers(own *resolvers.Reply, shared *sharedCall) *resolvers.Reply {
	reply, now := *own.Shared(), time.Now()
	if reply.CacheControl&resolvers.Private != 0 && r.policy.isPersonal(r.call) {
		reply.CacheControl &^= resolvers.Private
	}
	isRestricted := func(it *item) bool { return !it.key.isPublic() || r.policy.status(it.version, now) != label.Current }
	reply.PublicUntil = time.Time{}
	if reply.CacheControl == 0 && !reply.Partial && !slices.ContainsFunc(shared.items, isRestricted) {
		reply.PublicUntil = now.Add(r.policy.field.Cache.TTL)
	}
	return &reply
}
