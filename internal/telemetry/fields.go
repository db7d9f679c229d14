package telemetry

import (
	"iter"
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/schema"
)

// fieldTable holds an entry for each field of the running schema, by coordinate.
// It never changes, and nothing but a schema adds to it.
type fieldTable map[string]*fieldEntry

type fieldEntry struct {
	coordinate, service string
	// counts is nil until the field is first called or lost, which most fields never are.
	counts atomic.Pointer[fieldCounts]
}

// servedNames lists what a client can get in place of a lost value.
var servedNames = [...]string{"NULL", "STALE", "FALLBACK"}

type fieldCounts struct {
	core, nonCore series
	// repeats counts retries and hedges.
	repeats atomic.Uint64
	losses  [len(servedNames)][outcomes]atomic.Uint64
	logged  [outcomes]throttle
}

func (c *fieldCounts) calls(core bool) *series {
	if core {
		return &c.core
	}
	return &c.nonCore
}

// next returns the table for another schema. It shares the entries of fields that stay with their service.
func (table *fieldTable) next(s *schema.Schema) *fieldTable {
	next := fieldTable{}
	for _, object := range s.Objects {
		for _, field := range object.Fields {
			entry := (*table)[field.Coordinate]
			if entry == nil || entry.service != field.Service {
				entry = &fieldEntry{coordinate: field.Coordinate, service: field.Service}
			}
			next[field.Coordinate] = entry
		}
	}
	return &next
}

// counts returns a field's counts. Those of a field that a reload has removed go nowhere.
func (table *fieldTable) counts(field *schema.Field) *fieldCounts {
	entry := (*table)[field.Coordinate]
	if entry == nil {
		return &fieldCounts{}
	}
	if entry.counts.Load() == nil {
		entry.counts.CompareAndSwap(nil, &fieldCounts{})
	}
	return entry.counts.Load()
}

// active yields the fields that have counts.
func (table *fieldTable) active() iter.Seq2[*fieldEntry, *fieldCounts] {
	return func(yield func(*fieldEntry, *fieldCounts) bool) {
		for _, entry := range *table {
			if counts := entry.counts.Load(); counts != nil && !yield(entry, counts) {
				return
			}
		}
	}
}
