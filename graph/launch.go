package graph

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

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

// launch starts the calls that their lanes have room for.
func (x *execution) launch() {
	if x.fatal != nil {
		return
	}
	fs := &x.flights
	for _, f := range fs.boarding {
		f.lane = x.laneFor(f)
		f.lane.queue, fs.open = x.slabs.queues.append(f.lane.queue, f), x.slabs.queues.append(fs.open, f)
	}
	fs.boarding = fs.boarding[:0]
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

// callAlone makes an operation's first call on the operation's own goroutine, if
// that has nothing else to do or to watch until the call has ended. Most pages begin
// with one call, and this saves each a goroutine and a timer. It reports whether it did.
func (x *execution) callAlone() bool {
	fs := &x.flights
	if len(fs.boarding) != 1 || len(fs.open) > 0 || !x.canWaitFor(fs.boarding[0]) {
		return false
	}
	f := fs.boarding[0]
	fs.boarding, fs.open = fs.boarding[:0], x.slabs.queues.append(fs.open, f)
	f.stage, f.alone = flying, true
	f.send()
	x.now = time.Now()
	x.land(f)
	return true
}

// canWaitFor reports whether a call that starts now will return by its timeout, and nothing is due before that.
func (x *execution) canWaitFor(f *flight) bool {
	if !x.op.Patient || x.op.request.Delivery != Whole || x.fatal != nil || !f.wanted() {
		return false
	}
	// A drill's delay comes before the timeout begins.
	punctual := f.call.Confined && f.waiters[0].node.field.Traits.Brief && len(x.caller.Drills) == 0
	limit, _ := x.ctx.Deadline()
	due := earlier(earlier(x.nextDue(), limit), x.now.Add(f.shortestTimeout()))
	return punctual && !due.Before(x.now.Add(f.call.Timeout))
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
	l := x.slabs.lanes.hold(lane{laneKey: key, room: max(1, x.guard.Pace(def))})
	x.flights.lanes = x.slabs.laneLists.append(x.flights.lanes, l)
	return l
}

func (f *flight) wanted() bool {
	return slices.ContainsFunc(f.waiters, func(w waiter) bool { return w.node.waiting })
}

func (f *flight) fly() {
	defer f.x.inbox.post(news{flight: f})
	growStack()
	f.send()
}

func (f *flight) send() {
	defer func() {
		if recovered := recover(); recovered != nil {
			f.err = resolvers.Panicked(recovered)
		}
	}()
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
