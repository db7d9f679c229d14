package telemetry

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/schema"
)

// Site is a field and the service that it calls, which is "" for none. A Go
// resolver has a site of its own, and one more for each service that it calls.
type Site struct{ Service, Field string }

// servedNames lists what a client can get in place of a lost value.
var servedNames = [...]string{"NULL", "STALE", "FALLBACK"}

type siteCounts struct {
	Site
	core, nonCore series
	// repeats counts retries and hedges.
	repeats atomic.Uint64
	losses  [len(servedNames)][outcomes]atomic.Uint64
	logged  [outcomes]throttle
}

func (c *siteCounts) calls(core bool) *series {
	if core {
		return &c.core
	}
	return &c.nonCore
}

// fieldTable holds an entry for each field of the running schema, by coordinate.
// It never changes, and nothing but a schema adds to it.
type fieldTable map[string]*fieldEntry

// fieldEntry holds the sites of one field. Most fields are never called or lost, and have none.
type fieldEntry struct {
	// sites is replaced whole, so that calls read it without a lock.
	sites  atomic.Pointer[[]*siteCounts]
	adding sync.Mutex
}

func (e *fieldEntry) all() []*siteCounts {
	if sites := e.sites.Load(); sites != nil {
		return *sites
	}
	return nil
}

func (e *fieldEntry) find(service string) *siteCounts {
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
	for _, object := range s.Objects {
		for _, field := range object.Fields {
			if next[field.Coordinate] = (*table)[field.Coordinate]; next[field.Coordinate] == nil {
				next[field.Coordinate] = &fieldEntry{}
			}
		}
	}
	return &next
}

// counts returns the counts of a field's site. Those of a field that a reload has removed go nowhere.
func (table *fieldTable) counts(field *schema.Field) *siteCounts {
	entry := (*table)[field.Coordinate]
	if entry == nil {
		return &siteCounts{}
	}
	if counts := entry.find(field.Service); counts != nil {
		return counts
	}
	entry.adding.Lock()
	defer entry.adding.Unlock()
	if entry.find(field.Service) == nil {
		entry.sites.Store(new(append([]*siteCounts{{Site: Site{field.Service, field.Coordinate}}}, entry.all()...)))
	}
	return entry.find(field.Service)
}

// sites yields every site that has counted something.
func (table *fieldTable) sites() iter.Seq[*siteCounts] {
	return func(yield func(*siteCounts) bool) {
		for _, entry := range *table {
			for _, counts := range entry.all() {
				if !yield(counts) {
					return
				}
			}
		}
	}
}
