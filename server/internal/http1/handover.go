package http1

import (
	"errors"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// handOver has net/http serve a connection from which some bytes have been read. Their request must be whole by due.
func handOver(to *http.Server, conn net.Conn, unread []byte, due time.Time) {
	_ = conn.SetWriteDeadline(time.Time{}) // that of an earlier response may have passed
	listener := &oneConnListener{addr: conn.LocalAddr(), conn: &replayConn{Conn: conn, unread: unread, due: due}}
	if _ = to.Serve(listener); listener.conn != nil {
		_ = conn.Close() // the server is shutting down
	}
}

// oneConnListener accepts one connection, and is then closed.
type oneConnListener struct {
	addr net.Addr
	conn net.Conn
}

func (l *oneConnListener) Addr() net.Addr { return l.addr }
func (l *oneConnListener) Close() error   { return nil }

func (l *oneConnListener) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

// replayConn is a connection with some bytes put back.
type replayConn struct {
	net.Conn
	unread []byte
	// due caps the read deadline until something has been answered, or the request would get its time twice.
	due      time.Time
	answered atomic.Bool
}

// NetConn returns the connection that the listener accepted.
func (c *replayConn) NetConn() net.Conn { return c.Conn }

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil
	}
	return n, nil
}

func (c *replayConn) Write(p []byte) (int, error) {
	c.answered.Store(true)
	return c.Conn.Write(p)
}

func (c *replayConn) SetReadDeadline(at time.Time) error {
	if !c.due.IsZero() && at.After(c.due) && !c.answered.Load() {
		at = c.due
	}
	return c.Conn.SetReadDeadline(at)
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *replayConn) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}
