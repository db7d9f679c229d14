package cache

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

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
	// keys names the call's items, in order.
	keys []itemKey
	// size counts the items. Unlike keys, it may be read while they are being added.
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
}

// joinedItem is a sharedItem, and its index in the call that waits for it.
type joinedItem struct {
	sharedItem
	index int
}

// join returns the item of the call that is fetching key. If there is none, it adds the
// item to *own, which it creates when that is nil, and which the caller must complete.
func (f *inFlight) join(key itemKey, call *resolvers.Call, now time.Time, own **sharedCall) sharedItem {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A source that ignores its deadline must not hold its key for ever.
	if s, ok := f.items[key]; ok && s.call != *own && now.Sub(s.call.start) < s.call.timeout {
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
	s := sharedItem{call: *own, item: (*own).addItem()}
	s.call.keys = append(s.call.keys, key)
	if !key.isZero() {
		f.items[key] = s
	}
	return s
}

// complete ends a shared call and wakes those who joined it.
func (f *inFlight) complete(s *sharedCall, r result) {
	f.mu.Lock()
	for _, key := range s.keys {
		if f.items[key].call == s {
			delete(f.items, key)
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
		return result{reply: &resolvers.Reply{Items: r.reply.Items[s.item : s.item+1]}}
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
