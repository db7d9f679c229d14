package auth_test

import (
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/server/internal/auth"
)

var secret = []byte(strings.Repeat("s", 32))

// verifier identifies callers by their headers alone.
type verifier struct{ *auth.Authenticator }

func (v verifier) Verify(ctx context.Context, header http.Header) (auth.Identity, error) {
	return v.Identify(ctx, auth.Request{Header: header})
}

func newVerifier(t testing.TB, settings config.Auth) verifier {
	t.Helper()
	settings.Issuer, settings.Audience = "issuer", []string{"shop"}
	v := auth.New(&settings, slog.New(slog.DiscardHandler))
	t.Cleanup(v.Close)
	return verifier{v}
}

// bearer signs a good token, but for the changes. A nil change removes its claim.
func bearer(t testing.TB, method jwt.SigningMethod, key any, keyID string, changes jwt.MapClaims) http.Header {
	t.Helper()
	claims := jwt.MapClaims{"iss": "issuer", "aud": "shop", "sub": "u1", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, v any) bool { return v == nil })
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = keyID
	signed, err := token.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return http.Header{"Authorization": {"Bearer " + signed}}
}

func TestRefusalsSayWhy(t *testing.T) {
	v := newVerifier(t, config.Auth{Secret: config.NewSecret(string(secret)), Algorithms: []string{"HS256"}})
	with := func(changes jwt.MapClaims) http.Header { return bearer(t, jwt.SigningMethodHS256, secret, "", changes) }
	for name, c := range map[string]struct {
		header http.Header
		want   string
	}{
		"just expired":                 {with(jwt.MapClaims{"exp": time.Now().Unix() - 1}), "expired"},
		"long expired":                 {with(jwt.MapClaims{"exp": 1}), "expired"},
		"no expiry":                    {with(jwt.MapClaims{"exp": nil}), "missing"},
		"no issuer":                    {with(jwt.MapClaims{"iss": nil}), "missing"},
		"no audience":                  {with(jwt.MapClaims{"aud": nil}), "missing"},
		"too early":                    {with(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}), "not valid yet"},
		"other issuer":                 {with(jwt.MapClaims{"iss": "other"}), "another issuer"},
		"other audience":               {with(jwt.MapClaims{"aud": []string{"other"}}), "another audience"},
		"other client":                 {with(jwt.MapClaims{"aud": nil, "client_id": "other"}), "another audience"},
		"client, for another audience": {with(jwt.MapClaims{"aud": "other", "client_id": "shop"}), "another audience"},
		"other secret":                 {bearer(t, jwt.SigningMethodHS256, []byte("other"), "", nil), "signature"},
		"other algorithm":              {bearer(t, jwt.SigningMethodHS512, secret, "", nil), "algorithm"},
		"unsigned":                     {bearer(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil), "algorithm"},
		"not a JWT":                    {http.Header{"Authorization": {"bearer abc"}}, "not a JWT"},
		"two headers":                  {http.Header{"Authorization": {with(nil).Get("Authorization"), "Bearer abc"}}, "more than one"},
	} {
		t.Run(name, func(t *testing.T) {
			identity, err := v.Verify(t.Context(), c.header)
			if err == nil || !strings.Contains(err.Error(), c.want) || !identity.Claims.IsNull() {
				t.Errorf("got %v and %v, want no claims and an error with %q", identity.Claims, err, c.want)
			}
		})
	}
}

func TestCallersWithoutABearerTokenAreAnonymous(t *testing.T) {
	v := newVerifier(t, config.Auth{Secret: config.NewSecret(string(secret))})
	for _, header := range []http.Header{{}, {"Authorization": {""}}, {"Authorization": {"Bearer"}}, {"Authorization": {"Basic dTpw"}}} {
		if identity, err := v.Verify(t.Context(), header); err != nil || !identity.Claims.IsNull() {
			t.Errorf("%v: got %v and %v", header, identity.Claims, err)
		}
	}
}

func TestIdentity(t *testing.T) {
	v := newVerifier(t, config.Auth{Secret: config.NewSecret(string(secret))})
	claims := jwt.MapClaims{"sub": int64(9007199254740993), "scope": "read  write", "scp": []string{"admin"}, "nbf": time.Now().Unix() + 5}
	identity, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodHS384, secret, "", claims))
	if err != nil || identity.Subject != "9007199254740993" || !slices.Equal(identity.Scopes, []string{"read", "write", "admin"}) {
		t.Errorf("got %+v and %v", identity, err)
	}
}

func TestClientIDStandsInForAMissingAudience(t *testing.T) {
	v := newVerifier(t, config.Auth{Secret: config.NewSecret(string(secret))})
	identity, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodHS256, secret, "", jwt.MapClaims{"aud": nil, "client_id": "shop"}))
	if err != nil || identity.Subject != "u1" || !identity.Claims.Get("aud").IsNull() {
		t.Errorf("got %v and %v", identity.Claims, err)
	}
}

func TestARememberedTokenStillExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newVerifier(t, config.Auth{Secret: config.NewSecret(string(secret))})
		header := bearer(t, jwt.SigningMethodHS256, secret, "", jwt.MapClaims{"exp": time.Now().Unix() + 10})
		if _, err := v.Verify(t.Context(), header); err != nil {
			t.Fatal(err)
		}
		time.Sleep(10 * time.Second)
		if _, err := v.Verify(t.Context(), header); !errors.Is(err, auth.ErrExpired) {
			t.Errorf("got %v, want ErrExpired", err)
		}
	})
}

// issuer serves a JWKS of one key, or fails while it has none.
type issuer struct {
	*httptest.Server
	keys    atomic.Pointer[string]
	fetches atomic.Int64
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		i.fetches.Add(1)
		if keys := i.keys.Load(); keys != nil {
			fmt.Fprint(w, *keys)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) rotate(id string) ed25519.PrivateKey {
	public, private, _ := ed25519.GenerateKey(nil)
	i.keys.Store(new(fmt.Sprintf(`{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, id, base64.RawURLEncoding.EncodeToString(public))))
	return private
}

func TestRotationRefusesNoGoodToken(t *testing.T) {
	t.Parallel()
	issuer := newIssuer(t)
	old := issuer.rotate("old")
	v := newVerifier(t, config.Auth{JWKS: issuer.URL})
	if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, old, "old", nil)); err != nil {
		t.Fatal(err)
	}

	current := issuer.rotate("new")
	start := time.Now()
	var callers sync.WaitGroup
	for i := range 100 {
		id := []string{fmt.Sprint("made up ", i), "new"}[i%2]
		header := bearer(t, jwt.SigningMethodEdDSA, current, id, jwt.MapClaims{"sub": fmt.Sprint(i)})
		callers.Go(func() {
			if _, err := v.Verify(t.Context(), header); (err == nil) != (id == "new") {
				t.Errorf("key %s: %v", id, err)
			}
		})
	}
	callers.Wait()
	if got := issuer.fetches.Load(); got > 3+int64(time.Since(start).Seconds()/3) {
		t.Errorf("the keys were fetched %d times", got)
	}
	if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, old, "old", jwt.MapClaims{"sub": "u2"})); err == nil {
		t.Error("a withdrawn key still verifies")
	}
}

func TestAnIssuerThatIsDown(t *testing.T) {
	t.Parallel()
	issuer := newIssuer(t)
	key := issuer.rotate("k")
	published := issuer.keys.Swap(nil)
	v := newVerifier(t, config.Auth{JWKS: issuer.URL})
	if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, key, "k", nil)); !errors.Is(err, auth.ErrUnavailable) {
		t.Fatalf("before any key was read: got %v, want ErrUnavailable", err)
	}

	issuer.keys.Store(published)
	if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, key, "k", nil)); err != nil {
		t.Fatalf("once it is up: %v", err)
	}
	issuer.keys.Store(nil)
	if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodEdDSA, key, "k", jwt.MapClaims{"sub": "u2"})); err != nil {
		t.Fatalf("once it is down again: %v", err)
	}
}

func TestAPublicKeyIsNoSecret(t *testing.T) {
	issuer := newIssuer(t)
	public, _ := issuer.rotate("k").Public().(ed25519.PublicKey)
	v := newVerifier(t, config.Auth{JWKS: issuer.URL})
	if _, err := v.Verify(t.Context(), bearer(t, jwt.SigningMethodHS256, []byte(public), "k", nil)); err == nil {
		t.Error("an HMAC made with the public key verifies")
	}
}

func BenchmarkVerifyKnownToken(b *testing.B) {
	v := newVerifier(b, config.Auth{Secret: config.NewSecret(string(secret))})
	header := bearer(b, jwt.SigningMethodHS256, secret, "", nil)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := v.Verify(b.Context(), header); err != nil {
			b.Fatal(err)
		}
	}
}
