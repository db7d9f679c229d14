package http1

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// A connection's buffer doubles from minBuffer as a request needs, and is kept for the next up to maxKept. An ordinary request fits in maxRequest.
const minBuffer, maxKept, maxRequest = 1 << 10, 8 << 10, 32 << 10

// firstBytes is how many bytes show that a request has begun, here as in net/http.
const firstBytes = 4

// requestReader reads a connection's requests, each whole before its handler runs.
type requestReader struct {
	conn             net.Conn
	path, remoteAddr string
	// timeout is how long a request may take to arrive, and due is when that ends.
	// The first request's time runs from the start. For later ones, due is zero until a read has to wait.
	timeout time.Duration
	due     time.Time

	// buffer holds what has been read, of which the first used bytes are the last request.
	buffer    []byte
	used      int
	body      body
	afterPost bool
}

type body struct{ bytes.Reader }

func (*body) Close() error { return nil }

func (r *requestReader) unread() []byte { return r.buffer[r.used:] }

// await returns once the next request has begun.
func (r *requestReader) await(idleTimeout time.Duration) error {
	r.buffer, r.used = slices.Delete(r.buffer, 0, r.used), 0
	if r.body.Reset(nil); len(r.buffer) == 0 && cap(r.buffer) > maxKept {
		r.buffer = nil
	}
	_ = r.conn.SetReadDeadline(cmp.Or(r.due, time.Now().Add(idleTimeout))) // it fails only on a closed connection, and then so does the read
	for len(r.buffer) < firstBytes {
		if err := r.read(); err != nil {
			return err
		}
	}
	if r.afterPost { // some clients put a line end after a body
		r.buffer = slices.Delete(r.buffer, 0, firstBytes-len(bytes.TrimLeft(r.buffer[:firstBytes], crlf)))
	}
	return nil
}

// next returns the request that has begun, or errNotOrdinary. Its body is valid until the next await.
func (r *requestReader) next(ctx context.Context) (*http.Request, error) {
	size, err := r.readHead()
	if err != nil {
		return nil, err
	}
	request, err := parseHead(r.buffer[:size])
	if err != nil || !isOrdinary(request, r.path) || request.ContentLength > int64(maxRequest-size) {
		return nil, errNotOrdinary
	}
	end := size + int(request.ContentLength)
	for len(r.buffer) < end {
		if err := r.readMore(); err != nil {
			return nil, err
		}
	}
	r.used, r.due, r.afterPost = end, time.Time{}, request.Method == http.MethodPost
	r.body.Reset(r.buffer[size:end])
	request.Body, request.RemoteAddr = &r.body, r.remoteAddr
	*request = *request.WithContext(ctx) // in place, so that the copy stays on the stack
	return request, nil
}

// readHead returns the size of the request's line and headers, up to the first empty line.
func (r *requestReader) readHead() (int, error) {
	for at := 0; ; {
		switch length := bytes.IndexByte(r.buffer[at:], '\n'); {
		case length < 0:
			if err := r.readMore(); err != nil {
				return 0, err
			}
		case length == 0 || r.buffer[at+length-1] != '\r':
			return 0, errNotOrdinary
		case length == 1:
			return at + len(crlf), nil
		default:
			at += length + 1
		}
	}
}

// readMore reads more of a request. One that is too large, too slow or cut off is not ordinary: net/http meets the same, and answers.
func (r *requestReader) readMore() error {
	if r.due.IsZero() {
		r.due = time.Now().Add(r.timeout)
		_ = r.conn.SetReadDeadline(r.due) // as in await
	}
	if len(r.buffer) >= maxRequest || r.read() != nil {
		return errNotOrdinary
	}
	return nil
}

func (r *requestReader) read() error {
	if len(r.buffer) == cap(r.buffer) {
		r.buffer = append(make([]byte, 0, max(minBuffer, 2*len(r.buffer))), r.buffer...)
	}
	n, err := io.ReadAtLeast(r.conn, r.buffer[len(r.buffer):cap(r.buffer)], 1)
	r.buffer = r.buffer[:len(r.buffer)+n]
	return err
}
