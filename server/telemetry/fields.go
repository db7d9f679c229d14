package telemetry

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/schema"
)

// FieldKey is a field and the service that it calls, which is "" for none. A Go
// resolver has a key of its own, and one more for each service that it calls.
type FieldKey struct{ Service, Field string }

// servedNames lists what a client can get in place of a value that failed.
var servedNames = [...]string{"NULL", "STALE", "FALLBACK"}

type fieldCounts struct {
	FieldKey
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

// fieldTable holds an entry for each field of the running schema, by coordinate.
// It never changes, and nothing but a schema adds to it.
type fieldTable map[string]*fieldEntry

// fieldEntry holds one field's counts for each service. Most fields never call or fail, and have none.
type fieldEntry struct {
	// byService is replaced whole, so that calls read it without a lock.
	byService atomic.Pointer[[]*fieldCounts]
	adding    sync.Mutex
}

func (e *fieldEntry) all() []*fieldCounts {
	if byService := e.byService.Load(); byService != nil {
		return *byService
	}
	return nil
}

func (e *fieldEntry) find(service string) *fieldCounts {
	for _, counts := range e.all() {
		if counts.Service == service {
			return counts
		}
	}
	return nil
}

// next returns the table for another schema. It shares the entries of the fields that stay.
func (table *fieldTable) next(s *schema.Schema) *fieldTable {
	next := fieldTable{}
	keep := func(field *schema.Field) {
		if next[field.Coordinate] = (*table)[field.Coordinate]; next[field.Coordinate] == nil {
			next[field.Coordinate] = &fieldEntry{}
		}
	}
	for _, object := range s.Objects {
		for _, field := range object.Fields {
			keep(field)
		}
	}
	for _, field := range callsOf(s) { // which adds those that belong to no type
		keep(field)
	}
	return &next
}

// counts returns the counts for a field and its service. Those of a field that a reload has removed are discarded.
func (table *fieldTable) counts(field *schema.Field) *fieldCounts {
	entry := (*table)[field.Coordinate]
	if entry == nil {
		return &fieldCounts{}
	}
	if counts := entry.find(field.Service); counts != nil {
		return counts
	}
	entry.adding.Lock()
	defer entry.adding.Unlock()
	if entry.find(field.Service) == nil {
		entry.byService.Store(new(append([]*fieldCounts{{FieldKey: FieldKey{field.Service, field.Coordinate}}}, entry.all()...)))
	}
	return entry.find(field.Service)
}

// all yields the counts of every field that has any.
func (table *fieldTable) all() iter.Seq[*fieldCounts] {
	return func(yield func(*fieldCounts) bool) {
		for _, entry := range *table {
			for _, counts := range entry.all() {
				if !yield(counts) {
					return
				}
			}
		}
	}
}

// FieldsByService returns, for each service, the coordinates of the fields that have been counted under it.
func (t *Telemetry) FieldsByService() map[string][]string {
	fields := map[string][]string{}
	for counts := range t.fields.Load().all() {
		fields[counts.Service] = append(fields[counts.Service], counts.Field)
	}
	return fields
}
