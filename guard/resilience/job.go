package resilience

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// job is one call to a service: all its attempts, under one timeout.
type job struct {
	call    *resolvers.Call
	service *service
	start   time.Time
	// flight is set when other requests may join the call, and so change its terms.
	flight   *flight
	attempts atomic.Int32
}

func (g *Guard) newJob(call *resolvers.Call, now time.Time) *job {
	return &job{call: call, service: g.serviceOf(call.Field), start: now}
}

func (j *job) run(ctx context.Context) result {
	j.lane().budget.earn()
	r := j.try(ctx, j.start)
	if r.err != nil && !j.call.Field.IsWrite() {
		r = j.retry(ctx, r)
	}
	r.attempts = int(j.attempts.Load())
	return r
}

// try sends the request once, or with a hedge.
func (j *job) try(ctx context.Context, now time.Time) result {
	if j.isHedged() {
		return j.hedge(ctx)
	}
	return j.attempt(ctx, now)
}

func (j *job) isHedged() bool { return j.call.Field.Hedge > 0 && !j.call.Field.IsWrite() }

func (j *job) isCore() bool { return j.call.Core || j.flight != nil && j.flight.promoted.Load() }

func (j *job) lane() lane { return j.service.lane(j.isCore()) }

// isAbandoned reports whether no page wants the answer any more. A write is always wanted.
func (j *job) isAbandoned() bool {
	if j.call.Field.IsWrite() || j.flight != nil && j.flight.joined.Load() {
		return false
	}
	return j.call.Abandoned()
}

// due returns the time at which the job times out.
func (j *job) due() time.Time {
	if j.isCore() {
		return j.latest()
	}
	return j.start.Add(j.call.Timeout)
}

func (j *job) timeout() time.Duration { return j.due().Sub(j.start) }

// latest returns the time to which a core call could put [job.due] off by joining.
func (j *job) latest() time.Time {
	timeout := j.call.Timeout
	if j.flight != nil && !j.call.Core && j.call.Field.IsCore() {
		timeout = max(timeout, j.call.Field.TimeoutFor(true))
	}
	return j.start.Add(timeout)
}

// mayRepeat reports whether the job may send its request once more, and pays for that.
func (j *job) mayRepeat() bool {
	if j.isAbandoned() || !j.isCore() && j.service.shedder.limit() > 0 {
		return false
	}
	return j.lane().budget.spend()
}
