// Package cache is the guard that lets requests share work. It keeps the answers of fields
// with @cache, lets identical calls in flight wait for one, and merges batches with @batch(window:).
//
// A read goes
//
//	guard.go → key.go → entry.go → redis.go → read.go → shared.go → window.go
//
// Writes and purges end the answers that they concern through invalidate.go.
package cache

import (
	"cmp"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/guard/cache/internal/remote"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/redis"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Options are what a [Cache] is made from. All may be left out.
type Options struct {
	// Redis carries invalidations between gateways. With Shared it holds the answers too.
	Redis  *redis.Client
	Shared bool
	Logger *slog.Logger
}

// Cache holds kept answers, within a bound in bytes, and the calls that requests may share.
// It outlives a reload, and is safe for concurrent use.
type Cache struct {
	log      *slog.Logger
	entries  entries
	inFlight inFlight
	windows  windows
	labels   *label.Registry
	// link is nil without Redis, and values unless they are shared.
	link   *remote.Link
	values *remote.Values

	// fields holds a *fieldState for each fieldID that any schema has had.
	fields  sync.Map
	current atomic.Pointer[project]
}

// New returns an empty cache of the default size.
func New(opts Options) *Cache {
	c := &Cache{
		log: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)), entries: newEntries(), labels: label.NewRegistry(),
		inFlight: inFlight{items: map[itemKey]sharedItem{}}, windows: windows{open: map[windowKey]*window{}},
	}
	c.current.Store(&project{})
	if opts.Redis != nil {
		if c.link = remote.NewLink(opts.Redis, c.labels, c.log); opts.Shared {
			c.values = remote.NewValues(c.link)
		}
	}
	return c
}

// Activate makes a schema the one in service. sources holds the resolver of each field that makes a call.
func (c *Cache) Activate(limit config.Bytes, sources map[*schema.Field]resolvers.Resolver) {
	p := newProject(sources)
	for _, field := range p.cached {
		c.stateOf(field)
	}
	c.current.Store(p)
	c.entries.SetMaximum(uint64(limit))
	if c.values != nil {
		c.values.Resize(uint64(limit))
	}
	if c.link != nil && len(p.cached) > 0 {
		c.link.Start()
	}
}

// Close publishes the last invalidations, and stops the background work.
func (c *Cache) Close() {
	if c.link != nil {
		c.link.Close()
	}
	c.entries.StopAllGoroutines()
}
