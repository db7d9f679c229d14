package connection

import "sync"

// buffer holds JSON for the length of one call. Growing new ones was most of what
// a connection allocated, which shows on the `connection` row of scripts/bench wide.
type buffer []byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// maxPooled is the size of the largest buffer that is used again.
const maxPooled = 1 << 20

func newBuffer() *buffer {
	b, _ := buffers.Get().(*buffer)
	return b
}

// release gives up the buffer. Nothing may refer to its bytes afterwards.
func (b *buffer) release() {
	if *b = (*b)[:0]; cap(*b) <= maxPooled {
		buffers.Put(b)
	}
}
