package graph

import (
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// flight is one call, and the positions that wait for it.
type flight struct {
	x         *execution
	call      resolvers.Call
	abandoned atomic.Bool
	waiters   []waiter
	lane      *lane
	stage     stage
	started   time.Time

	// The call's goroutine sets these before it posts the flight.
	reply *resolvers.Reply
	err   error
}

type stage uint8

const (
	boarding stage = iota
	flying
	givenUp // flying, but past its timeout
	landed
)

// waiter is a position that waits for one item of a call.
type waiter struct {
	node *node
	// request is the waiter's own, which reads the shared reply in its field's way.
	request resolvers.Request
	item    int
	// A parent with a list of keys waits once for each, at its turn in a gathering.
	gathering *gathering
	turn      int
}

type flights struct {
	boarding []*flight // not in a lane yet
	lanes    []*lane
	open     []*flight // in a lane or flying, among some that have landed
	calls    int
	oversize int       // the bytes by which requests have passed usualRequest
	due      time.Time // no waiter times out before this
}

// board puts waiters on the call that serves their request, or on a new one.
func (x *execution) board(s *step, in resolvers.Input, request resolvers.Request, waiters []waiter) {
	for i := range waiters {
		waiters[i].request = request
	}
	def, core := s.field.Def, s.field.Core
	var key string
	refusal := x.guard.Admit(x.caller, def, core)
	// A drill on one field must not reach another through a call that they share.
	if refusal == nil && !def.IsWrite() && len(x.caller.Drills) == 0 {
		key = x.keyOf(request)
	}
	if f := x.byKey[key]; f != nil && f.takes(def, core) {
		x.join(f, waiters)
		return
	}
	if def.Service != "" && refusal == nil {
		if x.flights.calls++; x.flights.calls > x.opts.Limits.Calls {
			refusal = resolvers.Errorf(resolvers.LimitExceeded,
				"The operation needs too many calls: limits.calls is %d.", x.opts.Limits.Calls)
		}
	}
	f := &x.slabs.flights.take(1)[0]
	f.x, f.call = x, s.call(in, request)
	f.call.Owner = f
	if refusal != nil {
		f.stage, f.err = landed, refusal
	} else {
		x.add(key, f)
		x.writing = x.writing || def.IsWrite()
	}
	x.join(f, waiters)
}

// usualRequest is the size up to which limits.calls is bound enough for requests.
const usualRequest = 16 << 10

// keyOf returns a request's key. It also ends an operation whose requests grow
// past limits.response, as they do when a long list repeats one large argument.
func (x *execution) keyOf(request resolvers.Request) string {
	key, limit := request.Key(), x.opts.Limits.Response
	if x.flights.oversize += max(0, len(key)-usualRequest); x.flights.oversize > int(limit) && x.fatal == nil {
		x.fatal = resolvers.Errorf(resolvers.LimitExceeded, "The operation's calls are too large: limits.response is %d bytes.", limit)
	}
	return key
}

func (x *execution) add(key string, f *flight) {
	fs := &x.flights
	fs.boarding = x.slabs.queues.append(fs.boarding, f)
	if key != "" {
		if x.byKey == nil {
			x.byKey = map[string]*flight{}
		}
		x.byKey[key] = f
	}
}

// takes reports whether the call serves a field as well as a call of its own would.
// One that has not left yet rises to the field's criticality and timeout.
func (f *flight) takes(def *schema.Field, core bool) bool {
	call, timeout := &f.call, def.TimeoutFor(core)
	switch mine, theirs := call.Field.Cache, def.Cache; {
	case mine != theirs && (mine == nil || theirs == nil || *mine != *theirs):
		return false
	case f.lane == nil && f.stage == boarding:
		call.Core, call.Timeout = call.Core || core, max(call.Timeout, timeout)
		return true
	case f.stage == landed && f.err == nil:
		return true
	}
	return (call.Core || !core) && call.Timeout >= timeout && f.stage != givenUp
}

func (x *execution) join(f *flight, waiters []waiter) {
	f.waiters = x.slabs.waiters.grow(f.waiters, len(waiters))
	for _, w := range waiters {
		switch {
		case f.stage == landed:
			x.deliver(f, w)
		case x.late && x.inInitial(w.node):
			x.fail(f, w, &resolvers.Error{Code: resolvers.Deadline})
		default:
			f.waiters = append(f.waiters, w)
			if f.stage == flying {
				x.flights.due = earlier(x.flights.due, f.expiry(w))
			}
		}
	}
}

func (x *execution) land(f *flight) {
	if f.stage == flying {
		f.lane.room++
	}
	f.stage = landed
	for _, w := range f.waiters {
		x.deliver(f, w)
	}
	f.waiters = nil
}

// deliver gives a waiter what a landed flight brought.
func (x *execution) deliver(f *flight, w waiter) {
	if !w.node.waiting {
		return
	}
	err := f.err
	if err == nil {
		v := w.read(f.reply)
		if err = v.Err(); err == nil {
			x.answer(w, v)
			return
		}
	}
	x.fail(f, w, resolvers.AsError(err))
}

func (w waiter) read(reply *resolvers.Reply) (v value.Value) {
	defer failOnPanic(&v)
	return reply.Item(w.request, w.item)
}

// fail gives a waiter its stale value if it has one, and else the error.
func (x *execution) fail(f *flight, w waiter, err *resolvers.Error) {
	if def := w.node.field.Def; keepsStale(def) && err.Code.IsOutage() {
		own := f.call
		own.Field, own.Request = def, w.request
		if v, ok := x.guard.Stale(&own, w.item); ok && v.Kind() != value.Failed {
			w.node.stale = err
			x.answer(w, v)
			return
		}
	}
	x.answer(w, value.Fail(err))
}

// Abandoned implements [resolvers.Owner]. An execution that is making the call itself cannot say that its client has gone.
func (f *flight) Abandoned() bool { return f.abandoned.Load() }
func (f *flight) Retain()         { f.x.Retain() }
func (f *flight) Release()        { f.x.Release() }

func (fs *flights) abandon() {
	for _, f := range fs.open {
		if f.stage != landed {
			f.abandoned.Store(true)
		}
	}
}

func keepsStale(def *schema.Field) bool { return def.Cache != nil && def.Cache.StaleIfError > 0 }
