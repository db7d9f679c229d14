package auth

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/memo"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxRefused bounds the credentials that are remembered as nobody's.
const maxRefused = 50_000

var errNotSignedIn = errors.New("it is unknown, expired or revoked")

// LookupCall is the call of auth.lookup in one loaded project.
type LookupCall struct {
	*schema.AuthLookup
	Resolver resolvers.Resolver
	Guard    resolvers.Guard
}

// lookup asks a service who a credential belongs to, and keeps the answers by a hash of what it sent.
type lookup struct {
	settings *config.AuthLookup
	claims   *claimsReader
	call     atomic.Pointer[LookupCall]
	closed   atomic.Bool
	logger   *slog.Logger
	warnings rate.Sometimes

	// accepted and refused are apart, so that made-up credentials push no real one out. An identity stays
	// after its ttl, to show that its credential is not made up. refused holds when to ask again.
	accepted memo.Table[*Identity]
	refused  memo.Table[time.Time]
	inFlight singleflight.Group
	unknown  *throttle
}

func newLookup(settings *config.Auth, logger *slog.Logger) *lookup {
	return &lookup{
		settings: settings.Lookup,
		claims:   newClaimsReader(config.LookupIssuer, settings.Scopes, logger),
		logger:   logger,
		warnings: rate.Sometimes{Interval: warnEvery},
		accepted: memo.New(cacheBytes, func(_ string, id *Identity) int { return id.Claims.Retained() + 384 }),
		refused:  memo.New(maxRefused, func(string, time.Time) int { return 1 }),
		unknown:  newThrottle(settings.Lookup.MaxMisses),
	}
}

// The takes methods report whether a request has something to look up. A nil lookup takes nothing.

func (l *lookup) takesBearerToken() bool {
	return l != nil && (l.call.Load().ReadsToken || slices.Contains(l.call.Load().Headers, "Authorization"))
}

func (l *lookup) takesHeader(header http.Header, bearerToken string) bool {
	if l == nil {
		return false
	}
	call := l.call.Load()
	return call.ReadsToken && bearerToken != "" || slices.ContainsFunc(call.Headers, func(name string) bool {
		return name != "Cookie" && slices.ContainsFunc(header[name], func(line string) bool { return line != "" })
	})
}

func (l *lookup) takesCookie(header http.Header, cookieToken string) bool {
	if l == nil || header["Cookie"] == nil {
		return false
	}
	call := l.call.Load()
	return call.ReadsToken && cookieToken != "" || slices.Contains(call.Headers, "Cookie") ||
		slices.ContainsFunc(call.Cookies, func(name string) bool { return cookieValue(header, name) != "" })
}

func (l *lookup) identify(ctx context.Context, r Request, token string) (Identity, error) {
	spec := l.call.Load()
	call, err := spec.prepare(r, token)
	if err != nil {
		// The error may quote the credential.
		l.warn("auth.lookup could not be made from a caller's credentials", "Unless they were malformed, correct its URL, body, form or headers.")
		return Identity{}, errNotSignedIn
	}
	key := hashOf(call.Request)
	identity, _ := l.cached(key)
	if identity == nil {
		shared := l.inFlight.DoChan(key, func() (any, error) { return l.fetch(context.WithoutCancel(ctx), r, key, spec.Guard, call) })
		select {
		case result := <-shared:
			if identity, _ = result.Val.(*Identity); result.Err != nil {
				return Identity{}, result.Err
			}
		case <-ctx.Done():
			return Identity{}, ErrUnavailable
		}
	}
	if identity == nobody {
		return Identity{forget: func() { l.refused.Delete(key) }}, errNotSignedIn
	}
	return *identity, nil
}

// nobody is the answer for a credential that is not signed in.
var nobody = &Identity{}

// cached returns the answer that is kept for a key, or nil, and whether the service has accepted its credential before.
func (l *lookup) cached(key string) (_ *Identity, known bool) {
	identity, known := l.accepted.Get(key)
	if known && time.Now().Before(identity.validUntil()) {
		return identity, true
	}
	if until, _ := l.refused.Get(key); time.Now().Before(until) {
		return nobody, known
	}
	return nil, known
}

// fetch makes one lookup for all who wait for it, and keeps its answer.
func (l *lookup) fetch(ctx context.Context, r Request, key string, guard resolvers.Guard, call *resolvers.Call) (*Identity, error) {
	identity, known := l.cached(key)
	if identity != nil {
		return identity, nil // another lookup has just ended
	}
	if !known && !l.unknown.acquire(r) {
		l.warn("auth.lookup is getting more unknown credentials than it may ask about", "Unless this is a flood, raise auth.lookup.maxMisses.")
		return nil, ErrBusy
	}
	identity, failure := l.ask(ctx, guard, call)
	if !known && (failure == nil && identity != nobody || failure != nil && failure.Delivery == resolvers.Unsent) {
		l.unknown.refund(r)
	}
	switch until := time.Now().Add(l.settings.TTL); {
	case failure != nil:
		l.warn("auth.lookup failed, so callers who need it get 503", hintFor(failure), "error", failure, "requestId", r.RequestID)
		return nil, ErrUnavailable
	case identity == nobody:
		l.accepted.Delete(key)
		l.refused.Set(key, until)
	default:
		identity.recheck = until
		l.accepted.Set(key, identity)
	}
	return identity, nil
}

func (l *lookup) warn(message, hint string, attrs ...any) {
	l.warnings.Do(func() { l.logger.Warn(message, append(attrs, "service", l.settings.Service, "hint", hint)...) })
}

func (c *LookupCall) prepare(r Request, token string) (*resolvers.Call, error) {
	in := resolvers.Input{
		Caller:  &resolvers.Caller{Header: r.Header, RequestID: r.RequestID, Address: r.Address, Connection: r.Connection},
		Parents: []value.Value{{}}, Core: true,
	}
	if c.ReadsToken && token != "" {
		in.Args = value.NewObject(value.Pair{Name: "token", Value: value.NewString(token)})
	}
	call := resolvers.Call{Field: c.Field, Resolver: c.Resolver, Core: true, Fresh: true, Timeout: c.Field.TimeoutFor(true)}
	return call.With(in)
}

// hashOf covers all that the service is sent of the caller, since any of it may change the answer.
func hashOf(request resolvers.Request) string {
	key := request.Key()
	text := binary.AppendUvarint(make([]byte, 0, 1024), uint64(len(key)))
	sum := sha256.Sum256(append(append(text, key...), request.Credentials()...))
	return string(sum[:])
}
