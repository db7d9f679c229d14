package upstream

import (
	"slices"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/resolvers"
)

// Client is a service as one field calls it. The field's expressions may send it
// more of the caller's headers and claims than the service's settings do.
type Client struct {
	*Service
	// TakesCredentials is set when the calls are set up to carry the caller's credentials.
	TakesCredentials bool

	fromCaller expr.Dependencies
}

// Client returns the client for a field whose request is made by the given expressions. Some may be nil.
func (s *Service) Client(request ...*expr.Expr) *Client {
	c := &Client{Service: s, fromCaller: expr.DependenciesOf(expr.Headers|expr.Claims, request...)}
	c.TakesCredentials = len(s.cookies) > 0 || slices.ContainsFunc(s.forward, identifies) ||
		slices.ContainsFunc(c.fromCaller, func(d expr.Dependency) bool { return d.Input == expr.Headers && identifies(d.Member) })
	return c
}

// Credentials returns all that a call takes from the caller. See [resolvers.Request].
func (c *Client) Credentials(caller *resolvers.Caller) string {
	text := make([]byte, 0, 512)
	c.forwarded(caller, func(name, value string) { text = appendLine(text, name, value) })
	if c.fromCaller != nil {
		text = c.fromCaller.AppendKey(text, &expr.Env{Claims: caller.Claims, Headers: resolvers.HeaderValue(caller.Header)})
	}
	return string(text)
}
