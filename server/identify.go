package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/internal/auth"
)

// authenticate sets the client's identity. When that cannot be found out, the client is never taken for anonymous.
func (h *handler) authenticate(ctx context.Context, c *client) *requestError {
	if h.authenticator == nil {
		return nil
	}
	var err error
	switch c.identity, err = h.authenticator.Identify(ctx, c.Request); {
	case err == nil:
		return nil
	case errors.Is(err, auth.ErrUnavailable):
		return newError(http.StatusServiceUnavailable, resolvers.Unavailable, "Credentials cannot be verified just now.").after(5 * time.Second)
	case errors.Is(err, auth.ErrBusy):
		return newError(http.StatusServiceUnavailable, resolvers.Overloaded,
			"Too many unknown credentials are waiting to be verified (auth.lookup.maxMisses).").after(time.Second)
	default:
		return unauthenticated(err)
	}
}

func unauthenticated(reason error) *requestError {
	return newError(http.StatusUnauthorized, resolvers.Unauthenticated, "The token was refused: %v.", reason)
}

// rateLimitAccount returns what a client's operations count against. One that
// authenticate has refused counts against its address, whatever its headers say.
func (h *handler) rateLimitAccount(c *client, refused bool) string {
	if !refused {
		if account := h.limiter.Account(c.Header, c.identity.Claims, c.identity.Issuer); account != "" {
			return account
		}
	}
	if c.identity.Subject != "" {
		return "subject:" + c.account()
	}
	return "address:" + c.Address
}

// charge counts operations against the client's rate limit.
func (h *handler) charge(ctx context.Context, c *client, operations int) *requestError {
	if h.limiter == nil || operations == 0 {
		return nil
	}
	wait := h.limiter.Take(ctx, c.rateLimitAccount, operations)
	if wait == 0 {
		return nil
	}
	rate := h.Config.RateLimit
	return newError(http.StatusTooManyRequests, rateLimited, "More than %d requests in %v (rateLimit).", rate.Requests, rate.Per).after(wait)
}
