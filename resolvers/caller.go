package resolvers

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// Caller is the client behind one operation. Apart from Calls, its exported fields do not change once the operation runs.
type Caller struct {
	// Header is the client's request headers.
	Header http.Header
	// Claims is a verified token's claims, and null for any other caller.
	Claims value.Value
	// Issuer says who vouches for Claims. It is "" for the main issuer, so that adding others changes no stored hash.
	Issuer string
	// Subject and Scopes come from Claims. Two issuers may use the same subject: see [Qualify].
	Subject string
	Scopes  []string
	// Address is the client's, as a trusted proxy or the socket gives it, and Connection names the
	// connection that brought the request. Both are "" for work that no client is waiting for.
	Address, Connection string
	// RequestID ties the operation's errors to its log lines.
	RequestID string
	// IdempotencyKey is the client's key, unquoted, or "".
	IdempotencyKey string
	// Shed is set when the gateway is too busy for the operation's non-core calls.
	Shed bool
	// Drills are the failures that a developer asked for.
	Drills []Drill
	// Returned takes header lines for the response. It may be nil.
	Returned *Returned
	// Calls counts the calls that the operation has needed so far.
	Calls atomic.Int32

	mu         sync.Mutex
	firstError Code
	lost       []*schema.Field
}

// Drill makes a service or a field fail or stall for one request.
type Drill struct {
	// Target is a service's name or "Type.field".
	Target string
	// Stall delays the call. When it is 0 the call fails instead.
	Stall time.Duration
}

// Account returns who the operation's costs are charged to: the verified subject, or else the address.
func (c *Caller) Account() string { return cmp.Or(Qualify(c.Issuer, c.Subject), c.Address) }

// Qualify returns a subject as a text that no other issuer's equals, or "" for none. That text is part of the store's format.
func Qualify(issuer, subject string) string {
	const separator = "\x00"
	if subject == "" || issuer == "" && !strings.Contains(subject, separator) {
		return subject
	}
	return issuer + separator + subject
}

// Verified reports whether the caller showed a valid token.
func (c *Caller) Verified() bool { return !c.Claims.IsNull() }

// Authorize applies an @auth rule, which may be nil, and returns why the caller does not meet it.
func (c *Caller) Authorize(auth *schema.Auth) *Error {
	if auth == nil {
		return nil
	}
	return c.authorize(auth)
}

func (c *Caller) authorize(auth *schema.Auth) *Error {
	if !c.Verified() {
		return &Error{Code: Unauthenticated, Delivery: Unsent}
	}
	holds := func(scopes []string) bool {
		return !slices.ContainsFunc(scopes, func(scope string) bool { return !slices.Contains(c.Scopes, scope) })
	}
	for _, sets := range append([][][]string{{auth.Scopes}}, auth.AnyOf...) {
		if !slices.ContainsFunc(sets, holds) {
			choices := make([]string, len(sets))
			for i, scopes := range sets {
				choices[i] = strings.Join(scopes, ", ")
			}
			return &Error{Code: Forbidden, Delivery: Unsent, Message: "This needs the scopes: " + strings.Join(choices, "; or ") + "."}
		}
	}
	return nil
}

// Passes reports whether the caller meets an @auth rule.
func (c *Caller) Passes(auth *schema.Auth) bool { return c.Authorize(auth) == nil }

// AddError records that the operation's response has an error.
func (c *Caller) AddError(code Code) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.firstError = cmp.Or(c.firstError, code)
}

// FirstError returns the first code that [Caller.AddError] has recorded, or "".
func (c *Caller) FirstError() Code {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.firstError
}

// maxLost bounds the fields that [Caller.Lost] lists.
const maxLost = 64

// AddLost records that an outage has cost the operation a field's true value.
func (c *Caller) AddLost(field *schema.Field) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.lost) < maxLost && !slices.ContainsFunc(c.lost, func(f *schema.Field) bool { return f.Coordinate == field.Coordinate }) {
		c.lost = append(c.lost, field)
	}
}

// Lost returns the fields that [Caller.AddLost] has recorded so far, each once.
func (c *Caller) Lost() []*schema.Field {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.lost)
}

// Env returns the variables for an expression that uses the given inputs.
func (c *Caller) Env(args, parent value.Value, uses expr.Inputs) expr.Env {
	env := expr.Env{Args: args, Parent: parent, Claims: c.Claims}
	if uses&expr.Headers != 0 {
		env.Headers = HeaderValue(c.Header)
	}
	return env
}

// HeaderValue presents headers to expressions: names in lower case, and repeated lines joined by commas.
func HeaderValue(header http.Header) value.Value { return value.Of(headerValue(header)) }

type headerValue http.Header

func (headerValue) Kind() value.Kind { return value.Object }

func (h headerValue) Member(name, _ string) value.Value {
	lines := http.Header(h).Values(name)
	if len(lines) == 0 {
		return value.Value{}
	}
	return value.NewString(strings.Join(lines, ", "))
}

func (h headerValue) AppendJSON(dst []byte) []byte {
	joined := make(map[string]string, len(h))
	for name, lines := range h {
		joined[strings.ToLower(name)] = strings.Join(lines, ", ")
	}
	return value.Marshal(joined).AppendJSON(dst)
}
