package http1

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/http/httpguts"
)

var errNotOrdinary = errors.New("the request is one for net/http")

// headParser feeds the bytes of a head to [http.ReadRequest].
type headParser struct {
	head     bytes.Reader
	buffered bufio.Reader
}

var headParsers = sync.Pool{New: func() any { return new(headParser) }}

// parseHead returns the request whose line and headers are head, without its body.
func parseHead(head []byte) (*http.Request, error) {
	p, _ := headParsers.Get().(*headParser)
	defer headParsers.Put(p)
	defer p.head.Reset(nil)
	p.head.Reset(head)
	p.buffered.Reset(&p.head)
	return http.ReadRequest(&p.buffered)
}

// isOrdinary reports whether r is a GET, a POST or an OPTIONS of the path in HTTP/1.1,
// which passes the checks that [http.Server] adds to parsing, and has no header that changes how it is served.
func isOrdinary(r *http.Request, path string) bool {
	for name := range r.Header {
		if name == "Expect" || name == "Upgrade" || !httpguts.ValidHeaderFieldName(name) {
			return false
		}
	}
	target, _, _ := strings.Cut(r.RequestURI, "?")
	return target == path && r.Proto == "HTTP/1.1" && r.TransferEncoding == nil &&
		slices.Contains([]string{http.MethodPost, http.MethodGet, http.MethodOptions}, r.Method) &&
		r.Host != "" && httpguts.ValidHostHeader(r.Host)
}
