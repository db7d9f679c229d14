package transport

import (
	"io"

	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/internal/budget"
)

const (
	// reserveEvery is how many bytes are taken in between charges. A smaller reply costs none.
	reserveEvery = 64 << 10
	// maxRead bounds one read. Or each of a request's many calls could take in megabytes without a pause.
	maxRead = 256 << 10
)

// intake charges a reply to its request before each part of it is taken in, so that many
// large ones in flight cannot pass the request's memory limit before any of them is complete.
type intake struct {
	meter *budget.Meter
	// size is how much has been taken in, reserved the memory that the meter has allowed, and paced the bytes that it has been told of.
	size, reserved, paced int
}

// reserve charges for the memory of n more bytes.
func (in *intake) reserve(n int) error {
	// A body is held twice for a moment: as it was read, and as it is parsed.
	if owed := 2*(in.size+n) - in.reserved; owed > 2*reserveEvery {
		if err := in.meter.Reserve(owed); err != nil {
			return err
		}
		in.reserved += owed
	}
	return nil
}

// admit charges for the memory and the work of n more bytes. It may pause.
func (in *intake) admit(n int) error {
	err := in.reserve(n)
	if due := in.size + n - in.paced; err == nil && due > reserveEvery {
		in.paced += due
		in.meter.Received(due)
	}
	return err
}

// finish charges for the work of copying and parsing the whole reply. It may pause.
func (in *intake) finish() {
	if in.size > reserveEvery {
		in.meter.Received(in.size)
	}
}

func (in *intake) release() {
	if in.reserved > 0 {
		in.meter.Release(in.reserved)
	}
	*in = intake{}
}

type meteredReader struct {
	intake
	from io.Reader
}

func (r *meteredReader) Read(p []byte) (int, error) {
	p = p[:min(len(p), maxRead)]
	if err := r.admit(len(p)); err != nil {
		return 0, err
	}
	n, err := r.from.Read(p)
	r.size += n
	return n, err
}

// meteredBuffer collects up to limit bytes.
type meteredBuffer struct {
	intake
	limit int
	bytes []byte
}

func (b *meteredBuffer) Write(p []byte) (int, error) {
	if b.size+len(p) > b.limit {
		return 0, fasthttp.ErrBodyTooLarge
	}
	if err := b.admit(len(p)); err != nil {
		return 0, err
	}
	b.bytes, b.size = append(b.bytes, p...), b.size+len(p)
	return len(p), nil
}
