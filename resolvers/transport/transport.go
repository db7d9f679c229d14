// Package transport carries HTTP requests to one instance of a service: over HTTP/1.1, HTTP/2
// or a WebSocket, and through a proxy. It knows nothing of settings, callers or instances;
// package upstream chooses those.
package transport

import (
	"context"
	"io"
	"net/http"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/resolvers"
)

// Transport is a client for one instance. It is safe for concurrent use.
type Transport interface {
	// RoundTrip sends a request and reads its response, unless ctx ends first. It keeps
	// nothing of the request. It never repeats a write that may have reached the service,
	// and its error's Delivery says whether one did. When only the body could not be read,
	// the Response beside the error has its Status and Header.
	RoundTrip(ctx context.Context, r Request) (Response, *resolvers.Error)
	// Close closes the connections as they fall idle. RoundTrip still works, but keeps none.
	Close()
}

// Request is a complete request. Every part of it has been escaped or checked.
type Request struct {
	// Target is the path and the query.
	Method, Target string
	// Headers holds all but Content-Length.
	Headers Headers
	Body    string
	// Write is set when the request must reach the service at most once.
	Write bool
	// Stream asks for the body of a 2xx response as [Response.Stream].
	Stream bool
	Keep   Keep
	// Limit bounds the size of [Response.Body].
	Limit int
	// Meter is charged for the response while it is read. It may be nil.
	Meter *budget.Meter
}

// Keep says which headers of a 2xx response the caller needs, since copying them costs.
type Keep struct {
	// Header and ETag ask for those members of the [Response], and Links for its Header if there is a Link in it.
	Header, ETag, Links bool
}

// Response is a service's response, whatever its status.
type Response struct {
	Status int
	// Header is set at least when the request asked for it, or the status is not 2xx.
	Header http.Header
	ETag   string
	// Body is decompressed, converted to UTF-8 from any other charset that it declares, and has no byte order mark.
	Body []byte
	// Stream must be closed. The end of the request's context breaks it off.
	Stream io.ReadCloser
}

// OK reports whether a status is 2xx.
func OK(status int) bool { return status/100 == 2 }

// RequestID is the header that ties a call to the client's request.
const RequestID = "X-Request-Id"

// Header is one header line. Its name is in canonical form.
type Header struct{ Name, Value string }

// Append appends the line as HTTP/1.1 writes it.
func (h Header) Append(dst []byte) []byte {
	return append(append(append(append(dst, h.Name...), ": "...), h.Value...), "\r\n"...)
}

// Headers is a few header lines.
type Headers []Header

// Has reports whether there is a line with the given name.
func (h Headers) Has(name string) bool {
	for i := range h {
		if h[i].Name == name {
			return true
		}
	}
	return false
}

// Get returns the value of the first line with the given name, or "".
func (h Headers) Get(name string) string {
	for i := range h {
		if h[i].Name == name {
			return h[i].Value
		}
	}
	return ""
}

// TooLarge returns the error for a reply or an event that is past limits.reply.
func TooLarge(limit int) *resolvers.Error {
	return resolvers.Errorf(resolvers.BadUpstreamData, "The service's reply is larger than limits.reply (%d bytes).", limit)
}
