package budget

import "context"

// maxTurns is how many replies of unknown size a request takes in from one service at once, for core and again for non-core.
const maxTurns = 2

type turnKey struct {
	service string
	core    bool
}

// turns is a semaphore. The budget's lock guards refusal.
type turns struct {
	taken   chan struct{}
	refusal error
}

// InTurn runs receive, which takes in a reply that can be charged only once it is whole. A request runs few of
// those at once, which bounds its uncharged memory. receive returns the meter's refusal, if there was one, and the
// replies that wait behind it then get that error too. If ctx ends first, InTurn returns its error.
func (m *Meter) InTurn(ctx context.Context, service string, receive func() error) (refusal error) {
	if m == nil {
		return receive()
	}
	b, key := m.account.budget, turnKey{service, m.core}
	t := b.turnsFor(key)
	select {
	case t.taken <- struct{}{}:
		defer func() { <-t.taken }()
	case <-ctx.Done():
		return ctx.Err()
	}

	b.mu.Lock()
	refusal = t.refusal
	b.mu.Unlock()
	if refusal != nil {
		return refusal
	}
	if refusal = receive(); refusal != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		t.refusal = refusal
		if b.turns[key] == t {
			delete(b.turns, key) // so that a connection's later operations start afresh
		}
	}
	return refusal
}

func (b *Budget) turnsFor(key turnKey) *turns {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := b.turns[key]
	if t == nil {
		if b.turns == nil {
			b.turns = map[turnKey]*turns{}
		}
		t = &turns{taken: make(chan struct{}, maxTurns)}
		b.turns[key] = t
	}
	return t
}
