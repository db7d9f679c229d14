// Package auth verifies the bearer tokens (JWTs) that callers send.
package auth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/memo"
	"github.com/mainstay/mainstay/internal/value"
)

// Reasons for a refusal that the server acts on.
var (
	ErrExpired = errors.New("it has expired")
	// ErrNoKeys means that no key has been read from the JWKS, so the token may well be good.
	ErrNoKeys = errors.New("no signing keys are known")
)

const (
	// cacheTTL is how long a verified token is not checked again, and so how long it works after its key is gone.
	cacheTTL = time.Minute
	// cacheBytes bounds the memory of those tokens.
	cacheBytes = 32 << 20
	// clockSkew lets the issuer's clock be ahead of ours. Expiry gets no such grace.
	clockSkew = time.Minute
)

// Verifier checks tokens. It is safe for concurrent use.
type Verifier struct {
	parser *jwt.Parser
	keys   keySource
	// verified caches tokens, so that most requests need no signature check.
	verified memo.Table[verifiedToken]
}

type verifiedToken struct {
	Identity
	until time.Time
}

// New returns a verifier. With a JWKS it waits for a first try at reading it, and starts even if that fails.
func New(settings *config.Auth, logger *slog.Logger) *Verifier {
	var source keySource = secret(settings.Secret)
	if settings.Secret == "" {
		source = newKeySet(settings.JWKS, logger)
	}
	algorithms := settings.Algorithms
	if len(algorithms) == 0 {
		algorithms = source.algorithms()
	}
	return &Verifier{
		parser: jwt.NewParser(
			jwt.WithValidMethods(algorithms), jwt.WithIssuer(settings.Issuer), jwt.WithAudience(settings.Audience...),
			jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew),
		),
		keys:     source,
		verified: memo.New(cacheBytes, func(token string, v verifiedToken) int { return len(token) + v.Claims.Retained() + 256 }),
	}
}

// Close stops the refreshing of keys.
func (v *Verifier) Close() { v.keys.close() }

// Verify returns the identity behind a request's bearer token, which is the zero
// Identity when it has none. An error's text is safe to send to the client.
func (v *Verifier) Verify(ctx context.Context, header http.Header) (Identity, error) {
	lines := header["Authorization"]
	if len(lines) == 0 {
		return Identity{}, nil
	}
	if len(lines) > 1 {
		// A service that is forwarded them might trust one that was not checked.
		return Identity{}, errors.New("the request has more than one Authorization header")
	}
	scheme, token, _ := strings.Cut(lines[0], " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return Identity{}, nil
	}

	now := time.Now()
	known, ok := v.verified.Get(token)
	if !ok || now.After(known.until) {
		identity, err := v.check(ctx, token)
		if err != nil {
			return Identity{}, err
		}
		known = verifiedToken{Identity: identity, until: now.Add(cacheTTL)}
		v.verified.Set(strings.Clone(token), known)
	}
	if !now.Before(known.Expires) {
		return Identity{}, ErrExpired
	}
	return known.Identity, nil
}

func (v *Verifier) check(ctx context.Context, token string) (Identity, error) {
	claims := jwt.MapClaims{}
	_, err := v.parser.ParseWithClaims(token, claims, func(t *jwt.Token) (any, error) {
		// The claims are validated after this. Amazon Cognito's access tokens have client_id in place of aud.
		if id, ok := claims["client_id"].(string); ok && claims["aud"] == nil {
			claims["aud"] = id
		}
		return v.keys.find(ctx, t)
	})
	if err != nil {
		return Identity{}, reason(err)
	}
	// The claims are read again from their text, in which numbers have every digit.
	text, _ := v.parser.DecodeSegment(strings.Split(token, ".")[1])
	parsed, err := value.Parse(text)
	if err != nil {
		return Identity{}, reason(jwt.ErrTokenMalformed)
	}
	expires, _ := claims.GetExpirationTime() // the parser has required it
	return newIdentity(parsed, expires.Time), nil
}

// reason puts the library's error in words of our own, which hold nothing of the token or the keys.
func reason(err error) error {
	switch {
	case errors.Is(err, ErrNoKeys):
		return ErrNoKeys
	case errors.Is(err, jwt.ErrTokenMalformed):
		return errors.New("it is not a JWT")
	case errors.Is(err, jwt.ErrTokenUnverifiable):
		return errors.New("its signing key is unknown")
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return errors.New("its signature or its algorithm is wrong")
	case errors.Is(err, jwt.ErrTokenExpired):
		return ErrExpired
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return errors.New("it is not valid yet")
	case errors.Is(err, jwt.ErrTokenInvalidIssuer):
		return errors.New("it is from another issuer")
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return errors.New("it is for another audience")
	default:
		return errors.New("its exp, iss or aud claim is missing or malformed")
	}
}
