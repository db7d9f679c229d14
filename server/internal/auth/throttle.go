package auth

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
	"time"
)

const (
	// A lookup waits up to maxWait for its turn, among at most maxWaiting others.
	maxWait    = 3 * time.Second
	maxWaiting = 1024
	// missHalfLife is how fast a client's misses are forgotten.
	missHalfLife = 10 * time.Second
	// missCounters is how many counts there are for addresses, and for connections. Clients that collide share one.
	missCounters = 4096
)

// throttle bounds the lookups that made-up credentials cost the service.
//
// It is a token bucket. A lookup of an unknown credential takes a token, and gives it back if the
// credential was real, so real ones use up nothing. When tokens are short, the next goes to the
// address with the fewest recent misses, and there to the connection with the fewest.
type throttle struct {
	perSecond float64
	seed      maphash.Seed

	mu       sync.Mutex
	tokens   float64
	filledAt time.Time
	waiting  []*waiter // oldest first
	// refill is set while the timer for the next token runs.
	refill *time.Timer
	// A lookup counts as a miss from when it asks for a token until it gives that back.
	byAddress, byConnection [missCounters]uint32
	halvedAt                time.Time
}

type waiter struct {
	address, connection *uint32
	granted             chan bool
}

func newThrottle(perSecond int) *throttle {
	return &throttle{perSecond: float64(perSecond), seed: maphash.MakeSeed(), halvedAt: time.Now()}
}

func (t *throttle) missesOf(r Request) (address, connection *uint32) {
	return &t.byAddress[maphash.String(t.seed, r.Address)%missCounters], &t.byConnection[maphash.String(t.seed, r.Connection)%missCounters]
}

func byMisses(a, b *waiter) int {
	return cmp.Or(cmp.Compare(*a.address, *b.address), cmp.Compare(*a.connection, *b.connection))
}

// acquire waits for a token, and reports false if none came in time.
func (t *throttle) acquire(r Request) bool {
	w := &waiter{granted: make(chan bool, 1)}
	w.address, w.connection = t.missesOf(r)
	t.mu.Lock()
	t.forgetMisses()
	*w.address++
	*w.connection++
	t.waiting = append(t.waiting, w)
	if t.grant(); len(t.waiting) > maxWaiting {
		t.answer(slices.MaxFunc(t.waiting, byMisses), false)
	}
	t.mu.Unlock()

	defer time.AfterFunc(maxWait, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.answer(w, false)
	}).Stop()
	return <-w.granted
}

// refund gives back the token of a lookup that was no miss.
func (t *throttle) refund(r Request) {
	address, connection := t.missesOf(r)
	t.mu.Lock()
	defer t.mu.Unlock()
	*address, *connection = max(*address, 1)-1, max(*connection, 1)-1
	t.tokens++
	t.grant()
}

// grant hands out the tokens that there are, and sets a timer for the next if anyone still waits.
func (t *throttle) grant() {
	now := time.Now()
	t.tokens, t.filledAt = min(2*t.perSecond, t.tokens+now.Sub(t.filledAt).Seconds()*t.perSecond), now
	for ; t.tokens >= 1 && len(t.waiting) > 0; t.tokens-- {
		t.answer(slices.MinFunc(t.waiting, byMisses), true)
	}
	if len(t.waiting) > 0 && t.refill == nil {
		t.refill = time.AfterFunc(time.Duration((1-t.tokens)/t.perSecond*float64(time.Second))+time.Microsecond, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.refill = nil
			t.grant()
		})
	}
}

// answer ends a wait, unless it has ended already.
func (t *throttle) answer(w *waiter, granted bool) {
	if i := slices.Index(t.waiting, w); i >= 0 {
		t.waiting = slices.Delete(t.waiting, i, i+1)
		w.granted <- granted
	}
}

func (t *throttle) forgetMisses() {
	halvings := time.Since(t.halvedAt) / missHalfLife
	if halvings == 0 {
		return
	}
	t.halvedAt = time.Now()
	for i := range missCounters {
		t.byAddress[i] >>= halvings
		t.byConnection[i] >>= halvings
	}
}
