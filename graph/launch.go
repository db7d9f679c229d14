package graph

import (
	"cmp"
	"runtime"
	"slices"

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
			x.Retain()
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
	l := x.slabs.lanes.hold(lane{laneKey: key, room: max(1, x.guard.MaxInFlight(def))})
	x.flights.lanes = x.slabs.laneLists.append(x.flights.lanes, l)
	return l
}

func (f *flight) wanted() bool {
	return slices.ContainsFunc(f.waiters, func(w waiter) bool { return w.node.waiting })
}

func (f *flight) fly() {
	defer f.x.Release()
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
