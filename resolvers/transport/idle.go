package transport

import (
	"net"
	"slices"
	"sync"
	"time"
)

// idleConns is a stack of connections. Each has a timer for its age, so taking
// and returning one reads no clock.
type idleConns struct {
	mu     sync.Mutex
	conns  []*conn
	closed bool
}

func (idle *idleConns) adopt(socket net.Conn, maxAge time.Duration) *conn {
	c := newConn(socket)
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
