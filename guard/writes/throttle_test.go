package writes

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// simulate runs 16 workers against a service that takes 10 ms to answer, and returns when each send began.
func simulate(t *testing.T, length time.Duration, service func(at time.Duration) sendResult) (sends []time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), length)
		defer cancel()
		throttle, start := New(Options{}).throttleOf("shop"), time.Now()
		var mu sync.Mutex
		var workers sync.WaitGroup
		for range 16 {
			workers.Go(func() {
				for done := throttle.wait(ctx); done != nil; done = throttle.wait(ctx) {
					at := time.Since(start)
					mu.Lock()
					sends = append(sends, at)
					mu.Unlock()
					time.Sleep(10 * time.Millisecond)
					done(service(at))
				}
			})
		}
		workers.Wait()
	})
	return sends
}

func TestTheThrottle(t *testing.T) {
	const ms = time.Millisecond
	downBetween := func(from, to time.Duration, failure sendResult) func(time.Duration) sendResult {
		return func(at time.Duration) sendResult {
			if at >= from && at < to {
				return failure
			}
			return sendAnswered
		}
	}
	for name, c := range map[string]struct {
		service func(time.Duration) sendResult
		// want is the number of sends that begin between from and to.
		from, to time.Duration
		want     int
	}{
		"a well service gets every worker":           {downBetween(0, 0, sendUnclear), 10 * ms, 110 * ms, 160},
		"a minute's outage costs five writes":        {downBetween(0, time.Hour, sendUnclear), 0, time.Minute, 5},
		"an hour's outage costs nineteen":            {downBetween(0, time.Hour, sendUnclear), 0, time.Hour, 19},
		"writes that were in flight count as one":    {downBetween(100*ms, time.Hour, sendUnclear), 100 * ms, time.Minute, 16 + 4},
		"one success ends the hold":                  {downBetween(0, time.Second, sendUnclear), 2020 * ms, 2120 * ms, 160},
		"writes that are not taken go four a second": {downBetween(0, time.Hour, sendHarmless), 0, time.Second, 4},
		"health is asked once a second":              {downBetween(0, time.Hour, sendUnhealthy), 0, 10 * time.Second, 10},
	} {
		got := 0
		for _, at := range simulate(t, c.to, c.service) {
			if at >= c.from && at < c.to {
				got++
			}
		}
		if got != c.want {
			t.Errorf("%s: got %d sends, want %d", name, got, c.want)
		}
	}
}
