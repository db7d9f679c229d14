package graph

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/resolvers"
)

// When every call of a query has @cache, identical requests that arrive together
// would share each call anyway. They share the whole execution instead: one leads,
// and the others follow. That shows on the `hot` rows of scripts/bench.
//
// A request can follow only until the first reply comes in, or the cache is invalidated.
// It therefore sees nothing older than it would have seen by sharing calls in flight.

// sharedQueries holds the executions that can still be followed.
type sharedQueries struct {
	mu   sync.Mutex
	open map[shareKey]*sharedQuery
}

type shareKey struct {
	plan          *plan.Plan
	invalidations uint64
	// request is all else that the response can depend on. It holds credentials.
	request string
}

// sharedQuery is an execution that other requests wait for.
type sharedQuery struct {
	key       shareKey
	followers int // guarded by sharedQueries.mu
	done      chan struct{}
	// These are set before done is closed. data is a response without its errors
	// and extensions. It stays nil if the leader's client left, its budget ran out, or it panicked.
	data        []byte
	losses      []loss
	tally       tally
	publicUntil time.Time
	// isPrivate is set when a service has forbidden to give its reply to another caller.
	isPrivate bool
}

func (x *execution) shareable() bool {
	op, caller := x.tree.op, x.tree.caller
	return op.plan.Shareable && op.request.Delivery == Whole && !caller.Shed && len(caller.Drills) == 0
}

// appendRequest appends [shareKey.request].
func appendRequest(text []byte, op *Operation, caller *resolvers.Caller) []byte {
	text = caller.Claims.AppendJSON(op.variables.AppendJSON(text))
	text = append(append(text, caller.Issuer...), 0)
	for _, name := range op.engine.opts.Forwarded {
		for _, line := range caller.Header[name] {
			text = append(binary.AppendUvarint(text, uint64(len(line)+1)), line...)
		}
		text = append(text, 0)
	}
	return text
}

// share answers a query from an identical one, or else runs it for all that follow.
func (x *execution) share(yield func(Payload) bool) {
	op, caller := x.tree.op, x.tree.caller
	invalidations, known := op.engine.opts.Invalidations()
	if !known {
		x.query(yield)
		return
	}
	x.text = appendRequest(x.text[:0], op, caller)
	q, leads := op.engine.shared.join(op.plan, invalidations, x.text)
	if leads {
		x.lead(q, yield)
		return
	}
	select {
	case <-x.ctx.Done():
		return
	case <-q.done:
	}
	switch {
	case q.isPrivate:
		x.readClock()
		x.query(yield)
	case q.data == nil:
		x.readClock()
		x.share(yield) // one of the followers leads now
	case len(q.losses) == 0:
		yield(Payload{JSON: q.data, Last: true, PublicUntil: q.publicUntil})
	default:
		// The errors are written again, since they carry each request's own id. The
		// losses are not observed again, since neither are the calls.
		for _, l := range q.losses {
			if l.served == "" {
				caller.AddError(l.err.Code)
			}
			if l.field != nil && l.err.Code.IsOutage() {
				caller.AddLost(l.field.Def)
			}
		}
		r := x.beginResponse()
		defer r.release()
		r.buf, r.losses, r.tally = append(r.buf[:0], q.data[:len(q.data)-len("}")]...), append(r.losses, q.losses...), q.tally
		x.endResponse(r, yield)
	}
}

func (x *execution) lead(q *sharedQuery, yield func(Payload) bool) {
	r := x.beginResponse()
	defer r.release()
	if x.loadShared(q, r) {
		x.observe(r.losses)
		x.endResponse(r, yield)
	}
}

// loadShared renders the data for the leader and its followers, unless the leader's client leaves first.
func (x *execution) loadShared(q *sharedQuery, r *renderer) bool {
	all := &x.tree.op.engine.shared
	defer close(q.done)
	defer all.close(q)
	x.tree.loadObject(&x.tree.root, x.tree.op.plan.Root)
	loaded := x.await(func() bool {
		if len(x.inbox.taken) > 0 {
			all.close(q)
		}
		return x.tree.initial.waiting == 0
	})
	if !loaded {
		return false
	}
	r.data()
	// What the leader's own budget has cut is no answer for the others.
	if all.close(q) > 0 && x.ctx.Err() == nil && !x.tree.account.WasRefused() {
		q.data, q.losses, q.tally = slices.Concat(r.buf, []byte("}")), slices.Clone(r.losses), r.tally
		q.publicUntil, q.isPrivate = x.publicUntil(r.losses), slices.ContainsFunc(x.scheduler.calls, hasPrivateReply)
		if len(q.losses) > 0 {
			x.retain() // for good: an error may hold parts of the replies
		}
	}
	return x.ctx.Err() == nil
}

// hasPrivateReply reports whether a call has brought a reply that is not for other callers.
func hasPrivateReply(c *pendingCall) bool {
	return c.state == completed && c.err == nil && c.reply.CacheControl&resolvers.Private != 0
}

func (all *sharedQueries) join(p *plan.Plan, invalidations uint64, request []byte) (q *sharedQuery, leads bool) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if q = all.open[shareKey{p, invalidations, string(request)}]; q != nil {
		q.followers++
		return q, false
	}
	q = &sharedQuery{key: shareKey{p, invalidations, string(request)}, done: make(chan struct{})}
	all.open[q.key] = q
	return q, true
}

// close lets nobody else follow, and returns how many do.
func (all *sharedQueries) close(q *sharedQuery) (followers int) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.open[q.key] == q {
		delete(all.open, q.key)
	}
	return q.followers
}
