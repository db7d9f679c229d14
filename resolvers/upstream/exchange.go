package upstream

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxHead bounds an answer's status line and headers.
const maxHead = 256 << 10

// scratch is the memory that one exchange needs and its result does not.
type scratch struct {
	request  []byte
	reader   *bufio.Reader
	response fasthttp.Response
}

var scratches = sync.Pool{New: func() any { return &scratch{reader: bufio.NewReader(nil)} }}

// exchange sends the request to one instance.
func (s *Service) exchange(ctx context.Context, r *Request, in *Instance) (Response, *resolvers.Error) {
	if err := ctx.Err(); err != nil {
		return Response{}, &resolvers.Error{Code: resolvers.Timeout, Delivery: resolvers.Unsent, Cause: err}
	}
	m, _ := scratches.Get().(*scratch)
	defer func() {
		m.response.ResetBody() // or a large buffer would wait along with the next call
		scratches.Put(m)
	}()
	m.request = s.appendRequest(ctx, m.request[:0], r, in, "application/json", "gzip")

	idle := &in.readers
	if r.Write {
		idle = &in.writers
	}
	c := idle.take()
	for r.Write && c != nil && !c.fresh() {
		c.discard()
		c = idle.take()
	}
	for ; ; c = nil {
		reused := c != nil
		if !reused {
			socket, err := in.dial(ctx)
			if err != nil {
				return Response{}, err
			}
			c = idle.adopt(socket)
		}
		reusable, err := c.roundTrip(ctx, m, s.ReplyLimit)
		if reusable {
			if r.Write {
				c.lastWrite = time.Now()
			}
			idle.put(c)
		} else {
			c.discard()
		}
		// The service closed an idle connection, silently or with a 408. A read
		// goes again on a new one, and so may a write of which no byte left.
		closed := err != nil && err.Code == resolvers.Unavailable || m.status() == http.StatusRequestTimeout
		if !reused || !closed || r.Write && (err == nil || err.Delivery != resolvers.Unsent) {
			return m.result(r, s.ReplyLimit, err)
		}
	}
}

// noStatus marks a response whose head has not been read; fasthttp reports 0 as 200.
const noStatus = -1

func (m *scratch) status() int { return max(0, m.response.StatusCode()) }

// roundTrip writes m's request and reads the answer into m.
func (c *conn) roundTrip(ctx context.Context, m *scratch, limit int) (reusable bool, failure *resolvers.Error) {
	m.response.Header.SetStatusCode(noStatus)
	deadline, _ := ctx.Deadline()
	_ = c.SetDeadline(deadline) // it fails only on a closed connection, and then so does the write
	stop := context.AfterFunc(ctx, func() { _ = c.SetDeadline(time.Unix(1, 0)) })
	defer func() { reusable = stop() && reusable }()
	sent, writeErr := c.Write(m.request)
	if sent == 0 {
		return false, broken(resolvers.Unavailable, resolvers.Unsent, writeErr)
	}
	// A service may refuse a request before it has read it all, so look for an answer in any case.
	m.reader.Reset(c.Conn)
	if _, err := m.reader.Peek(1); err != nil {
		return false, broken(resolvers.Unavailable, resolvers.Unclear, fmt.Errorf("no answer from %s: %w", c.RemoteAddr(), err))
	}
	reader := m.reader
	err := m.response.ReadLimitBody(reader, limit)
	if _, cramped := errors.AsType[*fasthttp.ErrSmallBuffer](err); cramped && len(m.response.Body()) == 0 {
		reader = bufio.NewReaderSize(m.reader, maxHead) // the head is still unread
		err = m.response.ReadLimitBody(reader, limit)
	}
	if err != nil {
		if !m.headRead() {
			m.response.Header.SetStatusCode(noStatus)
		}
		return false, unreadable(err, limit)
	}
	// After bytes left over, more may come, and be taken for the answer to the next caller's request.
	clean := writeErr == nil && reader.Buffered()+m.reader.Buffered() == 0
	return clean && !m.response.ConnectionClose() && m.status() >= http.StatusOK, nil
}

// headRead reports whether a failed read got as far as the body: fasthttp clears a head that it could not parse.
func (m *scratch) headRead() bool {
	return m.response.Header.ContentLength() != 0
}

// result copies the answer out of m.
func (m *scratch) result(r *Request, limit int, failure *resolvers.Error) (Response, *resolvers.Error) {
	head := &m.response.Header
	response := Response{Status: m.status()}
	if response.Status != 0 && (r.KeepHeader || !OK(response.Status) || r.KeepLinks && head.Peek("Link") != nil) {
		response.Header = m.header()
	}
	if r.KeepETag {
		response.ETag = string(head.Peek("Etag"))
	}
	if failure != nil {
		return response, failure
	}
	body := m.response.Body()
	if coding := head.ContentEncoding(); len(coding) == 0 || len(body) == 0 || string(coding) == "identity" {
		body = value.Copy(body)
	} else {
		var err error
		if body, err = m.response.BodyUncompressedWithLimit(limit); err != nil {
			return response, unreadable(err, limit)
		}
	}
	response.Body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	return response, nil
}

func (m *scratch) header() http.Header {
	header := http.Header{}
	m.response.Header.SetNoDefaultContentType(true)
	for name, value := range m.response.Header.All() {
		header.Add(string(name), string(value))
	}
	return header
}

func unreadable(err error, limit int) *resolvers.Error {
	if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		return TooLarge(limit)
	}
	failure := broken(resolvers.BadUpstreamData, resolvers.Unclear, err)
	// fasthttp quotes what it could not parse, which may be a cookie.
	reason, _, _ := strings.Cut(err.Error(), `"`)
	failure.Cause = errors.New("reading the reply: " + reason)
	return failure
}

// TooLarge returns the error for a reply or an event that is past limits.reply.
func TooLarge(limit int) *resolvers.Error {
	return resolvers.Errorf(resolvers.BadUpstreamData, "The service's reply is larger than limits.reply (%d bytes).", limit)
}

// broken returns the error of a connection, which is TIMEOUT when its deadline ended it.
func broken(code resolvers.Code, fate resolvers.DeliveryState, cause error) *resolvers.Error {
	if errors.Is(cause, os.ErrDeadlineExceeded) || errors.Is(cause, fasthttp.ErrTimeout) {
		code = resolvers.Timeout
	}
	return &resolvers.Error{Code: code, Delivery: fate, Cause: cause}
}
