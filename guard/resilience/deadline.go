package resilience

import (
	"context"
	"errors"
	"sync"
	"time"
)

// deadlineContext is [context.WithDeadline], put off until a source asks for more
// than its deadline, values and error. A plain HTTP call never does, which saves it a
// timer and four allocations (BenchmarkHealthyCall).
type deadlineContext struct {
	parent   context.Context
	deadline time.Time

	mu       sync.Mutex
	canceled bool
	real     context.Context
	stop     context.CancelFunc
}

func (c *deadlineContext) Deadline() (time.Time, bool) { return c.deadline, true }
func (c *deadlineContext) Done() <-chan struct{}       { return c.started().Done() }

func (c *deadlineContext) Err() error {
	c.mu.Lock()
	untouched := c.real == nil && !c.canceled
	c.mu.Unlock()
	if untouched && c.parent.Err() == nil && time.Until(c.deadline) > 0 {
		return nil
	}
	return c.started().Err()
}

// Value goes through the real context once there is one, so that contexts derived
// from this one attach to it without a goroutine.
func (c *deadlineContext) Value(key any) any {
	c.mu.Lock()
	from := c.real
	c.mu.Unlock()
	if from == nil {
		from = c.parent
	}
	return from.Value(key)
}

func (c *deadlineContext) started() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.real == nil {
		c.real, c.stop = context.WithDeadline(c.parent, c.deadline)
		c.propagate()
	}
	return c.real
}

func (c *deadlineContext) cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.canceled = true
	c.propagate()
}

// propagate passes a cancellation on to whatever is listening by now.
func (c *deadlineContext) propagate() {
	if c.canceled && c.stop != nil {
		c.stop()
	}
}

// wasCanceled reports whether the gateway ended the context before its deadline.
func (c *deadlineContext) wasCanceled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.canceled || errors.Is(c.parent.Err(), context.Canceled)
}
