package transport

import (
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"time"
)

// maxWriteIdle is below the keep-alive time of common servers, the shortest of which is 2 s.
const maxWriteIdle = time.Second

// conn is an HTTP/1.1 connection.
type conn struct {
	net.Conn
	// tcp is the connection beneath any TLS. interrupt closes it, which never blocks.
	tcp       net.Conn
	interrupt func()
	timer     *time.Timer
	// expired is guarded by the lock of the idleConns that the connection returns to.
	expired bool
	// lastWrite is when its last write was answered.
	lastWrite time.Time
}

// fitForWrite reports whether an idle connection can carry a write. One that meets a
// closing connection cannot be sent again, and so has an unknown outcome.
func (c *conn) fitForWrite() bool { return time.Since(c.lastWrite) < maxWriteIdle && !readable(c.tcp) }

func (c *conn) discard() {
	c.timer.Stop()
	_ = c.Close()
}

// idleConns is a stack of connections. Each has a timer for its age, so taking
// and returning one reads no clock.
type idleConns struct {
	mu     sync.Mutex
	conns  []*conn
	closed bool
}

func (idle *idleConns) adopt(socket net.Conn, maxAge time.Duration) *conn {
	c := &conn{Conn: socket, tcp: socket}
	if secured, ok := socket.(*tls.Conn); ok {
		c.tcp = secured.NetConn()
	}
	c.interrupt = func() { _ = c.tcp.Close() }
	c.timer = time.AfterFunc(maxAge, func() { idle.expire(c) })
	return c
}

func (idle *idleConns) take() *conn {
	idle.mu.Lock()
	defer idle.mu.Unlock()
	last := len(idle.conns) - 1
	if last < 0 {
		return nil
	}
	c := idle.conns[last]
	idle.conns = slices.Delete(idle.conns, last, last+1)
	return c
}

func (idle *idleConns) put(c *conn) {
	idle.mu.Lock()
	keep := !idle.closed && !c.expired
	if keep {
		idle.conns = append(idle.conns, c)
	}
	idle.mu.Unlock()
	if !keep {
		c.discard()
	}
}

func (idle *idleConns) expire(c *conn) {
	idle.mu.Lock()
	c.expired = true
	at := slices.Index(idle.conns, c)
	if at >= 0 {
		idle.conns = slices.Delete(idle.conns, at, at+1)
	}
	idle.mu.Unlock()
	if at >= 0 {
		_ = c.Close()
	}
}

func (idle *idleConns) close() {
	idle.mu.Lock()
	idle.closed = true
	idle.mu.Unlock()
	for c := idle.take(); c != nil; c = idle.take() {
		c.discard()
	}
}
