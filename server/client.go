package server

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/http"
	"regexp"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/guard/resilience"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/auth"
)

const requestIDHeader = "X-Request-Id"

// client is the sender of one HTTP request or one WebSocket message, once admitted.
type client struct {
	header    http.Header
	requestID string
	identity  auth.Identity
	drills    []resolvers.Drill
	shed      bool
	// account is what the rate limit counts against. It is "" when there is no limit.
	account string
}

// admit decides whether to take a request, from its headers alone.
func (v *version) admit(r *http.Request, requestID string) (client, *refusal) {
	verdict := v.opts.Admit()
	if verdict == resilience.Refuse {
		return client{}, refuse(http.StatusServiceUnavailable, resolvers.Overloaded, "The gateway is too busy.").after(resilience.RetryAfter)
	}
	c := client{header: r.Header, requestID: requestID, shed: verdict == resilience.Shed}

	var wrong *refusal
	c.identity, wrong = v.authenticate(r)
	if v.limiter != nil {
		// A bad token counts against its address, like no token.
		if c.account = "subject:" + c.identity.Subject; c.identity.Subject == "" {
			c.account = "address:" + v.proxies.Client(r)
		}
		if limited := v.charge(r.Context(), &c, 1); limited != nil {
			return client{}, limited
		}
	}
	if wrong == nil && v.opts.Drills {
		c.drills, wrong = v.parseDrills(r.Header[drillHeader])
	}
	return c, wrong
}

// authenticate refuses a bad token rather than taking its sender for anonymous,
// so that an expired session is never hidden.
func (v *version) authenticate(r *http.Request) (auth.Identity, *refusal) {
	if v.verifier == nil {
		return auth.Identity{}, nil
	}
	identity, err := v.verifier.Verify(r.Context(), r.Header)
	switch {
	case err == nil:
		return identity, nil
	case errors.Is(err, auth.ErrNoKeys):
		return identity, refuse(http.StatusServiceUnavailable, resolvers.Unavailable, "Tokens cannot be verified just now.").after(5 * time.Second)
	default:
		return identity, unauthenticated(err)
	}
}

func unauthenticated(reason error) *refusal {
	return refuse(http.StatusUnauthorized, resolvers.Unauthenticated, "The token was refused: %v.", reason)
}

// charge counts operations against the client's rate limit.
func (v *version) charge(ctx context.Context, c *client, operations int) *refusal {
	if v.limiter == nil || operations == 0 {
		return nil
	}
	wait := v.limiter.Take(ctx, c.account, operations)
	if wait == 0 {
		return nil
	}
	rate := v.Config.RateLimit
	return refuse(http.StatusTooManyRequests, rateLimited, "More than %d requests in %v (rateLimit).", rate.Requests, rate.Per).after(wait)
}

// caller returns the client as one operation's resolvers see it.
func (c *client) caller(req *request, kind ast.Operation) (*resolvers.Caller, *refusal) {
	caller := &resolvers.Caller{
		Header:    c.header,
		Claims:    c.identity.Claims,
		Subject:   c.identity.Subject,
		Scopes:    c.identity.Scopes,
		RequestID: c.requestID,
		Shed:      c.shed && kind != ast.Subscription, // which would stay degraded long after the rush
		Drills:    c.drills,
	}
	var wrong *refusal
	if kind == ast.Mutation {
		caller.IdempotencyKey, wrong = idempotencyKey(req, c.header)
	}
	return caller, wrong
}

var soundRequestID = regexp.MustCompile(`^[\w.:=-]{1,128}$`)

// requestID keeps the id that a trusted proxy gave the request, or makes one. It is no secret.
func (v *version) requestID(r *http.Request) string {
	if given := first(r.Header, requestIDHeader); given != "" && v.proxies.Sent(r) && soundRequestID.MatchString(given) {
		return given
	}
	var random [8]byte
	var id [16]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id[:], random[:])
	return string(id[:])
}
