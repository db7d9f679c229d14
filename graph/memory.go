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
	inbox         inbox
	alarm         alarm
	callsByKey    table[string, *pendingCall]
	subtreesByKey table[subtreeKey, *subtree]
	text          []byte

	nodes      slab[node]
	nodeLists  slab[*node]
	subtrees   slab[subtree]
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
		&m.nodes, &m.nodeLists, &m.subtrees, &m.states, &m.stateLists, &m.steps, &m.values,
		&m.indexes, &m.waiters, &m.calls, &m.callLists, &m.queues, &m.queueLists,
	} {
		s.reset()
	}
	m.pool.Put(m)
}

// forgetKeys keeps what follows from sharing a call or a subtree with what came before.
func (m *memory) forgetKeys() {
	m.callsByKey.reset()
	m.subtreesByKey.reset()
}

// table is a map that is made on first use.
type table[K comparable, V any] map[K]V

func (t *table[K, V]) put(key K, v V) {
	if *t == nil {
		*t = table[K, V]{}
	}
	(*t)[key] = v
}

// reset drops a large map, since clearing it would cost every later execution its size.
func (t *table[K, V]) reset() {
	if len(*t) > 256 {
		*t = nil
	}
	clear(*t)
}

// A slab allocates at most slabLimit items ahead of need, and keeps at most slabKept.
const slabLimit, slabKept = 1024, 4096

// slab hands out zero values from one array, which shows on the `nested` row of scripts/bench. A new slab has
// none, and allocates little ahead of need, since it may never serve again. Once reset, it has room for all that it gave.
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
	if need := s.given + s.given/8; s.given > cap(s.array) && need <= slabKept {
		s.array = make([]T, 0, need)
	}
	clear(s.array)
	s.array, s.given = s.array[:0], 0
}
