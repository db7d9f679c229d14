package graph

import (
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/value"
)

// memory is all that one execution allocates, apart from its requests. It counts its
// users: the operation, each running call, and whatever a guard retains. When the
// last has released it, it serves another execution, and its replies are recycled.
type memory struct {
	pool      *sync.Pool
	users     atomic.Int32
	execution execution
	// A call or the alarm may wake the inbox late. That costs the next execution one idle turn.
	inbox      inbox
	alarm      alarm
	callsByKey map[string]*pendingCall
	text       []byte

	nodes      slab[node]
	nodeLists  slab[*node]
	states     slab[fieldState]
	stateLists slab[*fieldState]
	steps      slab[step]
	values     slab[value.Value]
	indexes    slab[int]
	waiters    slab[waiter]
	calls      slab[pendingCall]
	callLists  slab[*pendingCall]
	queues     slab[queue]
	queueLists slab[*queue]
}

// takeMemory returns memory with one user.
func (e *Engine) takeMemory() *memory {
	m, ok := e.memories.Get().(*memory)
	if !ok {
		m = &memory{pool: &e.memories, inbox: inbox{signal: make(chan struct{}, 1)}}
	}
	m.retain()
	return m
}

func (m *memory) retain() { m.users.Add(1) }

func (m *memory) release() {
	if m.users.Add(-1) > 0 {
		return
	}
	for _, c := range m.execution.scheduler.calls {
		if c.reply != nil {
			c.reply.Document.Recycle()
		}
	}
	m.execution = execution{}
	m.inbox.reset()
	m.forgetKeys()
	for _, s := range [...]interface{ reset() }{
		&m.nodes, &m.nodeLists, &m.states, &m.stateLists, &m.steps, &m.values,
		&m.indexes, &m.waiters, &m.calls, &m.callLists, &m.queues, &m.queueLists,
	} {
		s.reset()
	}
	m.pool.Put(m)
}

// rememberKey lets later requests with the same key, unless it is "", find a call.
func (m *memory) rememberKey(key string, c *pendingCall) {
	if key == "" {
		return
	}
	if m.callsByKey == nil {
		m.callsByKey = map[string]*pendingCall{}
	}
	m.callsByKey[key] = c
}

// forgetKeys drops a large map, since clearing it would cost every later execution its size.
func (m *memory) forgetKeys() {
	if len(m.callsByKey) > 64 {
		m.callsByKey = nil
	}
	clear(m.callsByKey)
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
