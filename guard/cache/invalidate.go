package cache

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// A write's answer waits publishWait for Redis to take its invalidation, and waitPerLabel more for
// each label, so that a client that names many cannot get ahead of Redis. A purge waits purgeWait.
const publishWait, waitPerLabel, purgeWait = 10 * time.Millisecond, time.Millisecond, 2 * time.Second

// goService is the service of the fields that Go resolves.
const goService = ""

// project is what writes and purges need to know of the schema in service.
type project struct {
	cached []*schema.Field
	// identifiers holds, by service, each way in which a cached field tells callers apart.
	identifiers map[string][]*resolvers.Identifier
}

func newProject(sources map[*schema.Field]resolvers.Resolver) *project {
	p := &project{identifiers: map[string][]*resolvers.Identifier{}}
	for field, resolver := range sources {
		if field.Cache == nil {
			continue
		}
		p.cached = append(p.cached, field)
		known, own := p.identifiers[field.Service], resolver.Traits().Identifier
		if !slices.ContainsFunc(known, func(other *resolvers.Identifier) bool { return reflect.DeepEqual(other, own) }) {
			p.identifiers[field.Service] = append(known, own)
		}
	}
	return p
}

// Invalidation names the answers that a write expires. It holds only hashes, and may be stored.
type Invalidation []byte

// InvalidationOf returns what a write will expire: the answers that have the tags of its @invalidate, and the
// untagged ones that its caller could read from its service or from Go. It must be asked while the caller is known.
func (c *Cache) InvalidationOf(write *resolvers.Call) (Invalidation, *resolvers.Error) {
	var labels []label.Label
	field := write.Field
	if field.Invalidate != nil {
		var err error
		if labels, err = appendTags(nil, field.Invalidate, &write.Input, value.Value{}); err != nil {
			refusal := *cmp.Or(resolvers.Coded(err), &resolvers.Error{Code: resolvers.BadUserInput, Message: "The arguments give no cache tags.", Cause: err})
			refusal.Delivery = resolvers.Unsent
			return nil, &refusal
		}
	}
	// What a Go resolver sends is seen by WatchWrites, but that cannot tell when an @async one ends.
	writesAnywhere := field.Service == goService && field.Async != nil
	for service, identifiers := range c.current.Load().identifiers {
		if service == field.Service || service == goService || writesAnywhere {
			for _, identifier := range identifiers {
				labels = append(labels, callerLabel(service, identifier, write.Input.Caller))
			}
		}
	}
	if labels == nil {
		return nil, nil
	}
	return Invalidation(label.NewSet(labels...)), nil
}

// Invalidate expires answers at once, and in the other gateways as soon as Redis can tell them.
func (c *Cache) Invalidate(what Invalidation) {
	labels := label.Set(what)
	if labels == "" {
		return
	}
	if c.invalidate(labels, label.Expired); c.link != nil && c.link.IsUpToDate(time.Now()) {
		ctx, cancel := context.WithTimeout(context.Background(), publishWait+time.Duration(labels.Len())*waitPerLabel)
		defer cancel()
		c.link.Flush(ctx)
	}
}

func (c *Cache) invalidate(labels label.Set, status label.Status) {
	if c.link != nil {
		c.link.Start()
		c.link.Publish(labels, status)
	}
	c.labels.Invalidate(labels, status)
}

// InvalidateBefore catches up with a write that another gateway may have ended. It expires, here only,
// the answers whose calls began before some time. So repeating it later costs nobody their newer ones.
func (c *Cache) InvalidateBefore(what Invalidation, t time.Time) {
	if len(what) > 0 {
		c.labels.ExpireBefore(label.Set(what), t)
	}
}

// Invalidations counts the invalidations so far. known is false while those of other gateways may be missing.
func (c *Cache) Invalidations() (count uint64, known bool) {
	return c.labels.Invalidations(), c.link == nil || c.link.IsUpToDate(time.Now())
}

// WatchWrites returns next with each write followed by its invalidation. It is
// for the calls that Go resolvers make, which do not pass the guard for writes.
func (c *Cache) WatchWrites(next resolvers.Guard) resolvers.Guard { return writeWatcher{next, c} }

type writeWatcher struct {
	resolvers.Guard
	cache *Cache
}

func (w writeWatcher) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	if !call.Field.IsWrite() {
		return w.Guard.Send(ctx, call)
	}
	invalidation, _ := w.cache.InvalidationOf(call) // only tags can fail, and such a call has none
	reply, err := w.Guard.Send(ctx, call)
	if failure := guard.Failure(reply, err); failure == nil || !failure.NotTaken() {
		w.cache.Invalidate(invalidation)
	}
	return reply, err
}

// Purge selects the answers that any of its members names.
type Purge struct {
	Tags, Services []string
	// Fields holds names such as "Query.repo".
	Fields []string
	All    bool
}

// ErrNotPublished is the error of a purge that has not left this gateway yet.
var ErrNotPublished = errors.New("Redis has not taken the purge") //nolint:staticcheck // a name

// Purge removes answers, so that they do not even stand in during an outage.
func (c *Cache) Purge(ctx context.Context, what Purge) error {
	var labels []label.Label
	if what.All {
		labels = append(labels, label.All)
	}
	for _, tag := range what.Tags {
		labels = append(labels, tagLabel(tag))
	}
	for _, service := range what.Services {
		labels = append(labels, serviceLabel(service))
	}
	for _, field := range c.current.Load().cached {
		if slices.Contains(what.Fields, field.Coordinate) {
			labels = append(labels, routeLabel(field))
		}
	}
	c.invalidate(label.NewSet(labels...), label.Purged)
	ctx, cancel := context.WithTimeout(ctx, purgeWait)
	defer cancel()
	if c.link != nil && !c.link.Flush(ctx) {
		return ErrNotPublished
	}
	return nil
}
