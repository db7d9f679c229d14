package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"golang.org/x/net/http2"
)

// sharedConn is an HTTP/2 connection, which closes when its last user is done.
type sharedConn struct {
	*http.ClientConn
	// users counts its requests, and the pool while that offers it. The transport's lock guards it.
	users int
	timer *time.Timer
}

// dialAttempt is a connection that is being opened. A burst of requests waits for it, and does not open one each.
type dialAttempt struct {
	done chan struct{}
	// err is set if the instance could not be reached, but not if only the dialing request ran out of time.
	err error
}

// acquire returns a connection with a stream reserved. It must be released.
func (t *HTTP2) acquire(ctx context.Context) (_ *sharedConn, reused bool, _ error) {
	for ctx.Err() == nil {
		t.mu.Lock()
		for _, c := range t.conns {
			if c.Reserve() == nil {
				c.users++
				t.mu.Unlock()
				return c, true, nil
			}
		}
		attempt := t.dialing
		if attempt == nil {
			attempt = &dialAttempt{done: make(chan struct{})}
			t.dialing = attempt
			t.mu.Unlock()
			c, err := t.add(ctx, attempt)
			return c, false, err
		}
		t.mu.Unlock()
		select {
		case <-attempt.done:
			if attempt.err != nil {
				return nil, false, attempt.err
			}
		case <-ctx.Done():
		}
	}
	return nil, false, ctx.Err()
}

// add opens a connection and offers it to the others.
func (t *HTTP2) add(ctx context.Context, attempt *dialAttempt) (*sharedConn, error) {
	defer close(attempt.done)
	conn, err := t.connect(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.dialing = nil; err != nil {
		if !outOfTime(ctx) {
			attempt.err = err
		}
		return nil, err
	}
	c := &sharedConn{ClientConn: conn, users: 1}
	if !t.closed {
		c.users, c.timer, t.conns = 2, time.AfterFunc(t.MaxAge, func() { t.retire(c) }), append(t.conns, c)
	}
	return c, nil
}

// retire stops offering a connection.
func (t *HTTP2) retire(c *sharedConn) {
	t.mu.Lock()
	t.conns = slices.DeleteFunc(t.conns, func(other *sharedConn) bool { return other == c })
	t.mu.Unlock()
	t.release(c)
}

func (t *HTTP2) release(c *sharedConn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if c.users--; c.users == 0 {
		go func() { _ = c.Close() }() // closing may block
	} else if c.Err() != nil && c.timer != nil && c.timer.Stop() {
		go t.retire(c)
	}
}

// Close implements [Transport].
func (t *HTTP2) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for _, c := range t.conns {
		if c.timer.Stop() {
			go t.retire(c)
		}
	}
}

// connect returns a connection with a stream reserved, once the service has sent its settings. Until then a
// request could pass its limit on streams, or go to a service that has refused the gateway's certificate.
func (t *HTTP2) connect(ctx context.Context) (*http.ClientConn, error) {
	socket, err := t.Dial(ctx)
	if err != nil {
		return nil, err
	}
	greeting := &greetingConn{Conn: socket, greeted: make(chan error, 1)}
	settings := &http.Transport{
		// To net/http the connection is in the clear, since Dial has seen to any TLS.
		DialContext: func(context.Context, string, string) (net.Conn, error) { return greeting, nil },
		Protocols:   new(http.Protocols), DisableCompression: true, MaxResponseHeaderBytes: maxHead,
		// The window bounds what a stream buffers for a slow subscriber. Pings find a connection that has died silently.
		HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: 512 << 10, SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
	}
	settings.Protocols.SetUnencryptedHTTP2(true)
	conn, err := settings.NewClientConn(ctx, "http", "service:80")
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	select {
	case err = <-greeting.greeted:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		err = conn.Reserve()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s did not start HTTP/2: %w", socket.RemoteAddr(), err)
	}
	return conn, nil
}

var errNotHTTP2 = errors.New("it speaks another protocol; remove `http2` from the service's settings")

// greetingConn tells when net/http has dealt with the service's first frame, which is when it reads a second time.
type greetingConn struct {
	net.Conn
	reads   int
	greeted chan error
}

func (c *greetingConn) Read(p []byte) (int, error) {
	if c.reads++; c.reads == 2 {
		c.greet(nil)
	}
	n, err := c.Conn.Read(p)
	const typeAt = 3 // in a frame's header
	if c.reads == 1 && (err != nil || n > typeAt && http2.FrameType(p[typeAt]) != http2.FrameSettings) {
		c.greet(cmp.Or(err, errNotHTTP2))
	}
	return n, err
}

func (c *greetingConn) Close() error {
	c.greet(net.ErrClosed)
	return c.Conn.Close()
}

// greet reports the first outcome, and drops any other.
func (c *greetingConn) greet(err error) {
	select {
	case c.greeted <- err:
	default:
	}
}
