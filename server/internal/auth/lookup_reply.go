package auth

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxClaimsBytes is as much as a request's headers could have held in a JWT.
const maxClaimsBytes = 64 << 10

// ask sends a lookup, and returns an identity, or nobody, or why the service has not said.
func (l *lookup) ask(ctx context.Context, guard resolvers.Guard, call *resolvers.Call) (_ *Identity, failure *resolvers.Error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			failure = resolvers.Panicked(recovered)
		}
	}()
	reply, err := guard.Send(ctx, call)
	switch {
	case err != nil:
		return nil, resolvers.AsError(err)
	case reply.NullCause != nil && reply.NullCause.RetryAfter > 0: // a rate limit, as some send it with 403
		return nil, reply.NullCause
	case reply.Body.IsNull(), l.settings.Form != "" && isInactive(reply.Body):
		return nobody, nil
	}
	claims := call.Item(reply, 0)
	switch {
	case claims.Err() != nil:
		return nil, resolvers.BadData(claims.Err())
	case !claims.Truthy():
		return nobody, nil
	case claims.Kind() != value.Object:
		return nil, resolvers.BadData(fmt.Errorf("the claims are %v, not an object", claims.Kind()))
	}
	text := claims.AppendJSON(nil) // so that the rest of the reply is not kept
	if len(text) > maxClaimsBytes {
		return nil, resolvers.BadData(fmt.Errorf("the claims are larger than %d bytes", maxClaimsBytes))
	}
	return l.identityOf(value.FromJSON(text)), nil
}

// isInactive reports whether a reply is RFC 7662's "no".
func isInactive(body value.Value) bool {
	active := body.Get("active")
	return active.Exists() && active.Text() != "true"
}

func (l *lookup) identityOf(claims value.Value) *Identity {
	identity := l.claims.identity(claims)
	if identity.Subject == "" {
		// {sub: .login} makes an object even of a reply that says "nobody".
		l.warn("auth.lookup gave claims with no sub, so their caller is not signed in", "Make `claims` give a sub, or null for nobody.")
		return nobody
	}
	if identity.Scopes == nil && l.settings.Claims != "" {
		identity.Scopes = usualScopes(claims)
	}
	if seconds, err := strconv.ParseFloat(claims.Get("exp").Text(), 64); err == nil && seconds > 0 && seconds < 1<<40 {
		identity.expires = time.Unix(int64(seconds), 0)
	}
	if identity.hasExpired(time.Now()) {
		return nobody
	}
	return &identity
}

func hintFor(failure *resolvers.Error) string {
	switch status := failure.Status; {
	case status == http.StatusUnauthorized || status == http.StatusForbidden && failure.RetryAfter == 0:
		return "Check the gateway's own credentials for the service. If this status means \"not signed in\", list it in auth.lookup.nullOn."
	case status/100 == 3:
		return "If the service redirects callers who are not signed in to its sign-in page, list that status in auth.lookup.nullOn."
	case status/100 == 4 && !failure.IsOutage():
		return "Check the lookup's URL and body. If this status means \"not signed in\", list it in auth.lookup.nullOn."
	case failure.Code == resolvers.BadUpstreamData:
		return "The reply must be JSON, of which auth.lookup.claims makes a small object."
	}
	return "Check that the service is up."
}
