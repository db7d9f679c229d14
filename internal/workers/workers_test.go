package workers

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
)

// synctest fails the test if a goroutine is left at its end.
func TestEveryTaskStartsAtOnceAndNoGoroutineStays(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random, p := rand.New(rand.NewPCG(seed, 0)), NewPool()
			for range 500 {
				started, takes := false, time.Duration(random.Int64N(int64(3*dismissEvery)))
				p.Go(func() { started = true; time.Sleep(takes) })
				if synctest.Wait(); !started {
					t.Fatalf("seed %d: a task waits", seed)
				}
				time.Sleep(time.Duration(random.ExpFloat64() * float64(dismissEvery/2)))
			}
			time.Sleep(5 * dismissEvery)
		})
	}
}

func TestGoroutinesAreUsedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := NewPool()
		for range 100 {
			p.Go(func() {})
			synctest.Wait()
			p.Go(runtime.Goexit)
			synctest.Wait()
		}
		if size := p.size.Load(); size != 1 {
			t.Errorf("tasks that ran one by one took %d goroutines", size)
		}
		time.Sleep(2 * dismissEvery)
	})
}
