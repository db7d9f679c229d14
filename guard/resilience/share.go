package resilience

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// flights holds the calls in flight that other requests may join. It is as large as
// the calls that are running, which the bulkheads bound.
type flights struct {
	mu    sync.Mutex
	seats map[cacheKey]seat
}

// flight is a call that one request leads and others may join.
type flight struct {
	pending
	start   time.Time
	timeout time.Duration
	// core is the criticality of the request that leads.
	core bool
	// keys names the call's items, in order.
	keys []cacheKey
	// joined is set once a second request wants the answer, and promoted once one needs it as core.
	joined, promoted atomic.Bool
	// personal is set when a part of the answer went straight into the leader's response.
	personal atomic.Bool
}

// seat is one item of a flight.
type seat struct {
	flight *flight
	item   int
}

// board returns a seat in the flight that is fetching key. If there is none, the
// seat is in *own, which it creates when that is nil, and which the caller must land.
func (fs *flights) board(key cacheKey, call *resolvers.Call, now time.Time, own **flight) seat {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	// A source that ignores its deadline must not hold its key for ever.
	if s, ok := fs.seats[key]; ok && s.flight != *own && now.Sub(s.flight.start) < s.flight.timeout {
		s.flight.joined.Store(true)
		if call.Core {
			s.flight.promoted.Store(true)
			s.flight.timeout = max(s.flight.timeout, call.Timeout)
		}
		return s
	}
	if *own == nil {
		*own = &flight{start: now, timeout: call.Timeout, core: call.Core, pending: newPending()}
	}
	s := seat{flight: *own, item: len((*own).keys)}
	s.flight.keys = append(s.flight.keys, key)
	if !key.isZero() {
		fs.seats[key] = s
	}
	return s
}

// land ends a flight and wakes those who joined it.
func (fs *flights) land(f *flight, r result) {
	fs.mu.Lock()
	for _, key := range f.keys {
		if fs.seats[key].flight == f {
			delete(fs.seats, key)
		}
	}
	fs.mu.Unlock()
	f.finish(r)
}

// serves reports whether a landed flight's result holds for a call that joined it.
// When it does not, that call asks the service itself.
func (f *flight) serves(call *resolvers.Call) bool {
	if f.personal.Load() {
		return false
	}
	err := f.result.failure()
	switch {
	case err == nil:
		return true
	case err.Code == resolvers.Overloaded, err.Code == resolvers.CircuitOpen:
		return false // The leader may have been turned away as non-core, or as abandoned.
	case !err.Code.IsOutage():
		return len(f.keys) == 1 // Otherwise it may be about another request's key.
	}
	return f.core || !call.Core || err.Code != resolvers.Timeout // A core call has time left if it joined too late to promote it.
}

// result returns the result of a landed flight as a call for this one item sees it.
func (s seat) result() result {
	r := s.flight.result
	if r.err == nil && len(r.reply.Items) > 1 {
		return result{reply: &resolvers.Reply{Items: r.reply.Items[s.item : s.item+1]}}
	}
	return result{reply: r.reply, err: r.err}
}

// watch returns the site at which to make the flight's call. Only Go resolvers write to theirs.
func (f *flight) watch(call *resolvers.Call) resolvers.ResolveInfo {
	if !call.Field.Capabilities().ExtendsResponse || call.Input.Info == nil {
		return call.Input.Info
	}
	return &watchedSite{ResolveInfo: call.Input.Info, personal: &f.personal}
}

// watchedSite notes that a resolver added an error or an extension to the leader's
// response. Other requests would not get those, so the answer is neither shared nor kept.
type watchedSite struct {
	resolvers.ResolveInfo
	personal *atomic.Bool
}

func (s *watchedSite) Report(err *gqlerror.Error) {
	s.personal.Store(true)
	s.ResolveInfo.Report(err)
}

func (s *watchedSite) Extend(key string, v value.Value) {
	s.personal.Store(true)
	s.ResolveInfo.Extend(key, v)
}
