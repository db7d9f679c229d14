package graph

import (
	"cmp"
	"slices"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/resolvers"
)

// copyStep is how much of a large response is copied between pauses.
const copyStep = 1 << 20

// outputLimit holds a renderer to limits.response, and to its request's memory.
type outputLimit struct {
	// checkAt is the length of the buffer past which the next check is due.
	checkAt int
	// sent counts the bytes of earlier parts, and discarded those that were rendered and then cut.
	sent, discarded int
	// The buffer's memory, as far as it has been charged for.
	reservedCore, reservedNonCore int
	// overflow is a limit's error on its way up. It passes all but the non-core position that it arose in.
	overflow *resolvers.Error
	// coreOnly is set once no more non-core data is rendered, and says why.
	coreOnly *resolvers.Error
}

func (r *renderer) isOver() bool { return r.overflow != nil || r.tree.fatal != nil }

func (r *renderer) checkIfDue(f *plan.Field) *resolvers.Error {
	if len(r.buf) <= r.checkAt {
		return nil
	}
	return r.check(f.Core)
}

// check charges for the buffer's growth, and sets r.overflow past a limit.
func (r *renderer) check(core bool) *resolvers.Error {
	t, limit := r.tree, int(r.tree.limits().Response)
	if r.sent+len(r.buf) > limit || r.discarded > 3*limit {
		r.overflow = resolvers.Errorf(resolvers.LimitExceeded, "The response is too large: limits.response is %d bytes.", limit)
	} else if growth := r.uncharged(); growth > 0 {
		core = core || r.coreOnly != nil
		if r.overflow = resolvers.Coded(t.account.Meter(core).Reserve(growth)); r.overflow == nil {
			*r.reserved(core) += growth
		}
	}
	r.scheduleCheck()
	if t.pauseIfHeavy(); !r.isOver() && len(r.buf) > copyStep && cap(r.buf) < r.checkAt+chargeEvery {
		r.growBuffer(min(len(r.buf)*3/2, limit) + 2*chargeEvery)
	}
	return cmp.Or(t.fatal, r.overflow)
}

// uncharged returns the buffer's memory that the budget does not know of. In a batch or on a WebSocket a buffer counts
// twice, since many grow at once there, each leaving its last array to the collector, and each is copied when it is sent.
func (r *renderer) uncharged() int {
	size := len(r.buf)
	if r.tree.op.request.Budget != nil {
		size *= 2
	}
	return size - r.reservedCore - r.reservedNonCore
}

// growBuffer moves a large buffer piece by piece. append would hold the processor for the whole copy.
func (r *renderer) growBuffer(size int) {
	grown := make([]byte, 0, size)
	for piece := range slices.Chunk(r.buf, copyStep) {
		grown = append(grown, piece...)
		r.tree.pauseIfHeavy()
	}
	r.buf = grown
}

func (r *renderer) reserved(core bool) *int {
	if core {
		return &r.reservedCore
	}
	return &r.reservedNonCore
}

func (r *renderer) releaseMemory(core bool) {
	if bytes := r.reserved(core); *bytes > 0 {
		r.tree.account.Meter(core).Release(*bytes)
		*bytes = 0
	}
}

func (r *renderer) scheduleCheck() {
	r.checkAt = min(len(r.buf)+chargeEvery, int(r.tree.limits().Response)-r.sent)
}

// discard cuts the buffer back. What is cut still counts as work.
func (r *renderer) discard(from int) {
	cut := len(r.buf) - from
	r.buf, r.discarded, r.checkAt = r.buf[:from], r.discarded+cut, r.checkAt-cut
}

// cutNonCore ends an overflow at the non-core position in which it arose. No other non-core position is tried after
// as many wasted bytes as a whole response may have, or once the small ones between checks add up to memory that was refused.
func (r *renderer) cutNonCore(f *plan.Field) {
	if r.discarded > int(r.tree.limits().Response) || r.uncharged() > 4*chargeEvery {
		r.coreOnly = r.overflow
	}
	r.lose(f, r.overflow, "")
	r.overflow = nil
	r.scheduleCheck()
}

// coreFirst renders something. If that passes a limit, it is rendered again without its
// non-core data, and if that does too the operation is over.
func (r *renderer) coreFirst(render func() *resolvers.Error) *resolvers.Error {
	start := r.mark()
	err := render()
	if r.overflow != nil && r.tree.fatal == nil {
		r.rollBack(start)
		r.releaseMemory(false)
		r.coreOnly, r.overflow, r.discarded = r.overflow, nil, 0
		r.scheduleCheck()
		err = render()
	}
	r.tree.fatal = cmp.Or(r.tree.fatal, r.overflow)
	return cmp.Or(r.tree.fatal, err)
}
