package cache

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

type counts struct{ hits, misses, staleWhileRevalidate, staleIfError atomic.Uint64 }

func (c *counts) add(f freshness) {
	switch f {
	case fresh:
		c.hits.Add(1)
	case stale:
		c.staleWhileRevalidate.Add(1)
	default:
		c.misses.Add(1)
	}
}

// Stats is the state of one gateway's cache.
type Stats struct {
	// Fields lists those with @cache, in order of name.
	Fields []FieldStats `json:"fields"`
	Bytes  uint64       `json:"bytes"`
	// RedisDown is set while other gateways' invalidations cannot be heard, and so nothing is served as fresh.
	RedisDown bool `json:"redisDown"`
}

// FieldStats counts a field's answers since the start. Each key of a batch is one.
type FieldStats struct {
	Field   string `json:"field"`
	Service string `json:"service"`
	Hits    uint64 `json:"hits"`
	Misses  uint64 `json:"misses"`
	// StaleWhileRevalidate is counted in the place of a miss, and StaleIfError after one.
	StaleWhileRevalidate uint64 `json:"staleWhileRevalidate"`
	StaleIfError         uint64 `json:"staleIfError"`
}

// Stats returns the counts of the schema in service.
func (c *Cache) Stats() Stats {
	cached := c.current.Load().cached
	stats := Stats{Fields: make([]FieldStats, len(cached)), Bytes: c.entries.WeightedSize(), RedisDown: len(cached) > 0 && !c.isUpToDate(time.Now())}
	for i, field := range cached {
		n := &c.stateOf(field).counts
		stats.Fields[i] = FieldStats{field.Coordinate, field.Service, n.hits.Load(), n.misses.Load(), n.staleWhileRevalidate.Load(), n.staleIfError.Load()}
	}
	slices.SortFunc(stats.Fields, func(a, b FieldStats) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Service, b.Service))
	})
	return stats
}
