// Package cache is the guard that lets requests share work. It keeps the answers of fields
// with @cache, lets identical calls in flight wait for one, and merges batches with @batch(window:).
package cache

import (
	"math"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// revalidateFor is how long past its ttl an answer is kept for the sake of its ETag.
	revalidateFor = 10 * time.Minute
	// entryOverhead is about what an entry costs beside its key and its answer.
	entryOverhead = 512
)

// entry is a kept answer: a whole reply, or one with a single item.
type entry struct {
	reply  *resolvers.Reply
	stored time.Time
	keep   time.Duration
	bytes  int
}

func (e *entry) isFresh(rule *schema.Cache, now time.Time) bool {
	return e != nil && now.Sub(e.stored) < rule.TTL
}

// Cache holds kept answers, within a bound in bytes, and the calls that requests may share.
// It outlives a reload, and is safe for concurrent use.
type Cache struct {
	inFlight inFlight
	windows  windows
	// entries is an interface, and New not inlined, to spare importers the
	// seconds that it takes to compile otter's types again.
	entries interface {
		GetIfPresent(key entryKey) (*entry, bool)
		Set(key entryKey, e *entry) (*entry, bool)
		Invalidate(key entryKey) (*entry, bool)
		SetMaximum(bytes uint64)
		StopAllGoroutines() bool
	}
}

// New returns an empty cache of the default size.
//
//go:noinline
func New() *Cache {
	return &Cache{inFlight: inFlight{items: map[itemKey]sharedItem{}}, windows: windows{open: map[windowKey]*window{}}, entries: otter.Must(&otter.Options[entryKey, *entry]{
		MaximumWeight: uint64(config.DefaultLimits().Cache),
		Weigher: func(key entryKey, e *entry) uint32 {
			return uint32(min(entryOverhead+len(key.request)+len(key.credentials)+len(key.item)+e.bytes, math.MaxUint32))
		},
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[entryKey, *entry]) time.Duration { return e.Value.keep }),
	})}
}

// Resize sets the bound.
func (c *Cache) Resize(limit config.Bytes) { c.entries.SetMaximum(uint64(limit)) }

// Close stops the background work.
func (c *Cache) Close() { c.entries.StopAllGoroutines() }

func (c *Cache) get(key itemKey, rule *schema.Cache) *entry {
	e, _ := c.entries.GetIfPresent(key.under(rule))
	return e
}

// put keeps the answer that a call got for one of its items. An outage leaves the
// last good answer in place. Any other failure removes it: what the service has since
// refused, or said to be gone, must not come back in the next outage.
func (c *Cache) put(key itemKey, call *resolvers.Call, r result, item int) {
	rule := call.Field.Cache
	keep := rule.TTL + rule.StaleIfError
	if r.err == nil && r.reply.Items == nil && r.reply.ETag != "" {
		keep = max(keep, rule.TTL+revalidateFor)
	}
	if keep == 0 || key.isZero() || r.err == nil && r.reply.Partial {
		return
	}
	if failure := r.wholeFailure(); failure != nil && call.Len() > 1 {
		// It says nothing about this item, unless the caller has lost access.
		if failure.Code == resolvers.Forbidden || failure.Code == resolvers.Unauthenticated {
			c.entries.Invalidate(key.under(rule))
		}
		return
	}
	v := r.item(call, item)
	if err := v.Err(); err != nil {
		if err := resolvers.AsError(err); !err.IsOutage() && err.Code != resolvers.LimitExceeded { // That limit is one request's own.
			c.entries.Invalidate(key.under(rule))
		}
		return
	}
	e := &entry{reply: r.reply, stored: time.Now(), keep: keep}
	if r.reply.Items == nil {
		e.bytes = r.reply.Body.Retained() + r.reply.Response.Retained() + len(r.reply.ETag)
	} else {
		v = detach(call.Field, v)
		e.reply, e.bytes = &resolvers.Reply{Items: []value.Value{v}}, v.Retained()
	}
	c.entries.Set(key.under(rule), e)
}

// detach copies an item out of its batch's reply, so that it weighs what it keeps
// alive. Go values, and those that know the client's aliases, must stay as they are.
func detach(field *schema.Field, v value.Value) value.Value {
	if field.Capabilities().NativeValues {
		return v.Detach()
	}
	return value.FromJSON(v.AppendJSON(nil))
}
