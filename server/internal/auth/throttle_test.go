package auth

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodGetsOnlyWhatRealCredentialsLeave(t *testing.T) {
	for name, flooder := range map[string]func(n int) Request{
		"another address":  func(n int) Request { return Request{Address: "flooder", Connection: fmt.Sprint(n)} },
		"the same address": func(n int) Request { return Request{Address: "proxy", Connection: fmt.Sprint(n % 8)} },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				throttle := newThrottle(100)
				var all sync.WaitGroup
				var misses, slow atomic.Int64
				for n := range 10_000 { // for five seconds
					all.Go(func() {
						if throttle.acquire(flooder(n)) {
							misses.Add(1)
						}
					})
					if time.Sleep(time.Second / 2000); n%100 == 99 {
						all.Go(func() {
							user, start := Request{Address: "proxy", Connection: fmt.Sprint("user ", n)}, time.Now()
							if !throttle.acquire(user) || time.Since(start) > 50*time.Millisecond {
								slow.Add(1)
							}
							time.Sleep(20 * time.Millisecond)
							throttle.refund(user)
						})
					}
				}
				all.Wait()
				// Now and then a user shares a counter with the flood, and so waits with it.
				if most := int64(200 + 100*(5+maxWait.Seconds())); misses.Load() > most || slow.Load() > 4 {
					t.Errorf("%d misses, want at most %d; %d of 100 users were slow", misses.Load(), most, slow.Load())
				}
			})
		})
	}
}

func TestRealCredentialsUseUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle(100)
		var users sync.WaitGroup
		for range 10_000 { // as after a restart: 5,000 a second, from one proxy
			users.Go(func() {
				if !throttle.acquire(Request{}) {
					t.Error("a user was turned away")
				}
				time.Sleep(30 * time.Millisecond)
				throttle.refund(Request{})
			})
			time.Sleep(time.Second / 5000)
		}
		users.Wait()
	})
}
