package resilience

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnAttemptsContextActsAsWithDeadlineDoes(t *testing.T) {
	type key struct{}
	for seed := range uint64(500) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			soon := func() time.Time { return time.Now().Add(time.Duration(random.IntN(8)) * time.Second) }
			parent, cancelParent := context.WithDeadline(context.WithValue(t.Context(), key{}, seed), soon())
			defer cancelParent()
			if seed%2 == 0 {
				parent = context.WithoutCancel(parent)
			}
			got, deadline := &attemptContext{}, soon()
			got.init(parent, deadline)
			want, cancelWant := context.WithDeadline(parent, deadline)
			defer cancelWant()
			defer got.release()

			var child context.Context
			for range 8 {
				switch random.IntN(12) {
				case 0:
					got.cancel()
					cancelWant()
				case 1:
					cancelParent()
				case 2:
					var cancel context.CancelFunc
					child, cancel = context.WithCancel(got)
					defer cancel()
				default:
					time.Sleep(700 * time.Millisecond)
				}
				synctest.Wait()
				gotAt, _ := got.Deadline()
				wantAt, _ := want.Deadline()
				if !gotAt.Equal(wantAt) || got.Value(key{}) != seed || !errors.Is(got.Err(), want.Err()) || child != nil && !errors.Is(child.Err(), want.Err()) {
					t.Fatalf("seed %d: got %v at %v, want %v at %v", seed, got.Err(), gotAt, want.Err(), wantAt)
				}
			}
		})
	}
}
