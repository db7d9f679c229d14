package graph

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// pruneEvery is how often a waiting execution looks for calls that it no longer needs.
const pruneEvery = 25 * time.Millisecond

// execution loads one query, mutation or subscription event. The tree holds the data so
// far, the scheduler makes the calls that the tree waits for, and the deadlines end the wait.
//
// All three belong to the goroutine that runs the operation. Each call runs on a
// goroutine of its own, and touches nothing here but the inbox.
type execution struct {
	*memory
	ctx       context.Context
	tree      tree
	scheduler scheduler
	deadlines deadlines
	pruneAt   time.Time
}

func newExecution(ctx context.Context, op *Operation, caller *resolvers.Caller) *execution {
	m := op.engine.takeMemory()
	x := &m.execution
	x.memory, x.ctx = m, ctx
	x.tree.init(ctx, op, caller, m)
	x.deadlines = deadlines{page: op.engine.opts.Deadline, core: op.engine.opts.CoreDeadline}
	x.scheduler = scheduler{
		memory: m, tree: &x.tree, deadlines: &x.deadlines, guard: op.engine.opts.Guard, ctx: context.WithoutCancel(ctx),
	}
	x.restart()
	return x
}

// restart begins the deadlines again, and lets no later call share an earlier one's reply.
func (x *execution) restart() {
	x.readClock()
	x.deadlines.restart()
	x.scheduler.forgetCalls()
	// Pruning reads earlier results, and a write may be changing the Go values in them.
	x.tree.unpruned, x.pruneAt = false, time.Time{}
}

func (x *execution) readClock() time.Time {
	now := time.Now()
	x.deadlines.now, x.tree.workingSince = now, now
	return now
}

func (x *execution) close() {
	x.tree.account.Close()
	x.alarm.stop()
	x.scheduler.abandonCalls()
	x.release()
}

// awaitInitial returns once the initial response has all that it will get, and false if the client left first.
func (x *execution) awaitInitial() bool {
	return x.await(func() bool { return x.tree.initial.waiting == 0 })
}

// await starts calls and applies their completions until done says so.
func (x *execution) await(done func() bool) bool {
	for x.ctx.Err() == nil {
		x.scheduler.enqueueReady()
		x.scheduler.runQueued()
		if x.tree.fatal != nil || done() {
			return x.ctx.Err() == nil
		}
		x.alarm.set(x.nextDue(), &x.inbox)
		select {
		case <-x.inbox.signal:
		case <-x.ctx.Done():
		}
		now := x.readClock()
		x.scheduler.applyCompletions()
		if x.alarm.rang(now) {
			x.tick(now)
		}
	}
	return false
}

// nextDue returns the earliest time at which there may be work, even if no call completes.
func (x *execution) nextDue() time.Time {
	if x.tree.unpruned && x.pruneAt.IsZero() {
		x.pruneAt = x.deadlines.now.Add(pruneEvery)
	}
	return earlier(earlier(x.deadlines.cutoff(&x.tree), x.scheduler.nextDue()), x.pruneAt)
}

// tick does the work that has come due.
func (x *execution) tick(now time.Time) {
	x.scheduler.expireTimeouts()
	if isDue(x.deadlines.cutoff(&x.tree), now) {
		x.deadlines.passed = true
		x.scheduler.expireInitial()
	}
	if isDue(x.pruneAt, now) {
		x.tree.unpruned, x.pruneAt = false, time.Time{}
		x.tree.prune(&x.tree.root)
	}
}
