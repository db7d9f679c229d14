package writes

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// leaseMargin is how much longer than its call's timeout a lease lasts.
	leaseMargin = 2 * time.Second
	// lockPoll is the longest pause between two tries for a lock that another gateway holds.
	lockPoll = 20 * time.Millisecond
	// unlockTimeout bounds the release of a lock, which would expire anyway.
	unlockTimeout = time.Second
)

// lease is the time within which a write may be sent. Once it has passed, other
// gateways treat the sender as dead: they take its lock, and mark its operation UNKNOWN.
type lease struct {
	until time.Time
	// lock is nil for a field without @lock.
	lock *lock
}

// acquireLease waits for the write's lock, if it has one, for as long as the call's timeout.
func (w *write) acquireLease(ctx context.Context, call *resolvers.Call) (lease, error) {
	length := call.Timeout + leaseMargin
	if w.field.Lock == nil {
		return lease{until: time.Now().Add(length)}, nil
	}
	name, err := evalKey(w.field.Lock, &call.Input, "lock key")
	if err != nil {
		return lease{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	l := &lock{ops: w.Operations, name: hash("lock", keyText(normalize(name))), owner: rand.Text()}
	if l.unlockLocal = w.localLocks.lock(waiting, string(l.name)); l.unlockLocal == nil {
		return lease{}, lockBusy()
	}
	for {
		// The clock is read first, so that the lease never ends later than the lock.
		until := time.Now().Add(length)
		taken, err := l.take(ctx, length)
		switch {
		case taken:
			return lease{until: until, lock: l}, nil
		case err != nil:
			w.tasks.Go(l.release) // it may have been taken in spite of the error
			return lease{}, storeDown(err)
		case !wait.For(waiting, mathrand.N(lockPoll)):
			l.unlockLocal()
			return lease{}, lockBusy()
		}
	}
}

func lockBusy() error {
	return unsent(resolvers.InProgress, "Another write holds the lock, so this one was not sent.", nil)
}

// lock is a @lock in the store or in Redis. Only its owner can extend or release it.
type lock struct {
	ops         *Operations
	name        []byte
	owner       string
	unlockLocal func()
}

// take takes the lock, or extends it.
func (l *lock) take(ctx context.Context, length time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	return l.ops.leases.Lock(ctx, l.name, l.owner, length)
}

// release frees the lock, which may be nil.
func (l *lock) release() {
	if l == nil {
		return
	}
	defer l.unlockLocal()
	ctx, cancel := context.WithTimeout(context.Background(), unlockTimeout)
	defer cancel()
	if err := l.ops.leases.Unlock(ctx, l.name, l.owner); err != nil {
		l.ops.log.Debug("a lock is left to expire", "error", err)
	}
}

// keyedMutex is one mutex for each name in use. It lines up this process's writes
// for a @lock, so that they go in order and only the first of them asks the store.
type keyedMutex struct {
	mu     sync.Mutex
	byName map[string]*countedMutex
}

type countedMutex struct {
	held  chan struct{}
	users int
}

// lock returns the function that unlocks name, or nil if ctx ended first.
func (k *keyedMutex) lock(ctx context.Context, name string) (unlock func()) {
	k.mu.Lock()
	if k.byName == nil {
		k.byName = map[string]*countedMutex{}
	}
	m := k.byName[name]
	if m == nil {
		m = &countedMutex{held: make(chan struct{}, 1)}
		k.byName[name] = m
	}
	m.users++
	k.mu.Unlock()
	forget := func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		if m.users--; m.users == 0 {
			delete(k.byName, name)
		}
	}
	select {
	case m.held <- struct{}{}:
		return func() {
			<-m.held
			forget()
		}
	case <-ctx.Done():
		forget()
		return nil
	}
}
