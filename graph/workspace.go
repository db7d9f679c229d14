package graph

import (
	"time"

	"github.com/mainstay/mainstay/internal/value"
)

// workspace is the memory of one execution. When nothing can see it any more it
// serves another, so a usual page allocates little beyond its requests. That spares
// the collector and the processor's cache, which shows in BenchmarkExecute.
type workspace struct {
	current execution
	// A call or the timer may wake the inbox late. The next execution only looks once more for news.
	inbox inbox
	timer *time.Timer
	byKey map[string]*flight
	text  []byte

	slabs struct {
		nodes      slab[node]
		nodeLists  slab[*node]
		states     slab[fieldState]
		stateLists slab[*fieldState]
		steps      slab[step]
		parents    slab[value.Value]
		places     slab[int]
		waiters    slab[waiter]
		flights    slab[flight]
		queues     slab[*flight]
		lanes      slab[lane]
		laneLists  slab[*lane]
	}
}

func (e *Engine) workspace() *workspace {
	if w, ok := e.workspaces.Get().(*workspace); ok {
		return w
	}
	return &workspace{inbox: inbox{signal: make(chan struct{}, 1)}}
}

// Retain counts one more user of the execution's memory.
func (x *execution) Retain() { x.users.Add(1) }

// Release ends one use of the execution's memory. The last one recycles it, with the replies.
func (x *execution) Release() {
	if x.users.Add(-1) > 0 {
		return
	}
	fs, w, e := &x.flights, x.workspace, x.op.engine
	for _, f := range fs.open {
		if f.reply != nil {
			f.reply.Document.Recycle()
		}
	}
	w.current = execution{}
	w.inbox.empty()
	w.forgetKeys()
	s := &w.slabs
	for _, one := range [...]interface{ reset() }{
		&s.nodes, &s.nodeLists, &s.states, &s.stateLists, &s.steps, &s.parents,
		&s.places, &s.waiters, &s.flights, &s.queues, &s.lanes, &s.laneLists,
	} {
		one.reset()
	}
	e.workspaces.Put(w)
}

// forgetKeys drops a large map, since clearing it would cost every later execution its size.
func (w *workspace) forgetKeys() {
	if len(w.byKey) > 64 {
		w.byKey = nil
	}
	clear(w.byKey)
}

// slabLimit is the most items that a slab allocates ahead of need, or keeps.
const slabLimit = 1024

// slab hands out zero values from one array. A new slab has none, and allocates little
// ahead of need, since it may never serve again. Once reset, it has room for all that it gave.
type slab[T any] struct {
	array []T
	given int
}

func (s *slab[T]) take(n int) []T {
	if n > slabLimit {
		return make([]T, n)
	}
	if n > cap(s.array)-len(s.array) {
		s.array = make([]T, 0, max(n, min(s.given/4, slabLimit)))
	}
	from := len(s.array)
	s.array, s.given = s.array[:from+n], s.given+n
	return s.array[from : from+n : from+n]
}

func (s *slab[T]) hold(item T) *T {
	place := &s.take(1)[0]
	*place = item
	return place
}

// grow is [slices.Grow], with any new memory taken from the slab.
func (s *slab[T]) grow(list []T, n int) []T {
	if need := len(list) + n; need > cap(list) {
		return append(s.take(max(need, 2*cap(list), 2))[:0], list...)
	}
	return list
}

func (s *slab[T]) append(list []T, item T) []T { return append(s.grow(list, 1), item) }

func (s *slab[T]) reset() {
	if need := min(s.given, slabLimit); need > cap(s.array) {
		s.array = make([]T, 0, need)
	}
	clear(s.array)
	s.array, s.given = s.array[:0], 0
}
