package budget

import "time"

// Account is what one execution has spent of a budget. It must not be copied once it is open.
type Account struct {
	budget        *Budget
	core, nonCore Meter
	// These are guarded by the budget's lock.
	closed, refused bool
}

// Open readies a zero Account. It must be closed.
func (a *Account) Open(b *Budget) {
	a.budget, a.core, a.nonCore = b, Meter{account: a, core: true}, Meter{account: a}
}

// Meter returns the meter for core work, or the one for non-core work.
func (a *Account) Meter(core bool) *Meter {
	if core {
		return &a.core
	}
	return &a.nonCore
}

// WasRefused reports whether the account has been refused anything.
func (a *Account) WasRefused() bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.refused
}

// Close gives the account's memory back. What its abandoned calls spend later is still checked, but not kept.
func (a *Account) Close() {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	a.closed = true
	for r := range resources {
		if r == memory || b.renews {
			b.add(r, -a.core.spent[r], true)
			b.add(r, -a.nonCore.spent[r], false)
		}
	}
}

// Meter spends from an account. It is safe for concurrent use, and a nil Meter allows
// everything. Each error is an [*Error].
type Meter struct {
	account *Account
	core    bool
	spent   usage
}

// Memory spends bytes that stay in use until the execution ends.
func (m *Meter) Memory(bytes int) error { return m.spend(memory, int64(bytes), true) }

// Reserve spends bytes that the caller gives back with [Meter.Release], which may be after the execution's end.
func (m *Meter) Reserve(bytes int) error { return m.spend(memory, int64(bytes), false) }

// Release gives back what [Meter.Reserve] has allowed.
func (m *Meter) Release(bytes int) { m.record(memory, -int64(bytes), false) }

// Expect records bytes that will be in use by the execution's end and cannot be refused. They leave less for later spending.
func (m *Meter) Expect(bytes int) { m.record(memory, int64(bytes), true) }

// Call spends one call to a service.
func (m *Meter) Call() error { return m.spend(calls, 1, true) }

// Sending records the work of making a call. Like [Meter.Work], it may pause.
func (m *Meter) Sending() { m.Work(workPerCall) }

// Received records the work of taking in a part of a reply. Like [Meter.Work], it may pause.
func (m *Meter) Received(bytes int) {
	for left := time.Duration(bytes) * workPerByte; left > 0; left -= maxWorkSlice {
		m.Work(left)
	}
}

// Throttle gives up the time for which a request may run before it has to pause.
func (m *Meter) Throttle() { m.record(work, int64(freeWork), true) }

// Compute records time that an expression has taken, and says whether any more may run. Like [Meter.Work], it may pause.
func (m *Meter) Compute(took time.Duration) error {
	m.record(compute, int64(took), true)
	if err := m.spend(compute, 0, true); err != nil {
		return err
	}
	m.Work(took)
	return nil
}

// Work records time on a processor. Once a request has had more than its share, it pauses, so that others can run.
func (m *Meter) Work(took time.Duration) {
	if m == nil || took == 0 {
		return
	}
	// Time by the clock includes time in which other goroutines ran, so a long stretch proves little.
	took = min(took, maxWorkSlice)
	if m.record(work, int64(took), true) > int64(freeWork) {
		m.account.budget.pause(took)
	}
}

func (m *Meter) spend(r resource, n int64, untilClose bool) error {
	if m == nil {
		return nil
	}
	b := m.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.check(r, n, m.core); err != nil {
		m.account.refused = true
		return err
	}
	m.add(r, n, untilClose)
	return nil
}

// record spends without a check, and returns the budget's total.
func (m *Meter) record(r resource, n int64, untilClose bool) int64 {
	if m == nil {
		return 0
	}
	b := m.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	m.add(r, n, untilClose)
	return b.all[r]
}

func (m *Meter) add(r resource, n int64, untilClose bool) {
	if untilClose && m.account.closed {
		return
	}
	if m.account.budget.add(r, n, m.core); untilClose {
		m.spent[r] += n
	}
}
