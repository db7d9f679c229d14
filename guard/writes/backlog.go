package writes

import (
	"context"
	"sync"
	"time"

	"github.com/mainstay/mainstay/guard/store"
)

// countShare keeps counting to a tenth of the time, so a long backlog does not slow each write that joins it.
const countShare = 10

// backlog is how many writes are queued for a service: the store's last count, and what this process added since.
type backlog struct {
	store   *store.Store
	service string

	mu       sync.Mutex
	known    int
	reserved int
	staleAt  time.Time
}

func (o *Operations) backlogOf(service string) *backlog {
	b, _ := o.backlogs.LoadOrStore(service, &backlog{store: o.store, service: service})
	return b.(*backlog)
}

// reserve reports whether there is room for one more write, which must then be released.
func (b *backlog) reserve(ctx context.Context, limit int) (bool, error) {
	start := time.Now()
	ctx, cancel := context.WithTimeout(ctx, 2*saveTimeout) // includes the wait for the mutex
	defer cancel()
	b.mu.Lock()
	defer b.mu.Unlock()
	if start.After(b.staleAt) {
		counting := time.Now()
		known, err := b.store.Backlog(ctx, b.service)
		if err != nil {
			return false, err
		}
		b.known, b.staleAt = known, time.Now().Add(min(countShare*time.Since(counting), time.Second))
	}
	if b.known+b.reserved >= limit {
		return false, nil
	}
	b.reserved++
	return true, nil
}

func (b *backlog) release(used bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reserved--; used {
		b.known++
	}
}
