package graph

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// Grace is how long non-core data may take after core data is complete, however late that is.
	Grace = 100 * time.Millisecond
	// batchWait is how long a batch waits for parents that are still on their way.
	batchWait = 10 * time.Millisecond
	// pruneEvery is how often a waiting execution looks for calls that it no longer needs.
	pruneEvery = 25 * time.Millisecond
)

// execution loads one query, mutation or subscription event.
//
// All its state belongs to the goroutine that runs the operation. Each call runs
// on a goroutine of its own, unless it is alone, and touches nothing here but the inbox.
type execution struct {
	*workspace
	ctx    context.Context
	detach context.Context // ctx's values without its end, for calls
	op     *Operation
	opts   *Options
	guard  resolvers.Guard
	caller *resolvers.Caller
	locals *sync.Map // made for the first call that may want it

	users atomic.Int32

	root    node
	initial part
	nodes   int
	fields  []*fieldState // by plan.Field.ID
	queued  []*fieldState // those with parents that have no call yet
	flights flights
	// fatal is set when the operation has passed a limit and gets no data.
	fatal *resolvers.Error
	// follows is set when another request's execution gave the answer.
	follows bool

	now      time.Time // read once for each turn of the loop
	start    time.Time // what the deadlines count from
	coreDone time.Time
	core     int  // core fields that the initial response waits for
	writing  bool // a write is in flight, so the deadlines have not begun
	late     bool // the page deadline has passed
	unpruned bool
	pruneAt  time.Time
	alarm    time.Time // when the timer fires, or zero
}

// fieldState is what an execution knows of one field of its plan.
type fieldState struct {
	field   *plan.Field
	args    value.Value
	parents []*node   // the positions that have no call yet
	since   time.Time // when the first of them came
	waiting int       // the positions that have no value yet
}

func newExecution(ctx context.Context, op *Operation, caller *resolvers.Caller) *execution {
	opts := &op.engine.opts
	w := op.engine.workspace()
	w.current = execution{workspace: w, ctx: ctx, detach: context.WithoutCancel(ctx), op: op, opts: opts, guard: opts.Guard, caller: caller}
	x := &w.current
	x.Retain()
	x.initial.node, x.root.scope = &x.root, &x.initial
	x.startOver()
	return x
}

// startOver begins the deadlines, and forgets all that was read before.
func (x *execution) startOver() {
	x.now = time.Now()
	x.start, x.coreDone, x.late = x.now, time.Time{}, false
	x.locals = nil
	x.forgetKeys()
	// Pruning reads earlier results, and a write may be changing the Go values in them.
	x.unpruned, x.pruneAt = false, time.Time{}
}

func (x *execution) close() {
	if !x.alarm.IsZero() {
		x.timer.Stop()
	}
	x.flights.abandon()
	x.Release()
}

// awaitInitial returns once the initial response has all that it will get, and false if the client left first.
func (x *execution) awaitInitial() bool {
	return x.await(func() bool { return x.initial.waiting == 0 })
}

// await starts calls and takes their replies until done says so.
func (x *execution) await(done func() bool) bool {
	for x.ctx.Err() == nil {
		x.advance()
		x.launch()
		if x.fatal != nil || done() {
			return true
		}
		x.setAlarm(x.nextDue())
		select {
		case <-x.inbox.signal:
		case <-x.ctx.Done():
		}
		x.now = time.Now()
		x.receive()
		if !x.now.Before(x.alarm) {
			x.alarm = time.Time{}
			x.tick()
		}
	}
	return false
}

// cutoff returns when the initial response stops waiting, or zero if that is not known yet.
func (x *execution) cutoff() time.Time {
	if x.writing || x.initial.waiting == 0 {
		return time.Time{}
	}
	last := x.start.Add(x.opts.CoreDeadline)
	if x.core > 0 {
		return last
	}
	if x.coreDone.IsZero() {
		x.coreDone = x.now
	}
	page := x.start.Add(x.opts.Deadline)
	if afterCore := x.coreDone.Add(Grace); afterCore.After(page) {
		return afterCore
	}
	return page
}

// nextDue returns the earliest time at which tick or advance may have work.
func (x *execution) nextDue() time.Time {
	due := earlier(x.cutoff(), x.flights.due)
	for _, state := range x.queued {
		due = earlier(due, state.since.Add(batchWait))
	}
	if x.unpruned && x.pruneAt.IsZero() {
		x.pruneAt = x.now.Add(pruneEvery)
	}
	return earlier(due, x.pruneAt)
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// setAlarm leaves an earlier alarm alone, so that most operations set their timer once.
func (x *execution) setAlarm(due time.Time) {
	if earlier(x.alarm, due).Equal(x.alarm) {
		return
	}
	x.alarm = due
	if x.timer == nil {
		x.timer = time.AfterFunc(time.Until(due), x.inbox.wake)
	} else {
		x.timer.Reset(time.Until(due))
	}
}

// tick does what time has brought.
func (x *execution) tick() {
	x.expireTimeouts()
	if cutoff := x.cutoff(); !cutoff.IsZero() && !x.now.Before(cutoff) {
		x.late = true
		x.expireInitial()
	}
	if !x.pruneAt.IsZero() && !x.now.Before(x.pruneAt) {
		x.unpruned, x.pruneAt = false, time.Time{}
		x.prune(&x.root)
	}
}

// state returns the state of a field that has an ID.
func (x *execution) state(f *plan.Field) *fieldState {
	for len(x.fields) <= f.ID {
		x.fields = x.slabs.stateLists.append(x.fields, nil)
	}
	if x.fields[f.ID] == nil {
		x.fields[f.ID] = x.slabs.states.hold(fieldState{field: f})
	}
	return x.fields[f.ID]
}

// args returns a field's arguments, or a failed value.
func (x *execution) args(f *plan.Field) value.Value {
	if f.Args.Exists() {
		return f.Args
	}
	state := x.state(f)
	if !state.args.Exists() {
		state.args = plan.Arguments(x.opts.Schema.AST, f, x.op.variables)
	}
	return state.args
}
