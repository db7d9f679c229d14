package graph

import (
	"cmp"
	"context"
	"time"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/resolvers"
)

// Every limit cuts non-core data first: a non-core position that cannot be paid for
// fails alone, and only core's own spending can end the operation.

const (
	// About what a node takes, and a waiter with its request.
	bytesPerNode, bytesPerWaiter = 144, 400
	// chargeEvery is how many bytes may go uncharged, which spares a small page all accounting.
	chargeEvery = 64 << 10
)

// spending is a tree's share of its request's budget.
type spending struct {
	ctx     context.Context
	account budget.Account
	// owed holds the bytes that core and non-core have not been charged yet.
	owedCore, owedNonCore int
	// workingSince is when the operation last woke or paused.
	workingSince time.Time
	// nonCoreCut is set once non-core data has been refused memory. No more of it is loaded then.
	nonCoreCut *resolvers.Error
	// writesCut is set once the replies to a mutation's writes have been refused memory. No further write is sent.
	writesCut *resolvers.Error
	// fatal is set when the operation gets no data: core has passed a limit, or the client has left.
	fatal *resolvers.Error
}

// allocate accounts for memory, and returns why the position that needs it must fail instead.
func (s *spending) allocate(bytes int, core bool) *resolvers.Error {
	owed, refusal := &s.owedNonCore, &s.nonCoreCut
	if core {
		owed, refusal = &s.owedCore, &s.fatal
	}
	if *owed += bytes; *owed >= chargeEvery && *refusal == nil {
		*refusal, *owed = resolvers.Coded(s.account.Meter(core).Memory(*owed)), 0
		s.pauseIfHeavy()
	}
	return cmp.Or(s.fatal, *refusal)
}

// pauseIfHeavy lets other requests run if this one is heavy, and ends it if its client has left.
func (s *spending) pauseIfHeavy() {
	s.account.Meter(true).Work(time.Since(s.workingSince))
	s.workingSince = time.Now()
	s.checkClient()
}

func (s *spending) checkClient() {
	if err := s.ctx.Err(); err != nil && s.fatal == nil {
		s.fatal = resolvers.Wrap(resolvers.Timeout, err)
	}
}
