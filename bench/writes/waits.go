package writes

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mainstay/mainstay/bench/harness"
)

// samples is the number of callbacks that are timed for one row.
const samples = 200

// waiter is a request that waits for its callback.
type waiter struct {
	callback string
	answered <-chan error
}

// measureWaits times callbacks alone, and then while many other requests wait.
func (b *benchmark) measureWaits(ctx context.Context, r *rig) error {
	var waiters []waiter
	for _, size := range []int{0, b.waiters} {
		waiters = make([]waiter, size)
		// They may get each other's callbacks, which is of no matter as all are finished together.
		if err := b.each(waiters, func(w *waiter) (err error) {
			*w, err = r.startWaiter(ctx)
			return err
		}); err != nil {
			return err
		}
		log.Printf("%s: callbacks while %d requests wait", r.name, size)
		var times []time.Duration
		for range samples {
			w, err := r.startWaiter(ctx)
			if err != nil {
				return err
			}
			time.Sleep(10*time.Millisecond + rand.N(10*time.Millisecond)) // until it truly waits, and out of step with any polling
			took, err := r.finish(w)
			if err != nil {
				return err
			}
			times = append(times, took)
		}
		memory, err := r.gateways[0].Memory()
		if err != nil {
			return err
		}
		b.waits.Add(r.name, fmt.Sprint(size), fmt.Sprint(memory.Now>>20),
			milliseconds(harness.Quantile(times, 0.5)), milliseconds(harness.Quantile(times, 0.99)))
	}
	if err := b.each(waiters, func(w *waiter) error { return r.shop.post(w.callback, nil, "", "recorded") }); err != nil {
		return err
	}
	return b.each(waiters, func(w *waiter) error { return <-w.answered })
}

func (b *benchmark) each(waiters []waiter, do func(*waiter) error) error {
	var group errgroup.Group
	group.SetLimit(b.clients)
	for i := range waiters {
		group.Go(func() error { return do(&waiters[i]) })
	}
	return group.Wait()
}

// startWaiter returns once the service has the request.
func (r *rig) startWaiter(ctx context.Context) (waiter, error) {
	answered := make(chan error, 1)
	go func() {
		answered <- r.shop.post(r.gateways[0].URL(), harness.Request(`mutation { start { status } }`), "", `{"data":{"start":{"status":"DONE"}}}`)
	}()
	select {
	case callback := <-r.shop.callbacks:
		return waiter{callback, answered}, nil
	case err := <-answered:
		return waiter{}, fmt.Errorf("a request did not wait: %w", err)
	case <-ctx.Done():
		return waiter{}, ctx.Err()
	}
}

// finish returns the time from sending a callback to one gateway until the other has answered its request.
func (r *rig) finish(w waiter) (time.Duration, error) {
	start := time.Now()
	if err := r.shop.post(w.callback, []byte(orderJSON), "", "recorded"); err != nil {
		return 0, err
	}
	err := <-w.answered
	return time.Since(start), err
}
