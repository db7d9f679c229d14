package budget

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mb = 1 << 20

func open(pool *Pool) *Account {
	b, a := &Budget{}, &Account{}
	b.Init(pool, Limits{Memory: 100 * mb, Calls: 10, Compute: time.Second})
	a.Open(b)
	return a
}

// hog spends memory until it is refused, and returns how many megabytes it got.
func hog(m *Meter) (got int, refusal *Error) {
	for ; ; got++ {
		if err := m.Memory(mb); errors.As(err, &refusal) {
			return got, refusal
		}
	}
}

func TestNonCoreLeavesCoreItsWholeLimit(t *testing.T) {
	a := open(NewPool(1 << 40))
	nonCore, _ := hog(a.Meter(false))
	if core, refusal := hog(a.Meter(true)); nonCore != 75 || core != 100 || refusal.Overloaded {
		t.Errorf("non-core got %d MB and core %d MB: %v", nonCore, core, refusal)
	}
}

func TestAFullPoolRefusesTheLargestRequestsOnly(t *testing.T) {
	pool := NewPool(3 * 128 * mb)
	var shares []int
	for range 12 {
		got, refusal := hog(open(pool).Meter(true))
		if shares = append(shares, got); !refusal.Overloaded {
			t.Fatal(refusal)
		}
	}
	if pool.drawn.Load() > pool.size || shares[0] > 65 || shares[1] < 30 || shares[11] < 1 {
		t.Errorf("the requests got %v MB of 128", shares)
	}
}

func TestThePoolGetsEverythingBack(t *testing.T) {
	pool := NewPool(3 * 64 * mb)
	var requests sync.WaitGroup
	for seed := range uint64(50) {
		a := open(pool)
		for part := range uint64(3) {
			requests.Go(func() {
				r := rand.New(rand.NewPCG(seed, part))
				for i := range 40 {
					m, n := a.Meter(r.IntN(2) == 0), r.IntN(mb)
					if _ = m.Memory(n); m.Reserve(n) == nil {
						defer m.Release(n)
					}
					if part == 0 && i == 20 {
						a.Close() // while its calls are still spending
					}
				}
			})
		}
	}
	if requests.Wait(); pool.drawn.Load() != 0 {
		t.Errorf("%d bytes are still drawn", pool.drawn.Load())
	}
}

func TestOnlyHeavyRequestsArePaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(1 << 40)
		pool.processors.SetLimit(0.5e6)
		work := func(total time.Duration) time.Duration {
			start, m := time.Now(), open(pool).Meter(true)
			for range total / time.Millisecond {
				m.Work(time.Millisecond)
			}
			return time.Since(start)
		}
		if heavy, light := work(time.Second), work(freeWork); heavy < 1900*time.Millisecond || light != 0 {
			t.Errorf("a heavy request paused for %v, and a light one after it for %v", heavy, light)
		}
	})
}

func TestAPacerPausesOnlyLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, renews := range []bool{false, true} {
			pool := NewPool(1 << 40)
			pool.processors.SetLimit(0.1e6)
			paused := func(total time.Duration) time.Duration {
				b := open(pool).budget
				if renews {
					b.Renew()
				}
				start, step := time.Now(), b.Pacer()
				for range total / (10 * time.Microsecond) {
					time.Sleep(10 * time.Microsecond)
					step()
				}
				return time.Since(start) - total
			}
			if long, short := paused(100*time.Millisecond), paused(freeWork); long < 700*time.Millisecond || short != 0 {
				t.Errorf("long work paused for %v, and short work after it for %v", long, short)
			}
		}
	})
}

func TestOnlyAHeavyRequestPausesBeforeItsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(1 << 40)
		pool.processors.SetLimit(0.5e6)
		m := open(pool).Meter(true)
		turns := func() time.Duration {
			start := time.Now()
			for range 100 {
				m.PauseIfHeavy()
			}
			return time.Since(start)
		}
		light := turns()
		m.Work(maxWorkSlice)
		m.Throttle()
		if heavy := turns(); heavy < 100*pollEvery || light != 0 || m.Paused() != heavy {
			t.Errorf("100 turns took a light request %v, and a heavy one %v", light, heavy)
		}
	})
}
