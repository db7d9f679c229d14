package auth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/MicahParks/jwkset"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/wait"
)

const (
	// refreshInterval bounds how long a withdrawn key is still known.
	refreshInterval = 5 * time.Minute
	// minFetchInterval limits the fetches that tokens with an unknown key id cause.
	minFetchInterval = 3 * time.Second
	fetchTimeout     = 5 * time.Second
	maxKeySetBytes   = 4 << 20
)

// keySet follows a JWKS. The keys read last stay in use until the issuer answers with another key set.
//
// It fetches the set itself, because jwkset's client rejects a whole set for one odd key,
// and takes any JSON object for an empty set.
type keySet struct {
	url    string
	logger *slog.Logger
	ctx    context.Context
	stop   context.CancelFunc
	keys   atomic.Pointer[[]publicKey]

	// fetches lets all requests with unknown key ids wait for the same fetch. If each
	// competed for the limiter, made-up ids could keep a real new key out.
	fetches  singleflight.Group
	limiter  *rate.Limiter
	lastBody []byte // so that an unchanged set's warnings are logged once
}

type publicKey struct {
	id, algorithm string
	key           jwt.VerificationKey
}

// newKeySet waits for a first fetch, which may fail.
func newKeySet(address string, logger *slog.Logger) *keySet {
	s := &keySet{url: address, logger: logger, limiter: rate.NewLimiter(rate.Every(minFetchInterval), 1)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.keys.Store(new([]publicKey))
	s.update()
	go wait.Every(s.ctx, refreshInterval, func() { s.refresh(s.ctx) })
	return s
}

func (s *keySet) close() { s.stop() }

// version never changes: a withdrawn key's tokens last until cacheTTL.
func (*keySet) version() string { return "" }

func (*keySet) algorithms() []string {
	return []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
}

func (s *keySet) find(ctx context.Context, token *jwt.Token) (any, error) {
	id, _ := token.Header["kid"].(string)
	hasID := func(key publicKey) bool { return id == "" || key.id == id }
	if !slices.ContainsFunc(*s.keys.Load(), hasID) {
		s.refresh(ctx)
	}
	keys := *s.keys.Load()
	if len(keys) == 0 {
		return nil, ErrUnavailable
	}
	var found jwt.VerificationKeySet // the parser calls a token unverifiable when this is empty
	for _, key := range keys {
		if hasID(key) && (key.algorithm == "" || key.algorithm == token.Method.Alg()) {
			found.Keys = append(found.Keys, key.key)
		}
	}
	return found, nil
}

// refresh waits for the next fetch, or for ctx to end.
func (s *keySet) refresh(ctx context.Context) {
	fetched := s.fetches.DoChan("", func() (_ any, err error) {
		if err = s.limiter.Wait(s.ctx); err == nil {
			s.update()
		}
		return nil, err
	})
	select {
	case <-fetched:
	case <-ctx.Done():
	}
}

func (s *keySet) update() {
	body, err := s.fetch()
	var set struct{ Keys []json.RawMessage }
	if err == nil && (json.Unmarshal(body, &set) != nil || set.Keys == nil) {
		err = errors.New(`the reply is not a JSON object with a list of "keys"`)
	}
	if err != nil && s.ctx.Err() == nil {
		s.logger.Warn("auth.jwks could not be read", "error", err)
	}
	if err != nil || bytes.Equal(body, s.lastBody) {
		return
	}
	var keys []publicKey
	for i, text := range set.Keys {
		if key, err := parseKey(text); err == nil {
			keys = append(keys, key)
		} else if !errors.Is(err, errNotForSigning) {
			s.logger.Warn("A key in auth.jwks cannot be used", "index", i, "error", err)
		}
	}
	if len(keys) == 0 {
		s.logger.Warn("auth.jwks has no key that can verify a token")
	}
	s.keys.Store(&keys)
	s.lastBody = body
}

func (s *keySet) fetch() ([]byte, error) {
	var response *http.Response
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, s.url, nil)
	if err == nil {
		response, err = (&http.Client{Timeout: fetchTimeout}).Do(request)
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // the URL may hold a secret
	} else if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the status is %d", response.StatusCode)
	}
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, maxKeySetBytes))
}

var errNotForSigning = errors.New("the key is not for signatures")

// parseKey reads only what verifying needs. Issuers often write the rest, such as x5t, in ways of their own.
func parseKey(text json.RawMessage) (publicKey, error) {
	var k struct{ Kid, Alg, Use, Kty, Crv, X, Y, N, E string }
	if err := json.Unmarshal(text, &k); err != nil {
		return publicKey{}, err
	}
	if k.Use != "" && k.Use != "sig" && k.Use != "jwt-svid" { // the last is SPIFFE's name for "sig"
		return publicKey{}, errNotForSigning
	}
	material := jwkset.JWKMarshal{KTY: jwkset.KTY(k.Kty), CRV: jwkset.CRV(k.Crv), X: k.X, Y: k.Y, N: k.N, E: k.E}
	parsed, err := jwkset.NewJWKFromMarshal(material, jwkset.JWKMarshalOptions{}, jwkset.JWKValidateOptions{})
	return publicKey{id: k.Kid, algorithm: k.Alg, key: parsed.Key()}, err
}
