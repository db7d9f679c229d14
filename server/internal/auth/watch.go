package auth

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// minRecheck is the least time between two checks of one subscriber, and outageRecheck the time after one that failed.
	minRecheck    = 10 * time.Millisecond
	outageRecheck = 5 * time.Second
)

var errChanged = errors.New("it no longer gives the same access")

// Watch calls ended, with the reason, once the identity that r was given no longer holds: when its token
// expires, or a lookup finds it revoked or changed. For an anonymous caller it never does, and a may then be nil.
func (a *Authenticator) Watch(r Request, id Identity, ended func(reason error)) (stop func()) {
	if id.Claims.IsNull() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(time.Until(id.validUntil()), func() {
		if reason := a.awaitEnd(ctx, r, id); ctx.Err() == nil {
			ended(reason)
		}
	})
	return func() { timer.Stop(); cancel() }
}

// awaitEnd lets an identity stand while the lookup is down. To end it would send every subscriber back at once, to be refused.
func (a *Authenticator) awaitEnd(ctx context.Context, r Request, id Identity) error {
	for ctx.Err() == nil {
		if a.lookup != nil && a.lookup.closed.Load() && !id.recheck.IsZero() {
			return errChanged // a reload has changed the settings
		}
		current, err := a.Identify(ctx, r)
		pause := outageRecheck
		switch {
		case isRefusal(err):
			return err
		case err != nil && id.hasExpired(time.Now()), err == nil && current.Claims.IsNull():
			return ErrExpired
		case err != nil:
		case current.Issuer != id.Issuer || current.Subject != id.Subject || !sameScopes(current.Scopes, id.Scopes):
			return errChanged
		default:
			id, pause = current, max(minRecheck, time.Until(current.validUntil()))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func sameScopes(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
