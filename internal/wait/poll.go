package wait

import (
	"os"
	"sync"
)

// pollPipe is nil at both ends if the process was out of descriptors.
var pollPipe = sync.OnceValues(func() (reader, writer *os.File) {
	reader, writer, _ = os.Pipe()
	return reader, writer
})

// ForPoll returns once Go has looked for network events, and so has woken the requests that wait for one.
// While any goroutine can run, it looks only every 10 ms. A sleep is no cure, since the collector, or
// work that was underestimated, may outlast it. So this waits for an event of its own: a byte in a pipe.
func ForPoll() {
	reader, writer := pollPipe()
	raw, err := reader.SyscallConn()
	if err != nil {
		return
	}
	var one [1]byte
	written := 0
	// The function runs before the wait, and again after it. Where pipes cannot be polled, nothing waits.
	_ = raw.Read(func(uintptr) (done bool) {
		if written > 0 {
			return true
		}
		written, _ = writer.Write(one[:])
		return written == 0
	})
	_, _ = reader.Read(one[:written])
}
