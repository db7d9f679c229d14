// Package buffer lends byte slices for text that is needed only briefly.
// Growing new ones would show on the `connection` row of scripts/bench wide.
package buffer

import "sync"

// Buffer is an empty slice, with the capacity that earlier users have given it.
type Buffer []byte

var pool = sync.Pool{New: func() any { return new(Buffer) }}

// maxKept is the capacity of the largest buffer that is used again.
const maxKept = 1 << 20

// Get returns a buffer. Store a grown slice back in it, so that its next user need not grow it again.
func Get() *Buffer {
	b, _ := pool.Get().(*Buffer)
	return b
}

// Release gives up the buffer. Nothing may refer to its bytes afterwards.
func (b *Buffer) Release() {
	if *b = (*b)[:0]; cap(*b) <= maxKept {
		pool.Put(b)
	}
}
