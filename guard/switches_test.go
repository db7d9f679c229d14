package guard_test

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"time"

	"github.com/mainstay/mainstay/guard/switches"
	"github.com/mainstay/mainstay/resolvers"
)

type memoryStore struct {
	mu   sync.Mutex
	off  map[string]time.Time
	down error
}

func (s *memoryStore) do(change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down == nil {
		change()
	}
	return s.down
}

func (s *memoryStore) Switches(context.Context) (off map[string]time.Time, err error) {
	err = s.do(func() { off = maps.Clone(s.off) })
	return off, err
}

func (s *memoryStore) PutSwitch(_ context.Context, target string, until time.Time) error {
	return s.do(func() { s.off[target] = until })
}

func (s *memoryStore) DeleteSwitch(_ context.Context, target string) error {
	return s.do(func() { delete(s.off, target) })
}

func (r *rig) admit(caller *resolvers.Caller, isCore bool) resolvers.Code {
	if err := r.guard.Admit(caller, r.field, isCore); err != nil {
		return resolvers.AsError(err).Code
	}
	return ok
}

func TestSwitches(t *testing.T) {
	run(t, func(r *rig) {
		ctx, caller := context.Background(), &resolvers.Caller{}
		for target, want := range map[string]resolvers.Code{"shop": resolvers.SwitchedOff, "Product.reviews": resolvers.SwitchedOff, "other": ok} {
			expect(r, "error", r.switches.Off(ctx, target, time.Time{}), nil)
			r.reload(noRetries)
			expect(r, target, r.admit(caller, nonCore), want)
			expect(r, "core", r.admit(caller, core), ok)
			expect(r, "error", r.switches.On(ctx, target), nil)
			expect(r, "on again", r.admit(caller, nonCore), ok)
		}
		until := time.Now().Add(time.Minute)
		expect(r, "error", r.switches.Off(ctx, "shop", until), nil)
		expect(r, "list", [1]switches.Switch(r.switches.List())[0], switches.Switch{Target: "shop", Until: until})
		time.Sleep(time.Minute)
		expect(r, "expired", r.admit(caller, nonCore), ok)
		expect(r, "listed", len(r.switches.List()), 0)
	})
}

func TestSwitchesReachEveryInstance(t *testing.T) {
	store := &memoryStore{off: map[string]time.Time{}}
	runWith(t, store, func(r *rig) {
		ctx, caller, other := context.Background(), &resolvers.Caller{}, newRig(r.tb, store)
		expect(r, "error", r.switches.Off(ctx, "shop", time.Time{}), nil)
		expect(r, "one that starts now", newRig(r.tb, store).admit(caller, nonCore), resolvers.SwitchedOff)
		time.Sleep(1100 * ms)
		expect(r, "one that was running", other.admit(caller, nonCore), resolvers.SwitchedOff)

		down := errors.New("down")
		expect(r, "error", store.do(func() { store.down = down }), down)
		time.Sleep(5 * time.Second)
		expect(r, "change with the store down", errors.Is(other.switches.On(ctx, "shop"), down), true)
		expect(r, "with the store down", other.admit(caller, nonCore), resolvers.SwitchedOff)
	})
}

func TestShedCallerLosesOnlyNonCore(t *testing.T) {
	run(t, func(r *rig) {
		expect(r, "non-core", r.admit(&resolvers.Caller{Shed: true}, nonCore), resolvers.Overloaded)
		expect(r, "core", r.admit(&resolvers.Caller{Shed: true}, core), ok)
	})
}
