package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http2"

	"github.com/mainstay/mainstay/resolvers"
)

// HTTP2 is the HTTP/2 [Transport], on net/http's [http.ClientConn], which never resends a request.
// [http.Transport] does: after GOAWAY or REFUSED_STREAM, and for a request with no body even after
// PROTOCOL_ERROR, by when the service may have acted on it. So the connections are pooled here.
type HTTP2 struct {
	// Dial opens a connection, and completes its TLS handshake if it has one.
	Dial func(context.Context) (net.Conn, error)
	// Scheme is http or https.
	Scheme string
	// MaxAge is how long a connection takes new requests.
	MaxAge time.Duration

	mu      sync.Mutex
	conns   []*sharedConn
	dialing *dialAttempt
	closed  bool
}

// maxTries bounds how often a request is offered to connections that turn out to be closing.
const maxTries = 3

// RoundTrip implements [Transport].
func (t *HTTP2) RoundTrip(ctx context.Context, r Request) (Response, *resolvers.Error) {
	target, err := url.ParseRequestURI(r.Target)
	if err != nil {
		return Response{}, &resolvers.Error{Code: resolvers.BadUpstreamData, Delivery: resolvers.Unsent, Cause: WithoutURL(err)}
	}
	target.Scheme, target.Host = t.Scheme, r.Headers.Get("Host")
	for try := 1; ; try++ {
		c, reused, err := t.acquire(ctx)
		if err != nil {
			return Response{}, connError(ctx, resolvers.Unsent, err)
		}
		response, delivery, err := send(ctx, c.ClientConn, target, &r) //nolint:bodyclose // receive closes it
		if err == nil {
			return receive(ctx, response, &r, func() { t.release(c) })
		}
		if t.release(c); isTooLargeToSend(err) { // which is no fault of the instance's, like a 431
			return Response{}, &resolvers.Error{Code: resolvers.BadUserInput, Delivery: resolvers.Unsent, Cause: err}
		}
		// As in HTTP/1.1, a read that met a closing connection goes again, and so may a write of which no byte left.
		_, onlyThisStream := errors.AsType[http2.StreamError](err)
		again := delivery == resolvers.Unsent || !r.Write && (delivery == resolvers.Refused || reused && !onlyThisStream)
		if !again || try == maxTries || ctx.Err() != nil {
			return Response{}, connError(ctx, delivery, err)
		}
	}
}

// send makes one attempt on a connection that has a stream reserved. With an error, it says how far the request got.
func send(ctx context.Context, c *http.ClientConn, target *url.URL, r *Request) (*http.Response, resolvers.DeliveryState, error) {
	var begun atomic.Bool
	if r.Write {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaderField: func(string, []string) { begun.Store(true) }})
	}
	request := http.Request{Method: r.Method, URL: target, Header: r.Headers.withoutHost(), ContentLength: int64(len(r.Body))}
	if r.Body != "" {
		request.Body = io.NopCloser(strings.NewReader(r.Body))
	}
	response, err := c.RoundTrip(request.WithContext(ctx))
	switch {
	case err == nil:
		return response, resolvers.Accepted, nil
	case ctx.Err() != nil: // only then does RoundTrip return while its writer may still be running
		return nil, resolvers.Unclear, err
	case r.Write && !begun.Load():
		return nil, resolvers.Unsent, err
	case wasNotProcessed(err):
		return nil, resolvers.Refused, err
	}
	return nil, resolvers.Unclear, err
}

// net/http exports neither of the errors that these two functions know by their text, so tests hold them to it.

// isTooLargeToSend reports whether a request's URL and headers are more than the service has said that it takes.
func isTooLargeToSend(err error) bool {
	return strings.Contains(err.Error(), "request header list larger")
}

// wasNotProcessed reports whether the service said that it did nothing with a request (RFC 9113, section 8.7).
func wasNotProcessed(err error) bool {
	if reset, ok := errors.AsType[http2.StreamError](err); ok {
		return reset.Code == http2.ErrCodeRefusedStream
	}
	return strings.Contains(err.Error(), "graceful shutdown GOAWAY")
}

// receive reads a response, or hands its body over as a stream. release is called once the body is closed.
func receive(ctx context.Context, from *http.Response, r *Request, release func()) (Response, *resolvers.Error) {
	response := Response{Status: from.StatusCode, Header: from.Header}
	if r.Keep.ETag {
		response.ETag = from.Header.Get("Etag")
	}
	if r.Stream && OK(response.Status) {
		stream := &streamBody{from.Body, sync.OnceFunc(func() { _ = from.Body.Close(); release() })}
		context.AfterFunc(ctx, stream.close)
		response.Stream = stream
		return response, nil
	}
	defer release()
	defer func() { _ = from.Body.Close() }()
	if from.ContentLength > int64(r.Limit) {
		return response, TooLarge(r.Limit)
	}
	metered := &meteredReader{from: io.LimitReader(from.Body, int64(r.Limit)+1), intake: intake{meter: r.Meter}}
	defer metered.release()
	body, err := io.ReadAll(metered)
	switch {
	case err != nil && ctx.Err() != nil:
		return response, resolvers.Wrap(resolvers.Timeout, fmt.Errorf("reading the reply: %w", err))
	case err != nil:
		return response, unreadable(err, r.Limit)
	case len(body) > r.Limit:
		return response, TooLarge(r.Limit)
	}
	metered.finish()
	var failure *resolvers.Error
	response.Body, failure = decode(body, []byte(from.Header.Get("Content-Encoding")), []byte(from.Header.Get("Content-Type")), r)
	return response, failure
}

type streamBody struct {
	io.Reader
	close func()
}

func (s *streamBody) Close() error {
	s.close()
	return nil
}
