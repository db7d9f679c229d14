// Package budget charges memory, calls and jq time to the request that causes them.
//
// A [Budget] belongs to one HTTP request or one connection, however many operations
// it carries. Each execution spends from it through an [Account], whose two meters
// keep core and non-core apart: core is limited only by what core has spent, and
// non-core by what both have. Large budgets also draw on the process's [Pool].
package budget

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// resource is something that a budget counts.
type resource uint8

const (
	memory resource = iota
	calls
	compute // the time of jq expressions
	work    // any time on a processor, which is paced and never refused
	resources
)

type usage [resources]int64

// Limits are the settings limits.memory, limits.calls and limits.compute.
type Limits struct {
	Memory  int64
	Calls   int
	Compute time.Duration
}

// Budget is what one HTTP request or one connection may spend. It is safe for concurrent use.
type Budget struct {
	pool   *Pool
	limits Limits

	mu        sync.Mutex
	core, all usage
	renews    bool
	turns     map[turnKey]*turns
	// pacing is held while waiting for the pool's pace, so a request has one place in that line.
	pacing sync.Mutex
	// unpolled is the paced work since the request last waited for the network poller. pacing guards it.
	unpolled time.Duration
	paused   atomic.Int64
}

// Init readies a zero Budget.
func (b *Budget) Init(pool *Pool, limits Limits) { b.pool, b.limits = pool, limits }

// Renew has calls and time come back when their execution ends, as memory always does.
// It suits a connection or a subscription, for which only the work at one moment can be limited.
func (b *Budget) Renew() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.renews = true
}

// WorkSince records the work that was done for the budget's request since a time, outside any execution. See [Meter.Work].
func (b *Budget) WorkSince(since time.Time) {
	var a Account
	a.Open(b)
	defer a.Close()
	a.core.Work(time.Since(since))
}

// HasRoom reports whether less than a quarter of everything is spent, so that optional work may begin.
func (b *Budget) HasRoom() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.all[memory] < b.limit(memory)/4 && b.all[calls] < b.limit(calls)/4 && b.all[compute] < b.limit(compute)/4
}

func (b *Budget) limit(r resource) int64 {
	switch r {
	case memory:
		return b.limits.Memory
	case calls:
		return int64(b.limits.Calls)
	default:
		return int64(b.limits.Compute)
	}
}

// check returns why n more of a resource cannot be spent, or nil. b.mu must be held.
func (b *Budget) check(r resource, n int64, core bool) *Error {
	spent, limit := b.all[r], b.limit(r)
	if core {
		spent = b.core[r]
	} else if r == memory {
		limit -= limit / 4 // both together must stay well under twice the limit
	}
	switch {
	case spent+n <= limit:
	case r == memory:
		return &Error{Message: fmt.Sprintf("The request needs too much memory: limits.memory is %d bytes.", b.limits.Memory)}
	case r == calls:
		return &Error{Message: fmt.Sprintf("The request needs too many calls: limits.calls is %d.", b.limits.Calls)}
	default:
		return &Error{Message: fmt.Sprintf("The request's expressions take too long: limits.compute is %v.", b.limits.Compute)}
	}
	if r == memory {
		return b.pool.check(spent+n, core)
	}
	return nil
}

// add records spending, or a refund. b.mu must be held.
func (b *Budget) add(r resource, n int64, core bool) {
	if r == memory && n != 0 {
		b.pool.move(b.all[r], b.all[r]+n)
	}
	if b.all[r] += n; core {
		b.core[r] += n
	}
}

// Error is a refusal to spend. Its message is meant for the client.
type Error struct {
	Message string
	// Overloaded is set when the process is short of memory, and the request is within its own limits.
	Overloaded bool
}

func (e *Error) Error() string { return e.Message }
