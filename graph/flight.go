package graph

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/value"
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

// lane paces one operation's calls to one service. Core calls never queue behind
// non-core ones, nor those of the initial response behind those of later parts.
type lane struct {
	laneKey
	room  int
	queue []*flight
}

type laneKey struct {
	service     string
	core, later bool
}

type flights struct {
	byKey    map[string]*flight
	boarding []*flight // not in a lane yet
	lanes    []*lane
	open     []*flight // in a lane or flying, among some that have landed
	calls    int
	outlived bool      // some call may outlive the execution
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
	if f := x.flights.byKey[key]; f != nil && f.takes(def, core) {
		x.join(f, waiters)
		return
	}
	if def.Service != "" && refusal == nil {
		if x.flights.calls++; x.flights.calls > x.opts.Limits.Calls {
			refusal = resolvers.Errorf(resolvers.LimitExceeded,
				"The operation needs too many calls: limits.calls is %d.", x.opts.Limits.Calls)
		}
	}
	f := &flight{x: x, call: s.call(in, request)}
	f.call.Abandoned = &f.abandoned
	if refusal != nil {
		f.stage, f.err = landed, refusal
	} else {
		x.flights.add(key, f)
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

func (fs *flights) add(key string, f *flight) {
	fs.boarding, fs.outlived = append(fs.boarding, f), fs.outlived || outlives(f.call.Field)
	if key != "" {
		if fs.byKey == nil {
			fs.byKey = map[string]*flight{}
		}
		fs.byKey[key] = f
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

// launch starts the calls that their lanes have room for.
func (x *execution) launch() {
	fs := &x.flights
	for _, f := range fs.boarding {
		f.lane = x.laneFor(f)
		f.lane.queue = append(f.lane.queue, f)
	}
	fs.open, fs.boarding = append(fs.open, fs.boarding...), fs.boarding[:0]
	for _, l := range fs.lanes {
		for ; l.room > 0 && len(l.queue) > 0; l.queue = l.queue[1:] {
			f := l.queue[0]
			if !f.wanted() {
				f.stage = givenUp
				continue
			}
			l.room--
			f.stage, f.started = flying, x.now
			fs.due = earlier(fs.due, f.nextExpiry())
			go f.fly()
		}
	}
}

func (x *execution) laneFor(f *flight) *lane {
	def := f.call.Field
	key := laneKey{
		service: cmp.Or(def.Service, def.Coordinate),
		core:    f.call.Core,
		later:   !slices.ContainsFunc(f.waiters, func(w waiter) bool { return x.inInitial(w.node) }),
	}
	for _, l := range x.flights.lanes {
		if l.laneKey == key {
			return l
		}
	}
	l := &lane{laneKey: key, room: max(1, x.guard.Pace(def))}
	x.flights.lanes = append(x.flights.lanes, l)
	return l
}

func (f *flight) wanted() bool {
	return slices.ContainsFunc(f.waiters, func(w waiter) bool { return w.node.waiting })
}

func (f *flight) fly() {
	defer func() {
		if recovered := recover(); recovered != nil {
			f.err = resolvers.Panicked(recovered)
		}
		f.x.inbox.post(news{flight: f})
	}()
	growStack()
	f.reply, f.err = f.x.guard.Send(f.x.detach, &f.call)
}

// growStack makes a new goroutine's stack large enough for a call while there is
// almost nothing on it. Growing it from deep inside the call means adjusting
// every frame, which shows on the `page` row of scripts/bench.
//
//go:noinline
func growStack() {
	var frame [5 << 10]byte
	runtime.KeepAlive(&frame)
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

func (fs *flights) abandon() {
	for _, f := range fs.open {
		if f.stage != landed {
			f.abandoned.Store(true)
		}
	}
}

func keepsStale(def *schema.Field) bool { return def.Cache != nil && def.Cache.StaleIfError > 0 }
