package transport

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxHead bounds a response's status line and headers.
const maxHead = 256 << 10

// exchange is one HTTP/1.1 request and its response, in memory that later ones use again.
type exchange struct {
	request []byte
	// reader reads the connection. parser is the same, or a larger buffer in front of it.
	reader, parser *bufio.Reader
	metered        meteredReader
	response       fasthttp.Response
	chunks         bytes.Buffer
	// status is 0 until the response's head has been read.
	status int
	// sentWhole is set when all of the request was written.
	sentWhole bool
}

var exchanges = sync.Pool{New: func() any { return &exchange{reader: bufio.NewReader(nil)} }}

// newExchange encodes a request. last tells the service that no other will follow on its connection.
func newExchange(r *Request, last bool) *exchange {
	x, _ := exchanges.Get().(*exchange)
	text := append(append(append(append(x.request[:0], r.Method...), ' '), r.Target...), " HTTP/1.1\r\n"...)
	for _, h := range r.Headers {
		text = h.Append(text)
	}
	if last {
		text = append(text, "Connection: close\r\n"...)
	}
	if r.Body != "" || r.Method != http.MethodGet {
		text = append(strconv.AppendInt(append(text, "Content-Length: "...), int64(len(r.Body)), 10), "\r\n"...)
	}
	x.metered.meter = r.Meter
	x.request, x.response.StreamBody = append(append(text, "\r\n"...), r.Body...), r.Stream
	return x
}

func (x *exchange) release() {
	x.metered.release()
	x.response.ResetBody() // or a large buffer would wait in the pool too
	if x.metered.from = nil; x.chunks.Cap() > maxKeptChunks {
		x.chunks = bytes.Buffer{}
	}
	exchanges.Put(x)
}

// run writes the request and reads the response. The caller closes the connection if ctx ends.
func (x *exchange) run(ctx context.Context, c net.Conn, write func([]byte) (int, error), limit int) *resolvers.Error {
	x.status = 0
	sent, writeErr := write(x.request)
	if sent == 0 {
		return connError(ctx, resolvers.Unsent, writeErr)
	}
	// A service may refuse a request before it has read it all, so look for a response in any case.
	x.metered.from = c
	x.reader.Reset(&x.metered)
	if _, err := x.reader.Peek(1); refusedCertificate(err) {
		return connError(ctx, resolvers.Unsent, fmt.Errorf("%s refused the gateway's certificate: %w", c.RemoteAddr(), err))
	} else if err != nil {
		return connError(ctx, resolvers.Unclear, fmt.Errorf("no answer from %s: %w", c.RemoteAddr(), err))
	}
	x.parser, x.sentWhole = x.reader, writeErr == nil
	err := x.readResponse(limit)
	// fasthttp clears a head that it could not parse, so a length shows that only the body failed.
	if err == nil || x.response.Header.ContentLength() != 0 {
		x.status = x.response.StatusCode()
	}
	if err == nil {
		return nil
	}
	failure := unreadable(err, limit)
	if ctx.Err() != nil {
		failure.Code, failure.Message = resolvers.Timeout, ""
	}
	return failure
}

// stream runs the exchange on a connection that lasts as long as the body. Closing
// the body closes the connection, without first reading to an end that may never come.
func (x *exchange) stream(ctx context.Context, c net.Conn, limit int) (Response, *resolvers.Error) {
	context.AfterFunc(ctx, func() { _ = c.Close() })
	failure := x.run(ctx, c, c.Write, limit)
	response, body := Response{Status: x.status, Header: x.header()}, cmp.Or[io.Reader](x.response.BodyStream(), http.NoBody)
	if failure == nil && OK(x.status) {
		response.Stream = struct {
			io.Reader
			io.Closer
		}{body, c}
		return response, nil
	}
	response.Body, _ = io.ReadAll(io.LimitReader(body, int64(limit))) // the status stands without it
	_ = c.Close()
	return response, failure
}

// leftover returns what was read from the socket along with the response, and reports whether
// that is nothing at all. TLS has a buffer of its own, which only a read can look into.
func (x *exchange) leftover(c *conn) (text []byte, silent bool) {
	if c.Conn == c.tcp && x.parser.Buffered()+x.reader.Buffered() == 0 {
		return nil, true
	}
	return c.unsolicited(x.parser, -time.Second)
}

// answersEarlierRequest reports whether the response echoes the request id of the connection's previous
// exchange in place of its own, and notes the id for the next. A cache in front of the service can do that
// too, and so it costs only this connection: a read goes again on a new one, which has had no other request.
func (x *exchange) answersEarlierRequest(c *conn, r *Request) bool {
	echo, previous := x.response.Header.Peek(RequestID), c.echoed
	if c.echoed = ""; len(echo) == 0 {
		return false
	}
	if id := r.Headers.Get(RequestID); string(echo) == id {
		c.echoed = id
		return false
	}
	return string(echo) == previous
}

// allowsReuse reports whether, after a run that succeeded, HTTP lets the connection carry another request.
func (x *exchange) allowsReuse() bool {
	return x.sentWhole && !x.response.ConnectionClose() &&
		x.status >= http.StatusOK && x.status != http.StatusRequestTimeout && x.status != http.StatusMisdirectedRequest
}

// result copies the response out of the exchange's memory.
func (x *exchange) result(r *Request, failure *resolvers.Error) (Response, *resolvers.Error) {
	head, response := &x.response.Header, Response{Status: x.status}
	if r.Keep.Header || !OK(x.status) || r.Keep.Links && head.Peek("Link") != nil {
		response.Header = x.header()
	}
	if r.Keep.ETag {
		response.ETag = string(head.Peek("Etag"))
	}
	if failure != nil {
		return response, failure
	}
	x.metered.finish()
	head.SetNoDefaultContentType(true)
	response.Body, failure = decode(value.Copy(x.response.Body()), head.ContentEncoding(), head.ContentType(), r)
	return response, failure
}

func (x *exchange) header() http.Header {
	if x.status == 0 {
		return nil // what is there belongs to an earlier exchange
	}
	header := http.Header{}
	x.response.Header.SetNoDefaultContentType(true)
	for name, value := range x.response.Header.All() {
		header.Add(string(name), string(value))
	}
	return header
}

func unreadable(err error, limit int) *resolvers.Error {
	if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		return TooLarge(limit)
	}
	if refusal := resolvers.Coded(err); refusal != nil {
		return refusal
	}
	// fasthttp quotes what it could not parse, which may be a cookie.
	reason, _, _ := strings.Cut(err.Error(), `"`)
	return resolvers.Wrap(resolvers.BadUpstreamData, errors.New("reading the reply: "+reason))
}
