// Package token keeps a service's OAuth 2.0 access token current. An [Issuer]
// fetches one, and a [Source] decides when.
package token

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	fetchTimeout = 10 * time.Second
	// The pause after a failed fetch doubles from the first of these to the second. No token is renewed early sooner than minPause.
	minPause, maxPause = 500 * time.Millisecond, 5 * time.Second
	// A service's 401s cause at most renewalBurst fetches at once, and then one every renewalInterval.
	renewalBurst, renewalInterval = 3, 5 * time.Second
	// unknownLifetime is assumed, for early renewal only, of a token whose issuer does not say.
	unknownLifetime = time.Hour
)

// Token is an access token.
type Token struct {
	// Header is the value of Authorization.
	Header string
	// Expiry is zero when the issuer did not say.
	Expiry time.Time
}

func (t *Token) isValid() bool { return t != nil && (t.Expiry.IsZero() || time.Until(t.Expiry) > 0) }

// Source holds the token. It renews that halfway through its life, so calls wait only
// for the first one, and an outage of the issuer has the other half in which to end.
type Source struct {
	fetch   func(context.Context) (*Token, error)
	logger  *slog.Logger
	current atomic.Pointer[Token]

	mu sync.Mutex
	// fetching is closed when the one fetch in flight has ended, and is nil when there is none.
	fetching chan struct{}
	// failure is the last fetch's error. After one, the next may start at notBefore, which is a pause later.
	failure   error
	notBefore time.Time
	pause     time.Duration
	renewals  *rate.Limiter
	timer     *time.Timer
	stopped   bool
	// replaced is the token before the current one, which calls may still carry.
	replaced *Token
}

// NewSource returns a source that has begun its first fetch.
func NewSource(fetch func(context.Context) (*Token, error), logger *slog.Logger) *Source {
	s := &Source{fetch: fetch, logger: logger, renewals: rate.NewLimiter(rate.Every(renewalInterval), renewalBurst)}
	s.refresh(func() bool { return true })
	return s
}

// Stop ends early renewal. A call that needs a token still gets one.
func (s *Source) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped = true; s.timer != nil {
		s.timer.Stop()
	}
}

// Current returns the newest token, valid or not, or nil.
func (s *Source) Current() *Token { return s.current.Load() }

// Recent returns the headers of the tokens that a service may have been sent lately.
func (s *Source) Recent() (headers []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range []*Token{s.current.Load(), s.replaced} {
		if t != nil {
			headers = append(headers, t.Header)
		}
	}
	return headers
}

var errSlow = errors.New("the issuer has not answered yet")

// Get returns a valid token. With none, it waits for a fetch, unless one has only just failed.
func (s *Source) Get(ctx context.Context) (*Token, error) {
	if t := s.current.Load(); t.isValid() {
		return t, nil
	}
	await(ctx, s.refresh(func() bool { return !s.current.Load().isValid() }))
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.current.Load(); t.isValid() {
		return t, nil
	} else if s.failure != nil {
		return nil, s.failure
	}
	return nil, errSlow
}

// Renew replaces a token that the service has refused, and reports whether there is now another. If there is
// not, the old one stays: the refusal may have been about one request, and the token good for all the others.
func (s *Source) Renew(ctx context.Context, refused *Token) bool {
	isReplaced := func() bool { return s.current.Load().Header != refused.Header }
	if !isReplaced() {
		await(ctx, s.refresh(func() bool { return !isReplaced() && s.renewals.Allow() }))
	}
	return isReplaced()
}

// await waits for a fetch, if there is one. It gives up a little before the deadline,
// so that a write is known to be unsent before anything takes it for timed out.
func await(ctx context.Context, fetched <-chan struct{}) {
	if fetched == nil {
		return
	}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)*9/10)
		defer cancel()
	}
	select {
	case <-fetched:
	case <-ctx.Done():
	}
}

// refresh returns the fetch in flight, or nil. It starts one if it may, and if wanted, which runs under the lock, says so.
func (s *Source) refresh(wanted func() bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fetching == nil && time.Until(s.notBefore) <= 0 && wanted() {
		s.fetching = make(chan struct{})
		go s.run()
	}
	return s.fetching
}

var errExpired = errors.New("the token had expired when it arrived; check the issuer's token lifetime")

// run makes one fetch, which belongs to no call, and plans the next.
func (s *Source) run() {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	t, err := s.fetch(ctx)
	if err == nil && !t.isValid() {
		err = errExpired
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.log(err)
	next := unknownLifetime / 2
	if s.failure = err; err != nil {
		s.pause = min(max(2*s.pause, minPause), maxPause)
		next, s.notBefore = s.pause, time.Now().Add(s.pause)
	} else if s.pause, s.replaced = 0, s.current.Swap(t); !t.Expiry.IsZero() {
		next = max(time.Until(t.Expiry)/2, minPause)
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if !s.stopped { // once no token is valid, only calls cause fetches
		s.timer = time.AfterFunc(next, func() { s.refresh(s.current.Load().isValid) })
	}
	close(s.fetching)
	s.fetching = nil
}

// log reports a change in how fetches go.
func (s *Source) log(err error) {
	switch {
	case s.stopped:
	case err != nil && (s.failure == nil || s.failure.Error() != err.Error()):
		s.logger.Warn("oauth2: no new token could be fetched", "error", err, "hasValidToken", s.current.Load().isValid())
	case err == nil && s.failure != nil:
		s.logger.Info("oauth2: a token was fetched again")
	}
}
