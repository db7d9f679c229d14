package auth

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"slices"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/config"
)

// keys is a source of the keys that tokens are signed with.
type keys interface {
	// algorithms lists those that suit the keys. No source takes both HMAC and
	// public-key algorithms, or a public key could pass for a secret.
	algorithms() []string
	find(ctx context.Context, token *jwt.Token) (any, error)
	close()
}

func newKeys(settings *config.Auth, logger *slog.Logger) (keys, error) {
	if settings.Secret != "" {
		return secret(settings.Secret), nil
	}
	return newKeySet(settings.JWKS, logger)
}

type secret []byte

func (secret) algorithms() []string                            { return []string{"HS256", "HS384", "HS512"} }
func (s secret) find(context.Context, *jwt.Token) (any, error) { return []byte(s), nil }
func (secret) close()                                          {}

const (
	// refreshEvery bounds how long a withdrawn key is still known.
	refreshEvery = 5 * time.Minute
	// unknownKeyEvery paces the fetches that tokens with an unknown key id cause.
	unknownKeyEvery = 3 * time.Second
	fetchTimeout    = 5 * time.Second
)

// keySet follows a JWKS. While the issuer is down, the last keys read stay in use.
type keySet struct {
	source keyfunc.Keyfunc
	// refresh joins all requests with unknown keys in one paced fetch. Apart, they
	// would compete for it, and made-up key ids could keep a real new one out.
	refresh singleflight.Group
	stop    context.CancelFunc
}

func newKeySet(address string, logger *slog.Logger) (*keySet, error) {
	ctx, stop := context.WithCancel(context.Background())
	source, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		HTTPTimeout:       fetchTimeout,
		RateLimitWaitMax:  unknownKeyEvery + fetchTimeout,
		RefreshInterval:   refreshEvery,
		RefreshUnknownKID: rate.NewLimiter(rate.Every(unknownKeyEvery), 1),
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(ctx context.Context, err error) {
				if request, ok := errors.AsType[*url.Error](err); ok {
					err = request.Err // the URL may hold a secret
				}
				logger.WarnContext(ctx, "auth.jwks could not be read", "error", err)
			}
		},
	})
	if err != nil {
		stop()
		return nil, err
	}
	return &keySet{source: source, stop: stop}, nil
}

func (*keySet) algorithms() []string {
	return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
}

func (s *keySet) find(ctx context.Context, token *jwt.Token) (any, error) {
	id, _ := token.Header["kid"].(string)
	known := func(key jwkset.JWK) bool { return id == "" || key.Marshal().KID == id }
	store := s.source.Storage()
	held, _ := store.KeyReadAll(ctx) // from memory
	if !slices.ContainsFunc(held, known) {
		_, _, _ = s.refresh.Do("", func() (any, error) { return store.KeyRead(context.WithoutCancel(ctx), id) })
		held, _ = store.KeyReadAll(ctx)
	}
	switch {
	case len(held) == 0:
		return nil, ErrNoKeys
	case !slices.ContainsFunc(held, known):
		return nil, jwkset.ErrKeyNotFound
	default:
		return s.source.KeyfuncCtx(ctx)(token)
	}
}

func (s *keySet) close() { s.stop() }
