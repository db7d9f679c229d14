package http1

import (
	"context"
	"errors"
	"net"
	"net/http"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// conn is one client's connection, for as long as its requests are ordinary.
type conn struct {
	net.Conn
	server *Server
	// ctx ends when the client has gone.
	ctx    context.Context
	cancel context.CancelFunc
	// idle is set between requests. Whoever clears it decides whether another is served.
	idle atomic.Bool

	requests requestReader
	response response
	hangUp   hangUpWatch
}

func newConn(ctx context.Context, s *Server, accepted net.Conn) *conn {
	c := &conn{Conn: accepted, server: s}
	c.ctx, c.cancel = context.WithCancel(s.ConnContext(ctx, accepted))
	c.requests = requestReader{conn: accepted, path: s.Path, remoteAddr: accepted.RemoteAddr().String(), timeout: s.ReadTimeout, due: time.Now().Add(s.ReadTimeout)}
	c.response = response{conn: accepted, header: http.Header{}, onError: c.cancel, shuttingDown: &s.shuttingDown}
	c.hangUp.init(accepted, c.cancel)
	return c
}

func (c *conn) serve() {
	defer c.cancel()
	if c.hangUp.peek == nil { // it is no socket
		handOver(c.server.Server, c.Conn, nil, time.Time{})
	} else if err := c.serveOrdinary(); errors.Is(err, errNotOrdinary) {
		handOver(c.server.Server, c.Conn, c.requests.unread(), c.requests.due)
	} else {
		_ = c.Close() // all has been written
	}
}

// serveOrdinary answers requests, and returns why it has stopped.
func (c *conn) serveOrdinary() error {
	defer func() {
		if recovered := recover(); recovered != nil && recovered != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so too
			c.server.ErrorLog.Printf("panic serving %s: %v\n%s", c.RemoteAddr(), recovered, debug.Stack())
		}
	}()
	for {
		if err := c.awaitRequest(); err != nil {
			return err
		}
		c.server.ConnState(c.Conn, http.StateActive)
		if err := c.answer(); err != nil {
			return err
		}
		c.server.ConnState(c.Conn, http.StateIdle)
	}
}

func (c *conn) awaitRequest() error {
	if c.idle.Store(true); c.server.shuttingDown.Load() {
		return http.ErrServerClosed
	}
	if err := c.requests.await(c.server.IdleTimeout); err != nil {
		return err
	}
	if !c.idle.Swap(false) {
		return http.ErrServerClosed
	}
	return nil
}

func (c *conn) closeIfIdle() {
	if c.idle.Swap(false) {
		_ = c.Close() // its reader gets the error
	}
}

// answer serves one request. It returns nil if the connection can carry another.
func (c *conn) answer() error {
	r, err := c.requests.next(c.ctx)
	if err != nil {
		return err
	}
	c.response.begin(r.Close)
	c.hangUp.start()
	defer c.hangUp.stop()
	c.server.Handler.ServeHTTP(&c.response, r)
	return c.response.end()
}
