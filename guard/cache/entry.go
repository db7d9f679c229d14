package cache

import (
	"math"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// revalidateFor is how long past its ttl an answer is kept for the sake of its ETag.
	revalidateFor = 10 * time.Minute
	// entryOverhead is about what an entry costs beside its key and its answer, and labelOverhead what each of its labels does.
	entryOverhead, labelOverhead = 512, 192
)

// entry is a kept answer: a whole reply, or one with a single item.
type entry struct {
	// reply is nil in a tombstone, which keeps an earlier call that is still in flight from bringing its answer back.
	reply   *resolvers.Reply
	version label.Version
	stored  time.Time
	keep    time.Duration
	bytes   int
}

// canStandIn reports whether the entry, which may be nil, is recent enough to be served in an outage.
func (e *entry) canStandIn(rule *schema.Cache, now time.Time) bool {
	return e != nil && now.Sub(e.stored) < rule.TTL+rule.StaleIfError
}

// entries is an interface, and newEntries not inlined, to spare importers the seconds that it takes to compile otter's types again.
type entries interface {
	GetIfPresent(key entryKey) (*entry, bool)
	Compute(key entryKey, remap func(old *entry, found bool) (*entry, otter.ComputeOp)) (*entry, bool)
	SetMaximum(bytes uint64)
	WeightedSize() uint64
	StopAllGoroutines() bool
}

//go:noinline
func newEntries() entries {
	return otter.Must(&otter.Options[entryKey, *entry]{
		MaximumWeight: uint64(config.DefaultLimits().Cache),
		Weigher: func(key entryKey, e *entry) uint32 {
			text := len(key.request) + len(key.credentials) + len(key.item)
			return uint32(min(entryOverhead+text+e.version.Len()*labelOverhead+e.bytes, math.MaxUint32))
		},
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[entryKey, *entry]) time.Duration {
			return max(1, e.Value.keep-time.Since(e.Value.stored))
		}),
	})
}

// freshness says what a kept answer is good for. Each is good for more than the one before.
type freshness uint8

const (
	absent freshness = iota
	// expired follows a write. It can only stand in during an outage.
	expired
	// old can also be confirmed by its ETag.
	old
	// stale is within staleWhileRevalidate.
	stale
	fresh
)

// find returns the entry for a key, unless it is absent.
func (p *policy) find(key itemKey, now time.Time) (*entry, freshness) {
	rule := p.field.Cache
	e, _ := p.entries.GetIfPresent(key.under(rule))
	if e == nil || e.reply == nil {
		return nil, absent
	}
	switch status, age := p.status(e.version, now), now.Sub(e.stored); {
	case status == label.Purged:
		return nil, absent
	case status == label.Expired:
		return e, expired
	case max(age, 0) < rule.TTL:
		return e, fresh
	case max(age, 0) < rule.TTL+rule.StaleWhileRevalidate:
		return e, stale
	}
	return e, old
}

// put stores an entry, unless the one in its place is better, and reports whether it did.
func (p *policy) put(key itemKey, e *entry, isBetter func(current *entry) bool) (stored bool) {
	if e.version.Status(p.generations) == label.Purged {
		return false
	}
	p.entries.Compute(key.under(p.field.Cache), func(current *entry, found bool) (*entry, otter.ComputeOp) {
		if stored = !found || !isBetter(current); stored {
			return e, otter.WriteOp
		}
		return current, otter.CancelOp
	})
	return stored
}

// keep stores what a call got for its item at some index. After a write, it never replaces what a later call has brought.
func (p *policy) keep(it *item, call *resolvers.Call, r result, at int) {
	e := p.entryFor(call, r, at)
	if e == nil || it.key.isZero() {
		return
	}
	e.version, e.stored = it.version, time.Now()
	isLater := func(current *entry) bool {
		return e.version.Before(current.version) && e.version.Status(p.generations) != label.Current
	}
	if p.put(it.key, e, isLater) {
		p.save(it, call, e)
	}
}

// entryFor returns nil to leave the last good answer in place, as in an outage. Any other failure
// removes it: what the service has since refused, or said to be gone, must not come back in the next outage.
func (p *policy) entryFor(call *resolvers.Call, r result, at int) *entry {
	rule := p.field.Cache
	keep, tombstone := rule.Lifetime(), &entry{keep: call.MaxTimeout()}
	if r.err == nil && r.reply.Items == nil && r.reply.ETag != "" {
		keep = max(keep, rule.TTL+revalidateFor)
	}
	if keep == 0 || r.err == nil && r.reply.Partial {
		return nil
	}
	if failure := r.wholeFailure(); failure != nil && call.Len() > 1 {
		// It says nothing about this item, unless the caller has lost access.
		if failure.Code == resolvers.Forbidden || failure.Code == resolvers.Unauthenticated {
			return tombstone
		}
		return nil
	}
	v := r.item(call, at)
	if err := v.Err(); err != nil {
		if err := resolvers.AsError(err); !err.IsOutage() && err.Code != resolvers.LimitExceeded { // That limit is one request's own.
			return tombstone
		}
		return nil
	}
	switch {
	case r.reply.CacheControl != 0:
		if rule.Lifetime() > 0 {
			p.warn("@cache keeps nothing of a reply whose Cache-Control is no-store, or is private while the request names no caller")
		}
		return tombstone
	case r.reply.Items == nil:
		return &entry{reply: r.reply, keep: keep, bytes: r.reply.Body.Retained() + r.reply.Response.Retained() + len(r.reply.ETag)}
	}
	v = detach(call.Field, v)
	return &entry{reply: &resolvers.Reply{Items: []value.Value{v}, PublicUntil: r.reply.PublicUntil}, keep: keep, bytes: v.Retained()}
}

// detach copies an item out of its batch's reply, so that it weighs what it keeps
// alive. Go values, and those that know the client's aliases, must stay as they are.
func detach(field *schema.Field, v value.Value) value.Value {
	if field.Capabilities().NativeValues {
		return v.Detach()
	}
	return value.FromJSON(v.AppendJSON(nil))
}
