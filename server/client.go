package server

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/http"
	"regexp"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/admission"
	"github.com/mainstay/mainstay/server/internal/auth"
)

const requestIDHeader = "X-Request-Id"

// client is the sender of one HTTP request or one WebSocket message, once admitted.
type client struct {
	header    http.Header
	requestID string
	// address and connection are those of [resolvers.Caller].
	address, connection string
	identity            auth.Identity
	drills              []resolvers.Drill
	shed                bool
	// rateLimitKey is what the rate limit counts against. It is "" when there is no limit.
	rateLimitKey string
	// budget is set when several operations share one.
	budget *budget.Budget
	// messageSize is the memory of a WebSocket message, which its operation holds on to.
	messageSize int
}

// admit decides whether to take a request, from its headers alone.
func (h *handler) admit(r *http.Request, requestID string) (client, *requestError) {
	verdict := h.opts.Admit()
	if verdict == admission.Refuse {
		return client{}, newError(http.StatusServiceUnavailable, resolvers.Overloaded, "The gateway is too busy.").after(admission.RetryAfter)
	}
	c := client{header: r.Header, requestID: requestID, address: h.proxies.Client(r), connection: r.RemoteAddr, shed: verdict == admission.Shed}

	var err *requestError
	c.identity, err = h.authenticate(r)
	if h.limiter != nil {
		// A bad token counts against its address, like no token.
		if c.rateLimitKey = "subject:" + c.identity.Subject; c.identity.Subject == "" {
			c.rateLimitKey = "address:" + c.address
		}
		if limited := h.charge(r.Context(), &c, 1); limited != nil {
			return client{}, limited
		}
	}
	if err == nil && h.opts.Drills {
		c.drills, err = h.parseDrills(r.Header[drillHeader])
	}
	return c, err
}

// authenticate refuses a bad token rather than taking its sender for anonymous,
// so that an expired session is never hidden.
func (h *handler) authenticate(r *http.Request) (auth.Identity, *requestError) {
	if h.verifier == nil {
		return auth.Identity{}, nil
	}
	identity, err := h.verifier.Verify(r.Context(), r.Header)
	switch {
	case err == nil:
		return identity, nil
	case errors.Is(err, auth.ErrNoKeys):
		return identity, newError(http.StatusServiceUnavailable, resolvers.Unavailable, "Tokens cannot be verified just now.").after(5 * time.Second)
	default:
		return identity, unauthenticated(err)
	}
}

func unauthenticated(reason error) *requestError {
	return newError(http.StatusUnauthorized, resolvers.Unauthenticated, "The token was refused: %v.", reason)
}

// charge counts operations against the client's rate limit.
func (h *handler) charge(ctx context.Context, c *client, operations int) *requestError {
	if h.limiter == nil || operations == 0 {
		return nil
	}
	wait := h.limiter.Take(ctx, c.rateLimitKey, operations)
	if wait == 0 {
		return nil
	}
	rate := h.Config.RateLimit
	return newError(http.StatusTooManyRequests, rateLimited, "More than %d requests in %v (rateLimit).", rate.Requests, rate.Per).after(wait)
}

// account is [resolvers.Caller.Account].
func (c *client) account() string { return cmp.Or(c.identity.Subject, c.address) }

// caller returns the client as one operation's resolvers see it.
func (c *client) caller(req *request, kind ast.Operation) (*resolvers.Caller, *requestError) {
	caller := &resolvers.Caller{
		Header:     c.header,
		Claims:     c.identity.Claims,
		Subject:    c.identity.Subject,
		Scopes:     c.identity.Scopes,
		Address:    c.address,
		Connection: c.connection,
		RequestID:  c.requestID,
		Shed:       c.shed && kind != ast.Subscription, // a subscription would stay degraded long after the load has passed
		Drills:     c.drills,
	}
	var err *requestError
	if kind == ast.Mutation {
		caller.IdempotencyKey, err = idempotencyKey(req, c.header)
	}
	return caller, err
}

var validRequestID = regexp.MustCompile(`^[\w.:=-]{1,128}$`)

// requestID keeps the id that a trusted proxy gave the request, or makes one. It is no secret.
func (h *handler) requestID(r *http.Request) string {
	if given := headerValue(r.Header, requestIDHeader); given != "" && h.proxies.Sent(r) && validRequestID.MatchString(given) {
		return given
	}
	return newRequestID()
}

func newRequestID() string {
	var random [8]byte
	var id [16]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id[:], random[:])
	return string(id[:])
}
