package cache

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/guard/cache/internal/label"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// inFlight holds the items that are being fetched, so that other requests may wait for them.
type inFlight struct {
	mu    sync.Mutex
	items map[itemKey]sharedItem
}

// sharedCall is a call that several requests may wait for, each for its own time.
type sharedCall struct {
	// first is the call of the request that began it, and core is that call's criticality.
	first   *resolvers.Call
	core    bool
	start   time.Time
	timeout time.Duration
	// items lists what the call asks for, in order.
	items []*item
	// size counts the items. Unlike the list, it may be read while they are being added.
	size atomic.Int32
	// joined is set once a second request wants the answer, and promoted once one needs it as core.
	joined, promoted atomic.Bool
	// private is set when the result holds for the first request alone.
	private atomic.Bool

	done   chan struct{}
	result result
}

func newSharedCall(first *resolvers.Call, now time.Time) *sharedCall {
	return &sharedCall{first: first, core: first.IsCore(), start: now, timeout: first.CurrentTimeout(), done: make(chan struct{})}
}

// A sharedCall is the [resolvers.Owner] of what it sends. The memory is the first request's.
func (s *sharedCall) Abandoned() bool { return !s.joined.Load() && s.first.Abandoned() }
func (s *sharedCall) Retain()         { s.first.Retain() }
func (s *sharedCall) Release()        { s.first.Release() }

// sharedItem is one item of a shared call.
type sharedItem struct {
	call *sharedCall
	item int
	// version is unset for an item of a window, which nobody joins once it is sent.
	version label.Version
}

// joinedItem is a sharedItem, and its index in the call that waits for it.
type joinedItem struct {
	sharedItem
	index int
}

// join returns the item of the call that is fetching an answer. If there is none, it adds
// the item to *own, which it creates when that is nil, and which the caller must complete.
func (p *policy) join(it *item, call *resolvers.Call, now time.Time, own **sharedCall) sharedItem {
	p.inFlight.mu.Lock()
	defer p.inFlight.mu.Unlock()
	if s, ok := p.joinable(it.key, now); ok && s.call != *own {
		s.call.joined.Store(true)
		if call.Core {
			s.call.promoted.Store(true)
			s.call.timeout = max(s.call.timeout, call.Timeout)
		}
		return s
	}
	if *own == nil {
		*own = newSharedCall(call, now)
	}
	s := sharedItem{call: *own, item: (*own).addItem(), version: it.version}
	s.call.items = append(s.call.items, it)
	if !it.key.isZero() {
		p.inFlight.items[it.key] = s
	}
	return s
}

// joinable finds a call in flight that no write has overtaken. inFlight.mu must be held.
func (p *policy) joinable(key itemKey, now time.Time) (sharedItem, bool) {
	s, ok := p.inFlight.items[key]
	// A source that ignores its deadline must not hold its key for ever.
	return s, ok && now.Sub(s.call.start) < s.call.timeout && p.status(s.version, now) == label.Current
}

func (p *policy) isInFlight(key itemKey, now time.Time) bool {
	p.inFlight.mu.Lock()
	defer p.inFlight.mu.Unlock()
	_, ok := p.joinable(key, now)
	return ok
}

// complete ends a shared call and wakes those who joined it.
func (f *inFlight) complete(s *sharedCall, r result) {
	f.mu.Lock()
	for _, it := range s.items {
		if f.items[it.key].call == s {
			delete(f.items, it.key)
		}
	}
	f.mu.Unlock()
	// Errors and items may point into the first request's input, which must then never be recycled.
	// The cache copies what it keeps, except for native values.
	if s.joined.Load() && (r.err != nil || r.reply.Items != nil) || s.first.Field.Capabilities().NativeValues {
		s.Retain()
	}
	s.finish(r)
}

func (s *sharedCall) addItem() (index int) { return int(s.size.Add(1)) - 1 }

func (s *sharedCall) finish(r result) {
	s.result = r
	close(s.done)
}

// result returns the result as a call for this one item sees it.
func (s sharedItem) result() result {
	r := s.call.result
	if r.err == nil && len(r.reply.Items) > 1 {
		return result{reply: &resolvers.Reply{Items: r.reply.Items[s.item : s.item+1], PublicUntil: r.reply.PublicUntil}}
	}
	return r
}

// watch returns the info to make the shared call with.
func (s *sharedCall) watch(call *resolvers.Call) resolvers.ResolveInfo {
	if !call.Field.Capabilities().ExtendsResponse || call.Input.Info == nil {
		return call.Input.Info
	}
	return &watchedInfo{ResolveInfo: call.Input.Info, private: &s.private}
}

// watchedInfo notes that a resolver added an error or an extension to the first request's
// response. Other requests would not get those, so the answer is neither shared nor kept.
type watchedInfo struct {
	resolvers.ResolveInfo
	private *atomic.Bool
}

func (w *watchedInfo) Report(err *gqlerror.Error) {
	w.private.Store(true)
	w.ResolveInfo.Report(err)
}

func (w *watchedInfo) Extend(key string, v value.Value) {
	w.private.Store(true)
	w.ResolveInfo.Extend(key, v)
}

// detachedInfo is for a call whose request has been answered without it, and takes nothing from it.
type detachedInfo struct{ resolvers.ResolveInfo }

func detached(info resolvers.ResolveInfo) resolvers.ResolveInfo {
	if info == nil {
		return nil
	}
	return detachedInfo{info}
}

func (detachedInfo) Deliver(int, value.Value)   {}
func (detachedInfo) Report(*gqlerror.Error)     {}
func (detachedInfo) Extend(string, value.Value) {}
