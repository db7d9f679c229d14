package http1

import (
	"net"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/socket"
)

// The wait before each look at the connection doubles from minWait up to maxWait.
const minWait, maxWait = 50 * time.Millisecond, 400 * time.Millisecond

// hangUpWatch notices that a client has left while its request runs. It looks at the socket
// now and then, so a quick request costs it no system call, and a waiting one no goroutine.
type hangUpWatch struct {
	peek     func() socket.State
	onHangUp func()

	mu    sync.Mutex
	timer *time.Timer
	// wait is 0 between requests.
	wait time.Duration
}

func (w *hangUpWatch) init(conn net.Conn, onHangUp func()) {
	w.peek, w.onHangUp = socket.Peeker(conn), onHangUp
}

func (w *hangUpWatch) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.wait = minWait; w.timer == nil {
		w.timer = time.AfterFunc(w.wait, w.look)
	} else {
		w.timer.Reset(w.wait)
	}
}

func (w *hangUpWatch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.wait = 0
	w.timer.Stop()
}

func (w *hangUpWatch) look() {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.wait == 0:
	case w.peek() == socket.Closed:
		w.onHangUp()
	default:
		w.wait = min(2*w.wait, maxWait)
		w.timer.Reset(w.wait)
	}
}
