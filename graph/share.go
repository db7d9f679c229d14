package graph

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/mainstay/mainstay/graph/plan"
)

// When every call of a query has @cache, identical requests that arrive together
// would share each call anyway. They share the whole execution instead, so a
// crowd on one page costs one load and one render.
//
// A request can join only until the first reply comes in. It therefore sees
// nothing older than it would have seen by sharing calls in flight.

// crowds holds the executions that can still be joined.
type crowds struct {
	mu   sync.Mutex
	open map[crowdKey]*crowd
}

type crowdKey struct {
	plan *plan.Plan
	// request is all else that the response can depend on. It holds credentials.
	request string
}

// crowd is the requests that wait for another's execution.
type crowd struct {
	key       crowdKey
	followers int // guarded by crowds.mu
	done      chan struct{}

	// These are set before done is closed. data is a response without its
	// errors and extensions, and stays nil if the leader panicked.
	data  []byte
	notes []note
}

func (x *execution) shareable() bool {
	return x.op.plan.Shareable && x.op.request.Delivery == Whole && !x.caller.Shed && len(x.caller.Drills) == 0
}

// appendRequest appends [crowdKey.request].
func (x *execution) appendRequest(text []byte) []byte {
	text = x.caller.Claims.AppendJSON(x.op.variables.AppendJSON(text))
	for _, name := range x.opts.Forwarded {
		for _, line := range x.caller.Header[name] {
			text = append(binary.AppendUvarint(text, uint64(len(line)+1)), line...)
		}
		text = append(text, 0)
	}
	return text
}

// share answers a query from an identical one, or else runs it for all that join.
func (x *execution) share(yield func(Payload) bool) {
	x.text = x.appendRequest(x.text[:0])
	c, leads := x.op.engine.crowds.join(x.op.plan, x.text)
	if leads {
		x.lead(c, yield)
		return
	}
	select {
	case <-x.ctx.Done():
		return
	case <-c.done:
	}
	if c.data == nil {
		x.query(yield)
		return
	}
	if len(c.notes) == 0 {
		yield(Payload{JSON: c.data, Last: true, dataEnd: len(c.data) - len("}")})
		return
	}
	// The errors are written again, since they carry each request's own id. The
	// losses are not observed again, since neither are the calls.
	x.follows = true
	x.caller.Degraded.Store(slices.ContainsFunc(c.notes, func(n note) bool { return n.err.Code.IsOutage() }))
	r := x.beginResponse()
	defer r.release()
	r.buf, r.notes = append(r.buf[:0], c.data[:len(c.data)-len("}")]...), c.notes
	r.endResponse(yield)
}

func (x *execution) lead(c *crowd, yield func(Payload) bool) {
	all := &x.op.engine.crowds
	r := x.beginResponse()
	defer r.release()
	func() {
		defer close(c.done)
		defer all.shut(c)
		x.ctx = x.detach // one client's leaving must not fail the others
		x.loadObject(&x.root, x.op.plan.Root)
		x.await(func() bool {
			if len(x.inbox.taken) > 0 {
				all.shut(c)
			}
			return x.initial.waiting == 0
		})
		r.data()
		if all.shut(c) > 0 {
			c.data, c.notes = slices.Concat(r.buf, []byte("}")), slices.Clone(r.notes)
		}
	}()
	r.endResponse(yield)
}

func (all *crowds) join(p *plan.Plan, request []byte) (c *crowd, leads bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c = all.open[crowdKey{p, string(request)}]; c != nil {
		c.followers++
		return c, false
	}
	c = &crowd{key: crowdKey{p, string(request)}, done: make(chan struct{})}
	all.open[c.key] = c
	return c, true
}

// shut lets nobody else join, and returns how many have.
func (all *crowds) shut(c *crowd) (followers int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[c.key] == c {
		delete(all.open, c.key)
	}
	return c.followers
}
