package resilience

import (
	"sync"
	"time"
)

// maxCounted is how many clients a [clientCounts] lists in one period.
const maxCounted = 4096

// clientCounts counts each client's events, and starts again every period. A client's count
// is what holds it back, so within a period nothing that it or others do may erase the count.
type clientCounts struct {
	period time.Duration

	mu     sync.Mutex
	start  time.Time
	counts map[uint64]int
}

func (c *clientCounts) get(client uint64, now time.Time) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current(now)[client]
}

// add counts an event and returns the client's count. For a client that finds the list full, that is always 1.
func (c *clientCounts) add(client uint64, now time.Time) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := c.current(now)
	count := counts[client] + 1
	if count > 1 || len(counts) < maxCounted {
		counts[client] = count
	}
	return count
}

func (c *clientCounts) current(now time.Time) map[uint64]int {
	if now.Sub(c.start) >= c.period {
		c.start, c.counts = now, map[uint64]int{}
	}
	return c.counts
}
