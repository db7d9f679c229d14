package upstream

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream/internal/token"
)

func (c *cluster) startTokens() {
	issuer := &token.Issuer{Settings: c.oauth2, Client: c.sideClient(withSystemRoots(c.tls, c.ca)), Excerpt: excerpt}
	c.tokens = token.NewSource(issuer.Fetch, c.logger)
}

// awaitToken returns a valid token, or nil for a service that needs none. With no token to be had, the call is an outage that was never sent.
func (c *cluster) awaitToken(ctx context.Context) (*token.Token, *resolvers.Error) {
	if c.tokens == nil {
		return nil, nil
	}
	t, err := c.tokens.Get(ctx)
	if err != nil {
		return nil, &resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent, Cause: fmt.Errorf("oauth2: no valid token: %w", err)}
	}
	return t, nil
}

// RenewingToken runs send, and once more with a new token if the service refused the one that it had. A source wraps
// its whole call in it, because only the source can tell a 401 for which nothing was done from one beside a GraphQL mutation that ran.
func RenewingToken[T any](ctx context.Context, s *Service, send func(context.Context) (T, error)) (result T, err error) {
	if s.tokens == nil {
		return send(ctx)
	}
	for renewed := false; ; renewed = true {
		used, failure := s.awaitToken(ctx)
		if failure != nil {
			return result, failure
		}
		if result, err = send(ctx); err == nil {
			return result, nil
		}
		switch failure = resolvers.Coded(err); {
		case failure == nil || failure.Status != http.StatusUnauthorized || !failure.NotTaken():
			return result, err
		case renewed:
			s.Warn("oauth2: the service refused a new token too; check that oauth2.scopes and oauth2.params, such as the audience, are those that it wants")
			return result, err
		case !s.tokens.Renew(ctx, used):
			return result, err
		}
	}
}
