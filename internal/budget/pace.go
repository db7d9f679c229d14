package budget

import (
	"os"
	"sync"
	"time"
)

const (
	// freeWork is how long a request runs before it is paced.
	freeWork = 10 * time.Millisecond
	// maxWorkSlice is the most that one stretch of work counts as.
	maxWorkSlice = 4 * time.Millisecond
	// A call's goroutine mostly waits, so the clock cannot measure its work. These are about what a call and a byte of its reply take.
	workPerCall, workPerByte = 40 * time.Microsecond, time.Nanosecond
	// pollEvery is how much a heavy request works before it lets Go look for network events.
	pollEvery = 500 * time.Microsecond
)

// pause makes a heavy request wait its turn after some work.
func (b *Budget) pause(worked time.Duration) {
	b.pacing.Lock()
	defer b.pacing.Unlock()
	time.Sleep(b.pool.processors.ReserveN(time.Now(), int(worked/time.Microsecond)).Delay())
	if b.unpolled += worked; b.unpolled >= pollEvery {
		b.unpolled = 0
		awaitPoll()
	}
}

// pollPipe is nil at both ends if the process was out of descriptors.
var pollPipe = sync.OnceValues(func() (reader, writer *os.File) {
	reader, writer, _ = os.Pipe()
	return reader, writer
})

// awaitPoll returns once Go has looked for network events, and so has woken the requests that wait for one.
// While any goroutine can run, it looks only every 10 ms. A sleep is no cure, since the collector, or
// work that was underestimated, may outlast it. So this waits for an event of its own: a byte in a pipe.
func awaitPoll() {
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
