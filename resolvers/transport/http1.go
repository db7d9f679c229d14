package transport

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// HTTP1 is the HTTP/1.1 [Transport]. fasthttp parses the responses, but the connections
// are ours: its client resends on its own, and can say neither whether a failed request
// was sent nor whether an idle connection is still open. A write's outcome turns on both.
type HTTP1 struct {
	// Dial opens a connection, and completes its TLS handshake if it has one.
	Dial func(context.Context) (net.Conn, error)
	// MaxAge is how long a connection is used.
	MaxAge time.Duration

	// Writes have connections of their own, which they give up sooner: see maxWriteIdle.
	reads, writes idleConns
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
	x := newExchange(&r)
	if r.Stream {
		return t.stream(ctx, &r, x)
	}
	defer x.release()

	idle := &t.reads
	if r.Write {
		idle = &t.writes
	}
	c := idle.take()
	for r.Write && c != nil && !c.fitForWrite() {
		c.discard()
		c = idle.take()
	}
	for ; ; c = nil {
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
		if stop() && err == nil && x.leftConnReusable() {
			if r.Write {
				c.lastWrite = time.Now()
			}
			idle.put(c)
		} else {
			c.discard()
		}
		// The service closed an idle connection, silently or with a 408. A read
		// goes again on a new one, and so may a write of which no byte left.
		closed := err != nil && err.Code == resolvers.Unavailable || x.status == http.StatusRequestTimeout
		if !reused || !closed || r.Write && (err == nil || err.Delivery != resolvers.Unsent) {
			return x.result(&r, err)
		}
	}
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
