package cache

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/guard/cache/internal/remote"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// With cache.shared, a read that memory cannot answer first asks Redis, and what it finds there becomes an entry.

const (
	// redisWait is how long a read waits for Redis before it asks the service. If that is down
	// and memory has no last good answer, it waits up to lastGoodWait more, since Redis may hold all that the field can show.
	redisWait, lastGoodWait = 5 * time.Millisecond, 100 * time.Millisecond
	// encoding is part of each key, so that gateways that write answers in different ways do not read each other's.
	encoding = "1"
)

// lookup is one question to Redis. It goes on when its read stops waiting.
type lookup struct {
	done chan struct{}
	// isSlow is set when it is not worth waiting for, and inTime when it ended before the service was asked.
	isSlow, inTime bool
}

// wait reports whether the lookup has ended within some time.
func (l *lookup) wait(limit time.Duration) bool {
	if l.isSlow {
		return false
	}
	select {
	case <-l.done:
		return true
	case <-time.After(limit):
		return isClosed(l.done)
	}
}

// askRedis looks for the items that are neither fresh nor on their way. It returns nil if it asks for none.
func (r *read) askRedis() *lookup {
	p, rule := r.policy, r.policy.field.Cache
	if p.values == nil || rule.Lifetime() == 0 || !p.isUpToDate(r.start) || !isPortable(r.call) {
		return nil
	}
	l := &lookup{done: make(chan struct{}), isSlow: p.values.IsSlow()}
	var asked []*item
	var slots []*remote.Slot
	for i := range r.items {
		it := &r.items[i]
		if key := it.key.under(rule); it.freshness != fresh && !it.key.isZero() && !p.isInFlight(it.key, r.start) {
			it.lookup, it.slot = l, &remote.Slot{
				Key:    label.Hash(encoding, p.route, fmt.Sprint(key.times), key.request, key.credentials, key.item, string(key.tags)),
				Labels: p.common + it.labels, Keep: rule.Lifetime(),
			}
			asked, slots = append(asked, it), append(slots, it.slot)
		}
	}
	if asked == nil {
		return nil
	}
	r.call.Retain()
	p.values.Load(slots, func() {
		defer close(l.done)
		defer r.call.Release()
		defer guard.Recover(new(error)) // The service is asked instead.
		for _, it := range asked {
			r.load(it)
		}
	})
	if l.inTime = l.wait(redisWait); l.inTime {
		for _, it := range asked {
			it.kept, it.freshness = p.find(it.key, time.Now())
		}
	}
	return l
}

// isPortable reports whether a call's answers can be written as JSON, and read back the same. Go values cannot.
func isPortable(call *resolvers.Call) bool {
	_, converts := call.Request.(resolvers.Portable)
	return converts || !call.Field.Capabilities().NativeValues || call.Field.Connection != nil
}

// load makes an entry of what Redis has for an item.
func (r *read) load(it *item) {
	p, slot := r.policy, it.slot
	if slot.Value == nil {
		return
	}
	e := &entry{version: it.version.With(slot.Status), stored: time.Now().Add(-slot.Age), keep: slot.Keep}
	saved, err := value.Parse(slot.Value)
	if err == nil {
		e.reply, err = r.decode(saved, it.index)
	}
	if err != nil {
		p.warn("Redis holds a cached answer that cannot be read", "error", err)
		return
	}
	if e.bytes = saved.Retained(); it.key.isPublic() {
		e.reply.PublicUntil = e.stored.Add(p.field.Cache.TTL)
	}
	p.put(it.key, e, func(current *entry) bool {
		return !current.version.Before(e.version) || current.stored.After(e.stored) && current.version.Status(p.generations) <= slot.Status
	})
}

// save puts an entry in Redis, or for a tombstone removes what is there.
func (p *policy) save(it *item, call *resolvers.Call, e *entry) {
	switch {
	case it.slot == nil:
	case e.reply == nil, e.reply.Response.Get("headers").Get("set-cookie").Exists():
		p.values.Delete(it.slot)
	case it.lookup.inTime:
		p.values.Save(it.slot, encode(call, e.reply), e.version.Status(p.generations))
	default:
		answer, slot, done := encode(call, e.reply), it.slot, it.lookup.done
		go func() {
			<-done
			// This answer can only be saved as expired. In place of a fresh one, it would cost every gateway a call.
			hasFresh := slot.Value != nil && slot.Status == label.Current && slot.Age < p.field.Cache.TTL
			if status := e.version.Status(p.generations); status == label.Expired || status == label.Current && !hasFresh {
				p.values.Save(slot, answer, label.Expired)
			}
		}()
	}
}

func encode(call *resolvers.Call, reply *resolvers.Reply) []byte {
	if reply.Items != nil {
		item := reply.Items[0]
		if portable, ok := call.Request.(resolvers.Portable); ok {
			item = portable.Export(item)
		}
		return value.NewObject(value.Pair{Name: "items", Value: value.NewList([]value.Value{item})}).AppendJSON(nil)
	}
	return value.NewObject(
		value.Pair{Name: "body", Value: reply.Body},
		value.Pair{Name: "response", Value: reply.Response},
		value.Pair{Name: "status", Value: value.NewInt(int64(reply.Status))},
		value.Pair{Name: "etag", Value: value.NewString(reply.ETag)},
	).AppendJSON(nil)
}

// decode reads what encode wrote for one of the call's items.
func (r *read) decode(saved value.Value, index int) (_ *resolvers.Reply, err error) {
	if items := saved.Get("items"); items.Len() == 1 {
		item, call := items.Index(0), r.call
		if call.Input.Keys == nil && call.Len() > 1 {
			if call, err = call.Subset([]int{index}); err != nil {
				return nil, err
			}
		}
		if portable, ok := call.Request.(resolvers.Portable); ok {
			item = portable.Import(item)
		}
		return &resolvers.Reply{Items: []value.Value{item}}, nil
	}
	reply := &resolvers.Reply{Body: saved.Get("body")}
	if etag := saved.Get("etag").Text(); httpguts.ValidHeaderFieldValue(etag) {
		reply.ETag = etag
	}
	if response := saved.Get("response"); response.Kind() == value.Object {
		header := http.Header{}
		for name, line := range response.Get("headers").Members() {
			header.Set(name, line.Text())
		}
		reply.Response = value.NewObject(
			value.Pair{Name: "status", Value: response.Get("status")},
			value.Pair{Name: "headers", Value: resolvers.HeaderValue(header)},
			value.Pair{Name: "links", Value: response.Get("links")},
		)
	}
	reply.Status, err = strconv.Atoi(saved.Get("status").Text())
	return reply, err
}
