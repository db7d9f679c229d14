package upstream

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// framing headers describe one message on one connection, so only the gateway sets them.
var framing = []string{
	"Connection", "Content-Encoding", "Content-Length", "Expect", "Keep-Alive", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Traceparent", "Tracestate",
}

// HeaderName checks a name that an expression gave, and returns its canonical form.
func HeaderName(name string) (string, error) {
	canonical := http.CanonicalHeaderKey(name)
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return "", fmt.Errorf("%.64q is not a header name", name)
	case canonical == "Host" || slices.Contains(framing, canonical):
		return "", fmt.Errorf("header %s is the gateway's to set", canonical)
	}
	return canonical, nil
}

// Header returns the value that a field's own headers give a name, or else the service's, or "".
func (s *Service) Header(own transport.Headers, name string) string {
	return cmp.Or(own.Get(name), s.staticValue(name))
}

// EachHeader calls add for the settings' headers, the access token, those forwarded from the
// caller, the request's id, and the trace context. It is for an [Attempt], by when there is a token.
func (s *Service) EachHeader(ctx context.Context, caller *resolvers.Caller, add func(name, value string)) {
	for _, h := range s.static {
		add(h.name, h.value.Value())
	}
	if s.tokens != nil {
		add("Authorization", s.tokens.Current().Header)
	}
	s.forwarded(caller, s.forward, add)
	if caller != nil && caller.RequestID != "" && s.sendsRequestID &&
		(caller.Header[transport.RequestID] == nil || !slices.Contains(s.forward, transport.RequestID)) {
		add(transport.RequestID, caller.RequestID)
	}
	if trace.SpanContextFromContext(ctx).IsValid() {
		carrier := propagation.MapCarrier{}
		propagation.TraceContext{}.Inject(ctx, carrier)
		for name, value := range carrier {
			add(name, value)
		}
	}
}

// forwarded calls add for the caller's headers of the given names, and for the cookies that the service gets.
func (s *Service) forwarded(caller *resolvers.Caller, names []string, add func(name, value string)) {
	if caller == nil {
		return
	}
	for _, name := range names {
		for _, value := range caller.Header[name] {
			// A WebSocket's headers come from JSON, which no HTTP parser has checked.
			if httpguts.ValidHeaderFieldValue(value) {
				add(name, value)
			}
		}
	}
	if len(s.cookies) == 0 {
		return
	}
	var chosen []string
	for _, line := range caller.Header["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			pair = strings.TrimSpace(pair)
			if name, _, _ := strings.Cut(pair, "="); slices.Contains(s.cookies, name) && httpguts.ValidHeaderFieldValue(pair) {
				chosen = append(chosen, pair)
			}
		}
	}
	if chosen != nil {
		add("Cookie", strings.Join(chosen, "; "))
	}
}
