package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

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
	x := newExchange(&r, t.singleUse.Load())
	if r.Stream {
		return t.stream(ctx, &r, x)
	}
	defer x.release()

	idle := &t.reads
	if r.Write {
		idle = &t.writes
	}
	for c := t.take(idle, x, r.Write); ; c = nil {
		reused := c != nil
		if !reused {
			socket, err := t.Dial(ctx)
			if err != nil {
				return Response{}, connError(ctx, resolvers.Unsent, err)
			}
			c = idle.adopt(socket, t.MaxAge)
		}
		stop := context.AfterFunc(ctx, c.interrupt)
		err := x.run(ctx, c.Conn, r.Limit)
		var leftover []byte
		reusable := stop() && err == nil
		if err == nil {
			var silent bool
			leftover, silent = x.leftover(c)
			reusable = reusable && silent && x.allowsReuse()
		}
		// On a connection with a past, the first of two responses may be a late copy of an earlier one.
		if doubled := t.noteUnsolicited(leftover); reused && (doubled || !r.Write && t.singleUse.Load()) {
			x.status, err = 0, resolvers.Wrap(resolvers.BadUpstreamData, errUnsolicited)
		}
		if reusable && !t.singleUse.Load() {
			if r.Write {
				c.lastWrite = time.Now()
			}
			idle.put(c)
		} else {
			c.discard()
		}
		// The connection had gone bad while idle: it was closed, silently or with a 408, or it brought
		// something that is not our response. A read goes again on a new one, and so may a write of which no byte left.
		stale := reused && (x.status == 0 && err.Code != resolvers.Timeout || x.status == http.StatusRequestTimeout)
		if !stale || r.Write && (err == nil || err.Delivery != resolvers.Unsent) {
			return x.result(&r, err)
		}
	}
}

// take returns an idle connection on which nothing has happened since its last response, or nil.
func (t *HTTP1) take(idle *idleConns, x *exchange, write bool) *conn {
	for c := idle.take(); c != nil; c = idle.take() {
		if c.readable() {
			x.reader.Reset(c.Conn)
			text, _ := c.unsolicited(x.reader, maxPeekWait)
			t.noteUnsolicited(text)
		} else if !t.singleUse.Load() && (!write || time.Since(c.lastWrite) < maxWriteIdle) {
			return c
		}
		c.discard()
	}
	return nil
}

// noteUnsolicited reports whether unsolicited bytes hold a response, and if so stops the reuse of
// connections: another such response could arrive just after a request, where nothing would give it away.
// The 408 with which some servers close an idle connection does not count, since it is nobody's data.
func (t *HTTP1) noteUnsolicited(text []byte) bool {
	_, statusLine, isResponse := bytes.Cut(text, []byte("HTTP/1."))
	if !isResponse || len(statusLine) > 0 && bytes.HasPrefix(statusLine[1:], []byte(" 408")) {
		return false
	}
	if t.singleUse.CompareAndSwap(false, true) {
		t.Logger.Warn("the instance sent a response that nobody asked for, so each call now gets a new connection; mend the service, then restart the gateway")
	}
	return true
}

// stream makes the exchange on a connection of its own, which lasts as long as the body.
func (t *HTTP1) stream(ctx context.Context, r *Request, x *exchange) (Response, *resolvers.Error) {
	socket, err := t.Dial(ctx)
	if err != nil {
		return Response{}, connError(ctx, resolvers.Unsent, err)
	}
	body := &streamBody{Reader: http.NoBody, socket: socket, stop: context.AfterFunc(ctx, func() { _ = socket.Close() })}
	failure := x.run(ctx, socket, r.Limit)
	if x.response.IsBodyStream() {
		body.Reader = x.response.BodyStream()
	}
	response := Response{Status: x.status, Header: x.header()}
	if failure == nil && OK(x.status) {
		response.Stream = body
		return response, nil
	}
	defer func() { _ = body.Close() }()
	response.Body, _ = io.ReadAll(io.LimitReader(body, int64(r.Limit))) // the status stands without it
	return response, failure
}

// streamBody is a body that closes its connection, and does not first read to an end that may never come.
type streamBody struct {
	io.Reader
	socket net.Conn
	stop   func() bool
}

func (b *streamBody) Close() error {
	b.stop()
	return b.socket.Close()
}

// connError returns the error of a connection, which is TIMEOUT when the end of ctx caused it.
func connError(ctx context.Context, delivery resolvers.DeliveryState, cause error) *resolvers.Error {
	// A dial gives up at the deadline, which may be a moment before ctx notices.
	if deadline, ok := ctx.Deadline(); ctx.Err() != nil || ok && time.Until(deadline) <= 0 {
		return &resolvers.Error{Code: resolvers.Timeout, Delivery: delivery, Cause: fmt.Errorf("out of time: %w", cause)}
	}
	return &resolvers.Error{Code: resolvers.Unavailable, Delivery: delivery, Cause: cause}
}
