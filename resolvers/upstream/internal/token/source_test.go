package token

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

const latency = 100 * time.Millisecond

var errDown = errors.New("down")

// issuer numbers its tokens by the fetch.
type issuer struct {
	*Source
	fetches atomic.Int32
	down    atomic.Bool
}

func withIssuer(t *testing.T, lifetime time.Duration, test func(t *testing.T, i *issuer)) {
	synctest.Test(t, func(t *testing.T) {
		i := &issuer{}
		i.Source = NewSource(func(context.Context) (*Token, error) {
			n := i.fetches.Add(1)
			if time.Sleep(latency); i.down.Load() {
				return nil, errDown
			}
			return &Token{Header: strconv.Itoa(int(n)), Expiry: time.Now().Add(lifetime)}, nil
		}, slog.New(slog.DiscardHandler))
		test(t, i)
		i.Stop()
		time.Sleep(latency)
	})
}

// callFor makes a call every 50 ms, and counts those that fail and those that wait.
func (i *issuer) callFor(t *testing.T, span time.Duration) (failed, waited int) {
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		began := time.Now()
		if token, err := i.Get(t.Context()); err != nil || !token.isValid() {
			failed++
		}
		if time.Since(began) > 0 {
			waited++
		}
	}
	return failed, waited
}

func TestOneFetchServesAllWaitingCalls(t *testing.T) {
	withIssuer(t, time.Hour, func(t *testing.T, i *issuer) {
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() {
				first, err := i.Get(t.Context())
				if err != nil || !i.Renew(t.Context(), &Token{Header: "1"}) || first.Header > "2" {
					t.Errorf("got %v, %v", first, err)
				}
			})
		}
		if all.Wait(); i.fetches.Load() != 2 {
			t.Errorf("a start and a revocation took %d fetches", i.fetches.Load())
		}
	})
}

func TestOnlyTheFirstCallWaits(t *testing.T) {
	withIssuer(t, time.Minute, func(t *testing.T, i *issuer) {
		if failed, waited := i.callFor(t, 5*time.Minute); failed != 0 || waited != 1 || i.fetches.Load() != 10 {
			t.Errorf("%d calls failed and %d waited, with %d fetches", failed, waited, i.fetches.Load())
		}
		time.Sleep(time.Hour)
		if _, waited := i.callFor(t, time.Second); waited != 0 {
			t.Error("the token ran out while the gateway was idle")
		}
	})
}

func TestAnOutageOfTheIssuer(t *testing.T) {
	withIssuer(t, time.Minute, func(t *testing.T, i *issuer) {
		token, _ := i.Get(t.Context())
		i.down.Store(true)
		if i.Renew(t.Context(), token) {
			t.Error("a token came from nowhere")
		}
		if failed, waited := i.callFor(t, time.Minute-time.Second); failed+waited != 0 {
			t.Errorf("%d calls failed and %d waited while the token was valid", failed, waited)
		}
		time.Sleep(time.Second)
		before := i.fetches.Load()
		i.callFor(t, time.Minute)
		if _, err := i.Get(t.Context()); !errors.Is(err, errDown) || i.fetches.Load()-before > 13 {
			t.Errorf("got %v, with %d fetches in a minute", err, i.fetches.Load()-before)
		}
		i.down.Store(false)
		time.Sleep(maxPause)
		if failed, _ := i.callFor(t, time.Second); failed != 0 {
			t.Errorf("%d calls failed after the outage", failed)
		}
	})
}

func TestRefusalsCauseFetchesAtABoundedRate(t *testing.T) {
	for _, lifetime := range []time.Duration{time.Hour, -time.Second} {
		withIssuer(t, lifetime, func(t *testing.T, i *issuer) {
			for range 6000 {
				if token, err := i.Get(t.Context()); err == nil {
					i.Renew(t.Context(), token)
				}
				time.Sleep(10 * time.Millisecond)
			}
			if fetches := i.fetches.Load(); fetches < 10 || fetches > 17 {
				t.Errorf("there were %d fetches in a minute", fetches)
			}
		})
	}
}

func TestACallStopsWaitingBeforeItsDeadline(t *testing.T) {
	withIssuer(t, time.Hour, func(t *testing.T, i *issuer) {
		ctx, cancel := context.WithTimeout(t.Context(), latency/2)
		defer cancel()
		if _, err := i.Get(ctx); err == nil || ctx.Err() != nil {
			t.Errorf("got %v, with the context at %v", err, ctx.Err())
		}
		if _, err := i.Get(t.Context()); err != nil || i.fetches.Load() != 1 {
			t.Errorf("the fetch did not outlive the call: %v", err)
		}
	})
}
