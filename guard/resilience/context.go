package resilience

import (
	"context"
	"sync"
	"time"
)

// attemptContext is [context.WithDeadline], put off until somebody waits on it or it has an error.
// Neither happens to a quick HTTP/1.1 call, and sparing those the timer shows on the `federated-small` row of scripts/bench.
type attemptContext struct {
	parent   context.Context
	deadline time.Time

	mu       sync.Mutex
	inner    context.Context
	stop     context.CancelFunc
	released bool
}

// init makes the inner context at once if the parent can be cancelled. Later, nothing would show whether that or the deadline came first.
func (c *attemptContext) init(parent context.Context, deadline time.Time) {
	if c.parent, c.deadline = parent, deadline; parent.Done() != nil {
		c.deadline, _ = c.delegate().Deadline()
	}
}

// delegate returns the context that c stands for, and makes it the first time.
func (c *attemptContext) delegate() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inner == nil {
		if c.inner, c.stop = context.WithDeadline(c.parent, c.deadline); c.released {
			c.stop()
		}
	}
	return c.inner
}

// cancel ends an attempt that is still running.
func (c *attemptContext) cancel() {
	c.delegate()
	c.release()
}

// release ends the context once its attempt has returned.
func (c *attemptContext) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released = true; c.inner != nil {
		c.stop()
	}
}

func (c *attemptContext) Deadline() (time.Time, bool) { return c.deadline, true }

func (c *attemptContext) Done() <-chan struct{} { return c.delegate().Done() }

func (c *attemptContext) Err() error {
	c.mu.Lock()
	untouched := c.inner == nil && !c.released
	c.mu.Unlock()
	if untouched && time.Until(c.deadline) > 0 {
		return nil
	}
	return c.delegate().Err()
}

// Value asks the inner context if there is one, since that is how package context finds whom to register with.
func (c *attemptContext) Value(key any) any {
	c.mu.Lock()
	holder := c.inner
	c.mu.Unlock()
	if holder == nil {
		holder = c.parent
	}
	return holder.Value(key)
}
