package transport

import (
	"io"

	"github.com/mainstay/mainstay/internal/budget"
)

// meteredReader charges a reply to its request as it arrives, so that many large ones
// in flight cannot pass the request's memory limit before any of them is complete.
type meteredReader struct {
	from  io.Reader
	meter *budget.Meter
	// read is how much has been read, and reserved how much the meter has allowed.
	read, reserved int
}

// reserveEvery is how many bytes are read between charges. A smaller reply costs none.
const reserveEvery = 64 << 10

// maxRead bounds one read, which is charged before it is made. Or each of a request's many calls could take in megabytes unpaced.
const maxRead = 256 << 10

func (r *meteredReader) Read(p []byte) (int, error) {
	p = p[:min(len(p), maxRead)]
	// A body is held twice for a moment: as it was read, and as it is parsed.
	if owed := 2*(r.read+len(p)) - r.reserved; owed > 2*reserveEvery {
		if err := r.meter.Reserve(owed); err != nil {
			return 0, err
		}
		r.reserved += owed
		r.meter.Received(owed / 2)
	}
	n, err := r.from.Read(p)
	r.read += n
	return n, err
}

func (r *meteredReader) release() {
	if r.reserved > 0 {
		r.meter.Release(r.reserved)
	}
	*r = meteredReader{}
}
