package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/socket"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// maxWriteIdle is below the keep-alive time of common servers, the shortest of which is 2 s.
	// A write that meets a closing connection cannot be sent again, so its outcome is unknown.
	maxWriteIdle = time.Second
	// maxPeekWait bounds the look at what arrived on an idle connection, which may be only a part of a TLS record.
	maxPeekWait = 50 * time.Millisecond
)

var errUnsolicited = errors.New("the service sent more responses than it got requests, so this one may be another call's")

// HTTP1 is the HTTP/1.1 [Transport]. fasthttp parses the responses, but the connections
// are ours: its client resends on its own, and can say neither whether a failed request
// was sent nor whether an idle connection is still open. A write's outcome turns on both.
//
// Only their order ties HTTP/1.1's responses to requests, so a response that nobody asked
// for would be taken for the next caller's. A connection that has had any unsolicited bytes is
// never used again, and once those were a response, no connection to the instance is.
type HTTP1 struct {
	// Dial opens a connection, and completes its TLS handshake if it has one.
	Dial func(context.Context) (net.Conn, error)
	// MaxAge is how long a connection is used.
	MaxAge time.Duration
	Logger *slog.Logger

	// Writes have connections of their own, which they give up sooner: see maxWriteIdle.
	reads, writes idleConns
	// singleUse is set once the instance has sent an unsolicited response.
	singleUse atomic.Bool
}

// Close implements [Transport].
func (t *HTTP1) Close() {
	t.reads.close()
	t.writes.close()
}

// RoundTrip implements [Transport].
func (t *HTTP1) RoundTrip(ctx context.Context, r Request) (Response, *resolvers.Error) {
	if err := ctx.Err(); err != nil {
		return Response{}, connError(ctx, resolvers.Unsent, err)
	}
	x, idle := newExchange(&r, t.singleUse.Load()), &t.reads
	if r.Write {
		idle = &t.writes
	}
	var c *conn
	if !r.Stream { // a stream keeps its exchange, and has a connection of its own
		defer x.release()
		c = t.take(idle, x, r.Write)
	}
	for ; c != nil; c = t.take(idle, x, r.Write) {
		err := t.exchange(ctx, &r, x, c, idle, true)
		if isNotQuiet(err) {
			continue
		}
		// The connection had gone bad while idle: it was closed, silently or with a 408, or it brought
		// something that is not our response. A read goes again on a new one, and so may a write of which no byte left.
		stale := x.status == 0 && err.Code != resolvers.Timeout || x.status == http.StatusRequestTimeout
		if !stale || r.Write && (err == nil || err.Delivery != resolvers.Unsent) {
			return x.result(&r, err)
		}
		break
	}
	dialed, err := t.Dial(ctx)
	if err != nil {
		return Response{}, connError(ctx, resolvers.Unsent, err)
	}
	if r.Stream {
		return x.stream(ctx, dialed, r.Limit)
	}
	return x.result(&r, t.exchange(ctx, &r, x, idle.adopt(dialed, t.MaxAge), idle, false))
}

// exchange runs x on a connection, which it then closes or returns to idle.
func (t *HTTP1) exchange(ctx context.Context, r *Request, x *exchange, c *conn, idle *idleConns, reused bool) *resolvers.Error {
	write := c.writeIfQuiet
	if !reused {
		write = c.Write
	}
	c.watch.begin(ctx)
	err := x.run(ctx, c.Conn, write, r.Limit)
	open := c.watch.end()
	if isNotQuiet(err) {
		t.retire(c, x)
		return err
	} else if err != nil {
		c.discard()
		return err
	}
	leftover, silent := x.leftover(c)
	doubled := t.noteUnsolicited(leftover)
	if x.answersEarlierRequest(c, r) {
		c.discard()
		x.status = 0
		return resolvers.Wrap(resolvers.BadUpstreamData, errUnsolicited)
	}
	if open && silent && x.allowsReuse() && !t.singleUse.Load() {
		if r.Write {
			c.lastWrite = time.Now()
		}
		idle.put(c)
		return nil
	}
	c.discard()
	// On a reused connection, the first of two responses may be a late copy of an earlier one.
	if reused && (doubled || !r.Write && t.singleUse.Load()) {
		x.status = 0
		return resolvers.Wrap(resolvers.BadUpstreamData, errUnsolicited)
	}
	return nil
}

// isNotQuiet reports whether nothing was sent, because something has happened on the connection since its last response.
func isNotQuiet(err *resolvers.Error) bool {
	return err != nil && errors.Is(err.Cause, socket.ErrNotQuiet)
}

// take returns an idle connection that may carry the request, or nil.
func (t *HTTP1) take(idle *idleConns, x *exchange, write bool) *conn {
	for c := idle.take(); c != nil; c = idle.take() {
		if !t.singleUse.Load() && (!write || time.Since(c.lastWrite) < maxWriteIdle) {
			return c
		}
		t.retire(c, x)
	}
	return nil
}

// retire closes an idle connection, after a look at anything that has arrived on it.
func (t *HTTP1) retire(c *conn, x *exchange) {
	if c.readable() {
		x.reader.Reset(c.Conn)
		text, _ := c.unsolicited(x.reader, maxPeekWait)
		t.noteUnsolicited(text)
	}
	c.discard()
}

// noteUnsolicited reports whether unsolicited bytes hold a response, and if so stops the reuse of
// connections: another such response could arrive just after a request, where it cannot be detected.
// The 408 with which some servers close an idle connection does not count, since it is nobody's data.
func (t *HTTP1) noteUnsolicited(text []byte) bool {
	_, statusLine, isResponse := bytes.Cut(text, []byte("HTTP/1."))
	if !isResponse || len(statusLine) > 0 && bytes.HasPrefix(statusLine[1:], []byte(" 408")) {
		return false
	}
	if t.singleUse.CompareAndSwap(false, true) {
		t.Logger.Warn("the instance sent a response that nobody asked for, so each call now gets a new connection; fix the service, then restart the gateway")
	}
	return true
}

// connError returns the error of a connection, which is TIMEOUT when the end of ctx caused it.
func connError(ctx context.Context, delivery resolvers.DeliveryState, cause error) *resolvers.Error {
	if outOfTime(ctx) {
		return &resolvers.Error{Code: resolvers.Timeout, Delivery: delivery, Cause: fmt.Errorf("out of time: %w", cause)}
	}
	return &resolvers.Error{Code: resolvers.Unavailable, Delivery: delivery, Cause: cause}
}

// outOfTime reports whether ctx has ended. A dial gives up at the deadline, which may be a moment before ctx notices.
func outOfTime(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && time.Until(deadline) <= 0
}
