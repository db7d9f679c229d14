package resilience

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// A connection may hold as many of a service's slots as are still free, and an account accountFactor times as many.
	// Alone, one so gets half and the other seven eighths, and both get fewer as others take theirs.
	accountFactor = 7
	// minShare is the slots that may be held however few are free. A connection gets no more than a quarter of all that way.
	minShare = 16
	// minOverloadShare is the core calls that a connection may have in flight to a service that is overloaded.
	minOverloadShare = 32
)

var errOverShare = errors.New("the client holds its share of the service's maxConcurrent")

// shares keeps one client from holding a service's slots against others. Its calls beyond
// its share wait for its own earlier ones to end. Core and non-core calls count apart.
type shares struct {
	size          int
	core, nonCore usage

	mu      sync.Mutex
	holders map[holderKey]*holder
	// waking counts the calls that have got their connection's turn, and are about to ask for their account's.
	waking int
}

// usage counts the core or the non-core calls that have passed.
type usage struct {
	// uncharged counts those that are charged to no client. The first eighth of the slots are
	// used so, which spares the calls to a service that is mostly idle the cost of accounting.
	uncharged atomic.Int64
	charged   int
}

// holderKey names one connection of an account or, when connection is "", the whole account.
type holderKey struct {
	account, connection string
	core                bool
}

type holder struct {
	key     holderKey
	calls   int
	waiting []*waiter
}

type waiter struct {
	wake          chan struct{}
	granted, gone bool
}

// share is what one attempt holds. Both holders are nil for one that is not charged.
type share struct {
	connection, account *holder
	// reserve is how many slots the client must leave free for others, given those that it holds.
	reserve int
}

// class returns the usage of core or non-core calls, and the most slots that they may hold.
func (ss *shares) class(core bool) (*usage, int) {
	if core {
		return &ss.core, ss.size
	}
	return &ss.nonCore, max(1, ss.size/2)
}

// acquire counts the attempt against its client.
func (ss *shares) acquire(a *attempt) error {
	caller := a.call.Input.Caller
	usage, size := ss.class(a.core)
	if usage.uncharged.Add(1) <= int64(size/8) && !a.call.service.shedder.active.Load() || caller.Connection == "" {
		return nil
	}
	usage.uncharged.Add(-1)
	ss.mu.Lock()
	defer ss.mu.Unlock()
	a.share.connection = ss.take(a, holderKey{caller.Account(), caller.Connection, a.core})
	if a.share.connection != nil {
		a.share.account = ss.take(a, holderKey{account: caller.Account(), core: a.core})
	}
	if a.share.account == nil {
		ss.giveBack(a, a.share.connection)
		return errOverShare
	}
	a.share.reserve = max(a.share.connection.calls-1, (a.share.account.calls-1)/accountFactor)
	return nil
}

func (ss *shares) release(a *attempt) {
	usage, _ := ss.class(a.core)
	if a.share.account == nil {
		usage.uncharged.Add(-1)
		return
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	usage.charged--
	ss.giveBack(a, a.share.account)
	ss.giveBack(a, a.share.connection)
}

// hasRoom reports whether a holder may have one more call just now.
func (ss *shares) hasRoom(h *holder, shedder *shedder) bool {
	usage, size := ss.class(h.key.core)
	free := min(size-usage.total(), ss.size-ss.core.total()-ss.nonCore.total())
	if h.key.connection == "" {
		return h.calls < max(minShare, accountFactor*free)
	}
	free -= ss.waking
	if limit := shedder.limit(); limit > 0 && h.key.core {
		free = min(free, max(limit, minOverloadShare))
	}
	return h.calls < max(1, min(minShare, size/4), free)
}

func (u *usage) total() int { return u.charged + int(u.uncharged.Load()) }

// take adds the attempt to a holder's calls, or returns nil if its turn did not come in time. It unlocks mu while it waits.
func (ss *shares) take(a *attempt, key holderKey) *holder {
	h := ss.holders[key]
	if h == nil {
		h = &holder{key: key}
		ss.holders[key] = h
	}
	if len(h.waiting) == 0 && ss.hasRoom(h, a.call.service.shedder) {
		ss.grant(h)
		return h
	}
	if !key.core && key.connection == "" {
		return nil // An account may be everyone behind a proxy, and pages do not wait for others' non-core calls.
	}

	w := &waiter{wake: make(chan struct{})}
	h.waiting = append(h.waiting, w)
	ss.mu.Unlock()
	var tooLate <-chan time.Time // Thousands of core reads may wait, and their contexts have a timer already.
	if deadline, _ := a.ctx.Deadline(); a.sendBy().Before(deadline) {
		tooLate = time.After(time.Until(a.sendBy()))
	}
	select {
	case <-w.wake:
	case <-a.ctx.Done():
	case <-tooLate:
	}
	ss.mu.Lock()
	if w.gone = !w.granted; w.gone {
		return nil
	}
	if key.connection != "" {
		ss.waking--
	}
	return h
}

func (ss *shares) grant(h *holder) {
	if h.calls++; h.key.connection == "" {
		usage, _ := ss.class(h.key.core)
		usage.charged++
	}
}

// giveBack ends one call of a holder, which may be nil, and wakes those that now have room.
func (ss *shares) giveBack(a *attempt, h *holder) {
	if h == nil {
		return
	}
	for h.calls--; len(h.waiting) > 0 && ss.hasRoom(h, a.call.service.shedder); h.waiting = h.waiting[1:] {
		if w := h.waiting[0]; !w.gone {
			w.granted = true
			close(w.wake)
			if ss.grant(h); h.key.connection != "" {
				ss.waking++
			}
		}
	}
	if h.calls == 0 {
		delete(ss.holders, h.key)
	}
}
