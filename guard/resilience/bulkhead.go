package resilience

import (
	"errors"
	"slices"
	"sync"
	"time"

	semaphore "github.com/failsafe-go/failsafe-go/bulkhead"
)

// evictEvery is how often a full bulkhead looks for calls that have been abandoned.
const evictEvery = 50 * time.Millisecond

var (
	errFull     = errors.New("the service has maxConcurrent calls in flight")
	errHalfFull = errors.New("non-core and abandoned calls hold their half of maxConcurrent")
)

// bulkhead bounds the calls in flight to a service. Every call holds a permit of
// all, for which only core calls queue. Non-core and abandoned calls hold one of half too.
type bulkhead struct {
	all, half semaphore.Bulkhead[any]

	mu sync.Mutex
	// core holds the attempts that have no permit of half.
	core     []*attempt
	waiting  int
	evicting bool
}

// slot is an attempt's place in a bulkhead, which guards it.
type slot struct {
	inHalf bool
	index  int // in bulkhead.core, unless inHalf
}

func newBulkhead(size int) *bulkhead {
	return &bulkhead{all: semaphore.New[any](uint(size)), half: semaphore.New[any](uint(max(1, size/2)))}
}

// acquire takes a slot, and returns the time at which it got it.
func (b *bulkhead) acquire(a *attempt, now time.Time) (time.Time, error) {
	if !a.core || a.call.isAbandoned() {
		return now, b.acquireHalf(a)
	}
	if !b.all.TryAcquirePermit() {
		if !b.queue(a, now) {
			return now, errFull
		}
		now = time.Now()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	a.slot.index = len(b.core)
	b.core = append(b.core, a)
	return now, nil
}

func (b *bulkhead) acquireHalf(a *attempt) error {
	if !b.half.TryAcquirePermit() {
		return errHalfFull
	}
	if !b.all.TryAcquirePermit() {
		b.half.ReleasePermit()
		return errFull
	}
	a.slot.inHalf = true
	return nil
}

// queue waits for a permit, and gives it up if nobody wants the answer by then.
func (b *bulkhead) queue(a *attempt, now time.Time) bool {
	b.addWaiting(1)
	defer b.addWaiting(-1)
	if b.all.AcquirePermitWithMaxWait(&a.ctx, a.sendBy().Sub(now)) != nil {
		return false
	}
	if a.call.isAbandoned() || !time.Now().Before(a.call.due()) {
		b.all.ReleasePermit()
		return false
	}
	return true
}

func (b *bulkhead) addWaiting(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting += n; b.waiting > 0 && !b.evicting {
		b.evicting = true
		time.AfterFunc(evictEvery, b.evictAbandoned)
	}
}

// evictAbandoned runs while core calls wait. It moves the calls that were abandoned in
// flight into the half, and cancels those for which there is no room.
func (b *bulkhead) evictAbandoned() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.evicting = b.waiting > 0; !b.evicting {
		return
	}
	for _, a := range slices.Backward(b.core) {
		switch {
		case !a.call.isAbandoned():
		case b.half.TryAcquirePermit():
			b.removeCore(a)
			a.slot.inHalf = true
		default:
			a.ctx.cancel()
		}
	}
	time.AfterFunc(evictEvery, b.evictAbandoned)
}

func (b *bulkhead) release(a *attempt) {
	b.mu.Lock()
	if a.slot.inHalf {
		b.half.ReleasePermit()
	} else {
		b.removeCore(a)
	}
	b.mu.Unlock()
	b.all.ReleasePermit()
}

func (b *bulkhead) removeCore(a *attempt) {
	end := len(b.core) - 1
	last := b.core[end]
	last.slot.index = a.slot.index
	b.core[a.slot.index], b.core[end] = last, nil
	b.core = b.core[:end]
}
