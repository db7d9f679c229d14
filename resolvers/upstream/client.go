package upstream

import (
	"maps"
	"net/http"
	"slices"

	"github.com/mainstay/mainstay/internal/credential"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// Client is a service as one field calls it. The field's expressions may send it
// more of the caller's headers and claims than the service's settings do.
type Client struct {
	*Service
	resolvers.Classifier
	Identifier *resolvers.Identifier

	// keyHeaders and keyReads are what a call takes from its caller, less the tracing headers, which never change a reply.
	keyHeaders  []string
	keyReads    expr.Dependencies
	readsClaims bool
}

// Client returns the client for a field whose request is made by the given expressions. Some may be nil.
func (s *Service) Client(request ...*expr.Expr) *Client {
	c := &Client{Service: s, Classifier: resolvers.Classifier{
		CallerCredentials: len(s.cookies) > 0, NotTaken: s.Settings.NotTaken, ErrorCodes: s.Settings.ErrorCodes,
	}}
	// inKey also notes whether the header is a credential.
	inKey := func(header string) bool {
		kind := credential.KindOf(header, s.Settings.Credentials)
		c.CallerCredentials = c.CallerCredentials || kind == credential.Proof
		return kind != credential.Tracing
	}
	for _, name := range s.forward {
		if inKey(name) {
			c.keyHeaders = append(c.keyHeaders, name)
		}
	}
	for _, read := range expr.DependenciesOf(expr.Headers|expr.Claims, request...) {
		switch {
		case read.Input == expr.Claims:
			c.CallerQuota, c.readsClaims = true, true
		case read.Member == "": // any header at all
			c.CallerCredentials = true
		case !inKey(read.Member):
			continue
		}
		c.keyReads = append(c.keyReads, read)
	}
	c.CallerQuota = c.CallerQuota || c.CallerCredentials
	c.Identifier = c.newIdentifier()
	return c
}

func (c *Client) newIdentifier() *resolvers.Identifier {
	id := &resolvers.Identifier{Headers: slices.Clone(c.keyHeaders), Cookies: c.cookies, Declared: c.Settings.Credentials}
	for _, read := range c.keyReads {
		switch {
		case read.Input == expr.Claims:
			id.Claims = append(id.Claims, read)
		case read.Member == "":
			id.AnyHeader = true
		default:
			id.Headers = append(id.Headers, http.CanonicalHeaderKey(read.Member))
		}
	}
	return id
}

// Credentials returns all that a call takes from the caller. See [resolvers.Request].
func (c *Client) Credentials(caller *resolvers.Caller) string {
	text := make([]byte, 0, 512)
	c.forwarded(caller, c.keyHeaders, func(name, value string) { text = transport.Header{Name: name, Value: value}.Append(text) })
	if c.keyReads == nil {
		return string(text)
	}
	if c.readsClaims {
		text = append(append(text, caller.Issuer...), 0) // another issuer's equal claims are another caller's
	}
	header := caller.Header
	if slices.Contains(c.keyReads, expr.Dependency{Input: expr.Headers}) {
		header = maps.Clone(header)
		maps.DeleteFunc(header, func(name string, _ []string) bool { return c.IsTracing(name) })
	}
	return string(c.keyReads.AppendKey(text, &expr.Env{Claims: caller.Claims, Headers: resolvers.HeaderValue(header)}))
}

// IsTracing reports whether a header only labels one request, and so belongs in no cache key.
func (s *Service) IsTracing(header string) bool {
	return credential.KindOf(header, s.Settings.Credentials) == credential.Tracing
}
