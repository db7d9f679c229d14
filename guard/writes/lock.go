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
	// leaseMargin is how much longer than its call's timeout a lock or a RUNNING operation stands.
	leaseMargin = 2 * time.Second
	// lockPoll is the longest pause between two tries for a lock that another gateway holds.
	lockPoll = 20 * time.Millisecond
	// leasePatience bounds the release of a lock, which would expire anyway.
	leasePatience = time.Second
)

// permit is the leave to send a write until some time, with its lock if it has one.
type permit struct {
	until time.Time
	lock  *lock
}

// permit waits for the write's lock, for as long as the call's timeout.
func (w *write) permit(ctx context.Context, call *resolvers.Call) (permit, error) {
	lease := call.Timeout + leaseMargin
	if w.field.Lock == nil {
		return permit{until: time.Now().Add(lease)}, nil
	}
	name, err := derive(w.field.Lock, &call.Input, "lock key")
	if err != nil {
		return permit{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	l := &lock{ops: w.Operations, name: hash("lock", name), owner: rand.Text()}
	if l.leaveTurn = w.turns.wait(waiting, string(l.name)); l.leaveTurn == nil {
		return permit{}, locked()
	}
	for {
		// The time is read first, so the permit never outlasts the lease.
		until := time.Now().Add(lease)
		taken, err := l.take(ctx, lease)
		switch {
		case taken:
			return permit{until: until, lock: l}, nil
		case err != nil:
			w.tasks.Go(l.release) // it may have been taken all the same
			return permit{}, storeDown(err)
		case !wait.For(waiting, mathrand.N(lockPoll)):
			l.leave()
			return permit{}, locked()
		}
	}
}

func locked() error {
	return unsent(resolvers.InProgress, "Another write holds the lock, so this one was not sent.", nil)
}

// lock is a lease that only its owner can extend or release. A nil lock does nothing.
type lock struct {
	ops       *Operations
	name      []byte
	owner     string
	leaveTurn func()
}

func (l *lock) take(ctx context.Context, lease time.Duration) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, lease)
	defer cancel()
	return l.ops.leases.Lock(ctx, l.name, l.owner, lease)
}

// extend keeps the lock for another leaseMargin, if it can.
func (l *lock) extend() {
	if l != nil {
		_, _ = l.take(context.Background(), leaseMargin) // the write is out, so there is nothing else to do
	}
}

func (l *lock) release() {
	if l == nil {
		return
	}
	defer l.leave()
	ctx, cancel := context.WithTimeout(context.Background(), leasePatience)
	defer cancel()
	if err := l.ops.leases.Unlock(ctx, l.name, l.owner); err != nil {
		l.ops.log.Debug("a lock is left to expire", "error", err)
	}
}

// leave lets the next write in this process try for the lock.
func (l *lock) leave() {
	if l != nil {
		l.leaveTurn()
	}
}

// turns lines up this process's writes for each lock, so that they go in order and
// only the first asks the store. A name is forgotten when nobody wants it.
type turns struct {
	mu    sync.Mutex
	lines map[string]*line
}

type line struct {
	front  chan struct{}
	length int
}

// wait returns the function that ends the turn, or nil if ctx ended before the turn came.
func (t *turns) wait(ctx context.Context, name string) (leave func()) {
	t.mu.Lock()
	if t.lines == nil {
		t.lines = map[string]*line{}
	}
	l := t.lines[name]
	if l == nil {
		l = &line{front: make(chan struct{}, 1)}
		t.lines[name] = l
	}
	l.length++
	t.mu.Unlock()
	stepOut := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if l.length--; l.length == 0 {
			delete(t.lines, name)
		}
	}
	select {
	case l.front <- struct{}{}:
		return func() {
			<-l.front
			stepOut()
		}
	case <-ctx.Done():
		stepOut()
		return nil
	}
}
