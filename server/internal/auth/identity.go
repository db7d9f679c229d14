package auth

import (
	"log/slog"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// Identity is what a verified credential says. The zero Identity is an anonymous caller.
type Identity struct {
	Claims value.Value
	// Issuer and Subject are those of resolvers.Caller.
	Issuer, Subject string
	Scopes          []string

	// expires is the exp claim, and recheck the time until which a lookup's answer is kept. Either may be zero.
	expires, recheck time.Time
	// forget is set when a lookup has refused the caller's credential. It drops that answer.
	forget func()
}

// MayHaveSignedIn says that the caller has run a mutation. If that was a sign-in, a
// session cookie that the lookup refused before may now be somebody's.
func (id Identity) MayHaveSignedIn() {
	if id.forget != nil {
		id.forget()
	}
}

// validUntil returns when the credential must be verified again.
func (id Identity) validUntil() time.Time {
	if id.recheck.IsZero() || !id.expires.IsZero() && id.expires.Before(id.recheck) {
		return id.expires
	}
	return id.recheck
}

func (id Identity) hasExpired(now time.Time) bool {
	return !id.expires.IsZero() && !now.Before(id.expires)
}

// claimsReader makes identities of one issuer's claims.
type claimsReader struct {
	issuer string
	// scopes is nil for the usual claims.
	scopes   *expr.Expr
	logger   *slog.Logger
	warnings rate.Sometimes
}

// warnEvery is how often a mistake in the settings is logged, however many requests meet it.
const warnEvery = 10 * time.Second

func newClaimsReader(issuer, scopes string, logger *slog.Logger) *claimsReader {
	r := &claimsReader{issuer: issuer, logger: logger, warnings: rate.Sometimes{Interval: warnEvery}}
	if scopes != "" {
		r.scopes, _ = expr.Compile(scopes, expr.Claims) // the settings' checks report its mistakes
	}
	return r
}

func (r *claimsReader) identity(claims value.Value) Identity {
	identity := Identity{Claims: claims, Issuer: r.issuer}
	if subject := claims.Get("sub"); subject.Kind() == value.String || subject.Kind() == value.Number {
		identity.Subject = subject.Text()
	}
	if r.scopes == nil {
		identity.Scopes = usualScopes(claims)
		return identity
	}
	scopes, err := r.scopes.Eval(claims, expr.Env{Claims: claims})
	if err != nil {
		r.warnings.Do(func() {
			r.logger.Warn("auth.scopes failed, so a caller has no scopes", "error", err, "hint", "Make it give one list or one string, as .roles does.")
		})
	}
	identity.Scopes = appendScopes(nil, scopes)
	return identity
}

func usualScopes(claims value.Value) []string {
	return appendScopes(appendScopes(nil, claims.Get("scope")), claims.Get("scp"))
}

// appendScopes takes a list, or words in a string. Issuers differ on that.
func appendScopes(all []string, scopes value.Value) []string {
	if scopes.Kind() == value.String {
		return append(all, strings.Fields(scopes.Text())...)
	}
	for _, scope := range scopes.Items() {
		all = append(all, scope.Text())
	}
	return all
}
