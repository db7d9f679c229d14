package value

import (
	"math/bits"
	"slices"
	"sync"
)

// A reply's bytes and index are most of what a request allocates. Using them
// again spares the collector, which shows on the `list` row of scripts/bench.
var (
	texts   recycler[byte]
	indexes recycler[node]
)

// Copy returns a copy of text for [Parse], in recycled memory if there is some.
func Copy(text []byte) []byte { return texts.clone(text) }

// Recycle gives up the whole document that v is part of, with the text that it was
// parsed from. Nothing may use either afterwards. It is never necessary.
func (v Value) Recycle() {
	if d := v.doc; d != nil {
		texts.put(d.json)
		indexes.put(d.nodes)
		d.json, d.nodes = nil, nil // so that a use of it panics, and shows no other reply
	}
}

// recycler keeps slices by capacity, in steps of a quarter of a power of two.
type recycler[T any] struct{ classes [4 * 24]sync.Pool }

// smallest is the length below which allocating is as cheap.
const smallest = 16

// class rounds a length up to a capacity. ok is false when there is no pool for it.
func (r *recycler[T]) class(n int) (pool *sync.Pool, capacity int, ok bool) {
	if n <= smallest {
		return nil, 0, false
	}
	shift := bits.Len(uint(n-1)) - 3
	quarters := (n-1)>>shift + 1 // from 5 to 8
	if i := 4*shift + quarters - 5; i < len(r.classes) {
		return &r.classes[i], quarters << shift, true
	}
	return nil, 0, false
}

func (r *recycler[T]) clone(from []T) []T {
	pool, capacity, ok := r.class(len(from))
	if !ok {
		return slices.Clone(from)
	}
	if used, ok := pool.Get().(*[]T); ok {
		return append((*used)[:0], from...)
	}
	return append(make([]T, 0, capacity), from...)
}

func (r *recycler[T]) put(used []T) {
	if pool, capacity, ok := r.class(cap(used)); ok && capacity == cap(used) {
		pool.Put(new(used))
	}
}
