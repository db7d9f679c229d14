package auth

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/memo"
	"github.com/mainstay/mainstay/internal/value"
)

const (
	// cacheTTL is how long a verified token is not checked again, and so how long it works after its key is gone.
	cacheTTL = time.Minute
	// cacheBytes bounds the memory of those tokens.
	cacheBytes = 32 << 20
	// clockSkew lets the issuer's clock be ahead of ours. Expiry gets no such grace.
	clockSkew = time.Minute
)

var (
	errNotJWT      = errors.New("it is not a JWT")
	errNoIssuer    = errors.New("its iss claim is missing")
	errOtherIssuer = errors.New("it is from another issuer")
)

// isForeign reports whether a token was refused because it names none of our issuers. A lookup may know it.
func isForeign(err error) bool {
	return errors.Is(err, errNotJWT) || errors.Is(err, errNoIssuer) || errors.Is(err, errOtherIssuer)
}

// verifier checks JWTs.
type verifier struct {
	// issuers is by the iss claim.
	issuers map[string]*issuer
	// verified caches tokens, so that most requests need no signature check.
	verified memo.Table[*verifiedToken]
}

type issuer struct {
	parser *jwt.Parser
	keys   keySource
	claims *claimsReader
}

type verifiedToken struct {
	Identity
	until time.Time
	// keys verified it, at keysVersion.
	keys        keySource
	keysVersion string
}

func newVerifier(settings *config.Auth, logger *slog.Logger) *verifier {
	v := &verifier{
		issuers:  map[string]*issuer{},
		verified: memo.New(cacheBytes, func(token string, v *verifiedToken) int { return len(token) + v.Claims.Retained() + 256 }),
	}
	var fetches sync.WaitGroup
	for _, s := range settings.Issuers() {
		qualifier := s.Issuer
		if s.Issuer == settings.Issuer {
			qualifier = ""
		}
		i := &issuer{claims: newClaimsReader(qualifier, s.Scopes, logger)}
		v.issuers[s.Issuer] = i
		fetches.Go(func() { i.start(s, logger.With("issuer", s.Issuer)) })
	}
	fetches.Wait()
	return v
}

func (i *issuer) start(settings config.Issuer, logger *slog.Logger) {
	if i.keys = (secret{settings.Secret}); settings.JWKS != "" {
		i.keys = newKeySet(settings.JWKS, logger)
	}
	algorithms := settings.Algorithms
	if len(algorithms) == 0 {
		algorithms = i.keys.algorithms()
	}
	i.parser = jwt.NewParser(
		jwt.WithValidMethods(algorithms), jwt.WithIssuer(settings.Issuer), jwt.WithAudience(settings.Audience...),
		jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew),
	)
}

func (v *verifier) close() {
	for _, i := range v.issuers {
		i.keys.close()
	}
}

func (v *verifier) verify(ctx context.Context, token string) (Identity, error) {
	now := time.Now()
	known, ok := v.verified.Get(token)
	if !ok || now.After(known.until) || known.keys.version() != known.keysVersion {
		i, claims, err := v.issuerOf(token)
		if err != nil {
			return Identity{}, err
		}
		known = &verifiedToken{until: now.Add(cacheTTL), keys: i.keys, keysVersion: i.keys.version()}
		if known.Identity, err = i.check(ctx, token, claims); err != nil {
			return Identity{}, err
		}
		v.verified.Set(strings.Clone(token), known)
	}
	if known.hasExpired(now) {
		return Identity{}, ErrExpired
	}
	return known.Identity, nil
}

// issuerOf returns a token's unverified claims, and the issuer that they name. Only its keys may verify the token.
func (v *verifier) issuerOf(token string) (*issuer, value.Value, error) {
	if strings.Count(token, ".") != 2 {
		return nil, value.Value{}, errNotJWT
	}
	// The claims are read from their text, in which numbers have every digit.
	text, decodeErr := jwt.NewParser().DecodeSegment(strings.Split(token, ".")[1])
	claims, err := value.Parse(text)
	if decodeErr != nil || err != nil {
		return nil, claims, errNotJWT
	}
	name := claims.Get("iss")
	switch i := v.issuers[name.Text()]; {
	case name.IsNull():
		return nil, claims, errNoIssuer
	case i == nil:
		return nil, claims, errOtherIssuer
	default:
		return i, claims, nil
	}
}

func (i *issuer) check(ctx context.Context, token string, claims value.Value) (Identity, error) {
	checked := jwt.MapClaims{}
	_, err := i.parser.ParseWithClaims(token, checked, func(t *jwt.Token) (any, error) {
		// The claims are validated after this. Amazon Cognito's access tokens have client_id in place of aud.
		if id, ok := checked["client_id"].(string); ok && checked["aud"] == nil {
			checked["aud"] = id
		}
		return i.keys.find(ctx, t)
	})
	if err != nil {
		return Identity{}, reason(err)
	}
	identity := i.claims.identity(claims)
	expires, _ := checked.GetExpirationTime() // the parser has required it
	identity.expires = expires.Time
	return identity, nil
}

// reason puts the library's error in words of our own, which hold nothing of the token or the keys.
func reason(err error) error {
	switch {
	case errors.Is(err, ErrUnavailable):
		return ErrUnavailable
	case errors.Is(err, jwt.ErrTokenMalformed):
		return errors.New("it is malformed")
	case errors.Is(err, jwt.ErrTokenUnverifiable):
		return errors.New("its signing key is unknown")
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return errors.New("its signature or its algorithm is wrong")
	case errors.Is(err, jwt.ErrTokenExpired):
		return ErrExpired
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return errors.New("it is not valid yet")
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return errors.New("it is for another audience")
	default:
		return errors.New("its exp, iss or aud claim is missing or malformed")
	}
}
