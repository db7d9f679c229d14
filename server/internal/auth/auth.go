// Package auth finds out who sent a request. It verifies a JWT itself (jwt.go), and asks
// a service about an opaque token or cookie (lookup.go).
package auth

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/mainstay/mainstay/internal/config"
)

// ErrExpired is the refusal of a credential that was good once.
var ErrExpired = errors.New("it has expired")

// These errors leave open who the caller is. Every other one refuses the credential.
var (
	// ErrUnavailable means that no signing key is known, or that the lookup failed.
	ErrUnavailable = errors.New("credentials cannot be verified just now")
	// ErrBusy means that too many unknown credentials are waiting for a lookup.
	ErrBusy = errors.New("too many unknown credentials")
)

func isRefusal(err error) bool {
	return err != nil && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrBusy)
}

// Request is what is known of a client before it is identified. The fields are those of resolvers.Caller.
type Request struct {
	Header                         http.Header
	RequestID, Address, Connection string
}

// Authenticator identifies callers under one version of the `auth` settings. It is safe for concurrent use.
type Authenticator struct {
	cookie string
	jwts   *verifier
	lookup *lookup // nil without auth.lookup
}

// New returns an authenticator. It waits for a first try at reading each JWKS, and starts even
// if that fails. With auth.lookup, it needs [Authenticator.SetLookupCall] before its first use.
func New(settings *config.Auth, logger *slog.Logger) *Authenticator {
	a := &Authenticator{cookie: settings.Cookie, jwts: newVerifier(settings, logger)}
	if settings.Lookup != nil {
		a.lookup = newLookup(settings, logger)
	}
	return a
}

// SetLookupCall says how lookups are made from now on. A reload changes that, and keeps what they have found.
func (a *Authenticator) SetLookupCall(call LookupCall) {
	if a.lookup != nil {
		a.lookup.call.Store(&call)
	}
}

// Close stops the refreshing of keys.
func (a *Authenticator) Close() {
	if a.jwts.close(); a.lookup != nil {
		a.lookup.closed.Store(true)
	}
}

// Identify returns who sent a request. An error's text is safe to send to the client.
//
// A bad credential in a header is refused, so that an expired session is never hidden. A bad
// cookie leaves its sender anonymous: a page cannot remove one, and must still be able to sign in.
func (a *Authenticator) Identify(ctx context.Context, r Request) (Identity, error) {
	if len(r.Header["Authorization"]) > 1 {
		// A service that is forwarded them might trust one that was not checked.
		return Identity{}, errors.New("the request has more than one Authorization header")
	}
	token := bearerToken(r.Header)
	if token != "" && len(a.jwts.issuers) > 0 {
		if identity, err := a.jwts.verify(ctx, token); !isForeign(err) || !a.lookup.takesBearerToken() {
			return identity, err
		}
	}
	if a.lookup.takesHeader(r.Header, token) {
		return a.lookup.identify(ctx, r, token)
	}
	identity, err := a.identifyByCookie(ctx, r)
	if isRefusal(err) {
		return Identity{forget: identity.forget}, nil
	}
	return identity, err
}

func (a *Authenticator) identifyByCookie(ctx context.Context, r Request) (identity Identity, err error) {
	token := cookieValue(r.Header, a.cookie)
	if token != "" && len(a.jwts.issuers) > 0 {
		if identity, err = a.jwts.verify(ctx, token); !isRefusal(err) {
			return identity, err
		} else if !isForeign(err) {
			token = ""
		}
	}
	if a.lookup.takesCookie(r.Header, token) {
		return a.lookup.identify(ctx, r, token)
	}
	return identity, err
}

func bearerToken(header http.Header) string {
	if lines := header["Authorization"]; len(lines) > 0 {
		if scheme, token, _ := strings.Cut(lines[0], " "); strings.EqualFold(scheme, "Bearer") {
			return strings.TrimSpace(token)
		}
	}
	return ""
}

// cookieValue returns the first cookie of that name, or "". net/http's parser would
// drop a value that it finds malformed, though a service may have set it.
func cookieValue(header http.Header, name string) string {
	if name == "" {
		return ""
	}
	for _, line := range header["Cookie"] {
		for pair := range strings.SplitSeq(line, ";") {
			if key, text, _ := strings.Cut(strings.TrimSpace(pair), "="); key == name {
				return strings.Trim(text, `"`)
			}
		}
	}
	return ""
}
