// Package memo is a table that stays within a size by forgetting what is least used.
//
// It is otter, instantiated once. Each instantiation takes seconds to compile,
// and takes them again in every package that can see its type.
package memo

import (
	"math"

	"github.com/maypok86/otter/v2"
)

// Table maps strings to values. It is safe for concurrent use.
type Table[V any] struct{ entries entries }

type entries interface {
	GetIfPresent(key string) (any, bool)
	Set(key string, value any) (any, bool)
	SetIfAbsent(key string, value any) (any, bool)
	Invalidate(key string) (any, bool)
}

// New returns a table whose entries weigh at most capacity in all.
func New[V any](capacity int, weigh func(key string, value V) int) Table[V] {
	return Table[V]{newEntries(capacity, func(key string, value any) int { return weigh(key, as[V](value)) })}
}

//go:noinline
func newEntries(capacity int, weigh func(string, any) int) entries {
	return otter.Must(&otter.Options[string, any]{
		MaximumWeight: uint64(capacity),
		Weigher:       func(key string, value any) uint32 { return uint32(min(weigh(key, value), math.MaxInt32)) },
		// Evicting in step with adding is what holds the bound under a flood.
		Executor: func(upkeep func()) { upkeep() },
	})
}

// Get returns a key's value, if the table has it.
func (t Table[V]) Get(key string) (V, bool) {
	value, ok := t.entries.GetIfPresent(key)
	return as[V](value), ok
}

// Set adds a value, or replaces one and weighs it again.
func (t Table[V]) Set(key string, value V) { t.entries.Set(key, value) }

// Add adds a value unless the key has one, and returns the one that it has then.
func (t Table[V]) Add(key string, value V) V {
	kept, _ := t.entries.SetIfAbsent(key, value)
	return as[V](kept)
}

// Delete removes a key, if the table has it.
func (t Table[V]) Delete(key string) { t.entries.Invalidate(key) }

func as[V any](value any) V {
	v, _ := value.(V)
	return v
}
