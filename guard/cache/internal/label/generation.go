package label

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

// Status says what has become of an answer since its call began. Each is worse than the one before.
type Status uint8

const (
	// Current answers may be served.
	Current Status = iota
	// Expired answers may only stand in during an outage.
	Expired
	// Purged answers are never served.
	Purged
)

// Generation holds the moments at which one label was last invalidated.
type Generation struct{ expired, purged moment }

// moment counts nanoseconds from a registry's start, and never goes back.
type moment struct{ atomic.Int64 }

func (m *moment) advance(to int64) {
	for old := m.Load(); old < to && !m.CompareAndSwap(old, to); {
		old = m.Load()
	}
}

// Registry finds the generation of a label. It has one only while a [Version] refers
// to it, so its size follows the cache's, however many labels clients invalidate.
type Registry struct {
	start time.Time
	// last is the latest result of tick.
	last          atomic.Int64
	invalidations atomic.Uint64

	mu          sync.Mutex
	generations map[Label]weak.Pointer[Generation]
}

// NewRegistry returns an empty registry.
func NewRegistry() *Registry {
	return &Registry{start: time.Now(), generations: map[Label]weak.Pointer[Generation]{}}
}

// tick returns the time, and never the same one twice, so that it orders events even when the clock is coarse.
func (r *Registry) tick() int64 {
	for {
		last := r.last.Load()
		if next := max(last+1, int64(time.Since(r.start))); r.last.CompareAndSwap(last, next) {
			return next
		}
	}
}

// Watch returns the generations of some labels. They see every invalidation from now on.
func (r *Registry) Watch(labels Set) []*Generation {
	watched := make([]*Generation, 0, labels.Len())
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range labels.Labels() {
		g := r.generations[l].Value()
		if g == nil {
			g = &Generation{}
			r.generations[l] = weak.Make(g)
			runtime.AddCleanup(g, r.forget, l)
		}
		watched = append(watched, g)
	}
	return watched
}

func (r *Registry) forget(l Label) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.generations[l].Value() == nil {
		delete(r.generations, l)
	}
}

// Invalidate gives a status to all the answers that have one of the labels, and whose calls have begun.
func (r *Registry) Invalidate(labels Set, status Status) { r.invalidate(labels, status, r.tick()) }

// ExpireBefore is [Registry.Invalidate] for the calls that began before some time.
func (r *Registry) ExpireBefore(labels Set, t time.Time) {
	r.invalidate(labels, Expired, min(r.tick(), int64(t.Sub(r.start))))
}

func (r *Registry) invalidate(labels Set, status Status, at int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for l := range labels.Labels() {
		switch g := r.generations[l].Value(); {
		case g == nil:
		case status == Purged:
			g.purged.advance(at)
		default:
			g.expired.advance(at)
		}
	}
	r.invalidations.Add(1)
}

// Invalidations counts the invalidations so far.
func (r *Registry) Invalidations() uint64 { return r.invalidations.Load() }

// Version says when the call for an answer began, and which labels the answer has.
type Version struct {
	began       int64
	generations []*Generation
	// initial is the status that the answer came with.
	initial Status
}

// Begin returns the version of an answer that is about to be asked for.
func (r *Registry) Begin(labels Set) Version {
	return Version{generations: r.Watch(labels), began: r.tick()}
}

// Age returns how long before now a version's call began.
func (r *Registry) Age(v Version, now time.Time) time.Duration {
	return now.Sub(r.start) - time.Duration(v.began)
}

// With returns the version of an answer that had some status already when it arrived.
func (v Version) With(status Status) Version {
	v.initial = status
	return v
}

// Before reports whether v's call began before other's.
func (v Version) Before(other Version) bool { return v.began < other.began }

// Len returns the number of labels.
func (v Version) Len() int { return len(v.generations) }

// Status returns what the answer's own generations, and some that many answers have in common, say of it.
func (v Version) Status(common []*Generation) Status {
	status := v.initial
	for _, generations := range [...][]*Generation{common, v.generations} {
		for _, g := range generations {
			if g.purged.Load() > v.began {
				return Purged
			}
			if g.expired.Load() > v.began {
				status = Expired
			}
		}
	}
	return status
}
