package typed

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// siblingWait is how long a result waits for its siblings. The calls beneath results
// that are delivered together can be batched.
const siblingWait = time.Millisecond

// run is one attempt at a request.
type run struct {
	*request
	invocations []invocation
	// next is the first invocation that no worker has taken.
	next  atomic.Int64
	batch batchResults
	// events is the stream that a subscription's resolver opened.
	events resolvers.Events
	// reported is set once an error has gone to the response beside the values.
	reported atomic.Bool
	// ownLocals stands in for the operation's locals when there is no operation.
	ownLocals sync.Map

	mu       sync.Mutex
	results  []value.Value
	finished []int // the results' indexes, in the order they came
	// delivered counts those of finished that the executor has.
	delivered int
	abandoned bool
	// progress is signalled when an undelivered result first appears, and when the last result does.
	progress chan struct{}
}

func (r *request) newRun(ctx context.Context) *run {
	n := len(r.input.Parents)
	run := &run{request: r, invocations: make([]invocation, n), results: make([]value.Value, n)}
	for i := range run.invocations {
		run.invocations[i] = invocation{Context: ctx, run: run, item: i}
		if n := len(r.field.arguments); n > 0 {
			run.invocations[i].args = make(Args, n)
		}
	}
	return run
}

// resolveUntil resolves every parent on other goroutines, and abandons those that are not done when expired closes.
func (r *run) resolveUntil(expired <-chan struct{}) []value.Value {
	r.finished, r.progress = make([]int, 0, len(r.results)), make(chan struct{}, 1)
	go r.work()
	return r.collect(expired)
}

// work takes parents until none is left. Each worker first starts one more, so
// whenever all of them block, another is ready to take the next parent. Resolvers
// that wait thus all run at once, as loaders need, and those that do not share a goroutine or two.
func (r *run) work() {
	// The parents of a plain batch all wait for one call, which has no use for more workers.
	startedNext := r.field.batch != nil && !r.wrapped()
	for {
		i := int(r.next.Add(1)) - 1
		if i >= len(r.invocations) {
			return
		}
		if !startedNext && i+1 < len(r.invocations) {
			startedNext = true
			go r.work()
		}
		r.finish(i, r.invocations[i].resolve())
	}
}

func (r *run) finish(i int, result value.Value) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.abandoned {
		r.overdue.Add(-1)
		return
	}
	r.results[i], r.finished = result, append(r.finished, i)
	if len(r.finished) == r.delivered+1 || len(r.finished) == len(r.results) {
		select {
		case r.progress <- struct{}{}:
		default:
		}
	}
}

// collect returns each parent's result, or a timeout for those that have none when expired closes.
func (r *run) collect(expired <-chan struct{}) []value.Value {
	var due <-chan time.Time
	for {
		select {
		case <-r.progress:
			if r.complete() {
				return r.results
			}
			if due == nil {
				due = time.After(siblingWait)
			}
		case <-due:
			due = nil
			r.deliver()
		case <-expired:
			return r.abandon()
		}
	}
}

func (r *run) complete() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.finished) == len(r.results)
}

// deliver hands over the results so far, so that they do not wait for a slow sibling.
func (r *run) deliver() {
	r.mu.Lock()
	fresh := r.finished[r.delivered:]
	r.delivered = len(r.finished)
	r.mu.Unlock()
	for _, i := range fresh {
		// A hedged call's other copy may yet succeed.
		if r.input.Info != nil && (r.def.Hedge == 0 || r.results[i].Err() == nil) {
			r.input.Info.Deliver(r.input.ParentIndexes[i], r.results[i])
		}
	}
}

func (r *run) abandon() []value.Value {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.abandoned = true
	r.overdue.Add(int64(len(r.results) - len(r.finished)))
	timeout := value.Fail(&resolvers.Error{Code: resolvers.Timeout})
	for i, result := range r.results {
		if !result.Exists() {
			r.results[i] = timeout
		}
	}
	return r.results
}
