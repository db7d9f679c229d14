// Package switches lets an operator turn off the non-core data of a service or a field.
package switches

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// pollEvery is how soon one instance learns of a switch that another set.
	pollEvery = time.Second
	// readTimeout bounds one reading of the store.
	readTimeout = 2 * time.Second
)

// Store keeps switches for every instance that shares it. A switch is a
// target and the time at which it expires, which is zero for never.
type Store interface {
	// Switches is called every second. It must not create a store that does not exist yet.
	Switches(ctx context.Context) (map[string]time.Time, error)
	PutSwitch(ctx context.Context, target string, until time.Time) error
	DeleteSwitch(ctx context.Context, target string) error
}

// Switch says that a target's non-core data is off.
type Switch struct {
	// Target is a service's name or "Type.field".
	Target string
	// Until is zero for a switch that never expires.
	Until time.Time
}

// Switches turn the non-core data of services and fields off and on.
type Switches struct {
	store Store
	log   *slog.Logger
	// off is replaced whole, so that calls read it without a lock.
	off atomic.Pointer[switchSet]
	// changing orders changes and readings of the store, so that an old reading never undoes a change.
	changing  sync.Mutex
	storeDown atomic.Bool
	stop      context.CancelFunc
	polling   sync.WaitGroup
}

type switchSet map[string]time.Time

func (set switchSet) holds(target string) bool {
	until, ok := set[target]
	return ok && (until.IsZero() || time.Now().Before(until))
}

// New reads the switches from store, which may be nil, and follows it until [Switches.Close].
func New(store Store, log *slog.Logger) *Switches {
	ctx, stop := context.WithCancel(context.Background())
	s := &Switches{store: store, log: log, stop: stop}
	s.off.Store(&switchSet{})
	if store != nil {
		// The first reading comes before the first request, so a restart turns nothing back on.
		s.read(ctx)
		s.polling.Go(func() { wait.Every(ctx, pollEvery, func() { s.read(ctx) }) })
	}
	return s
}

// Off turns a target's non-core data off until the given time, or for good when
// that is zero. See [Targets.Check]. When the store fails, nothing changes.
func (s *Switches) Off(ctx context.Context, target string, until time.Time) error {
	return s.change(
		func() error { return s.store.PutSwitch(ctx, target, until) },
		func(set switchSet) { set[target] = until })
}

// On turns a target's data back on. When the store fails, nothing changes.
func (s *Switches) On(ctx context.Context, target string) error {
	return s.change(
		func() error { return s.store.DeleteSwitch(ctx, target) },
		func(set switchSet) { delete(set, target) })
}

// List returns what is off now, by target.
func (s *Switches) List() []Switch {
	set := *s.off.Load()
	var list []Switch
	for target, until := range set {
		if set.holds(target) {
			list = append(list, Switch{Target: target, Until: until})
		}
	}
	slices.SortFunc(list, func(a, b Switch) int { return strings.Compare(a.Target, b.Target) })
	return list
}

// Guard returns next with the data that is switched off refused.
func (s *Switches) Guard(next resolvers.Guard) resolvers.Guard { return switchGuard{next, s} }

type switchGuard struct {
	resolvers.Guard
	switches *Switches
}

func (g switchGuard) Admit(caller *resolvers.Caller, field *schema.Field, core bool) error {
	if set := *g.switches.off.Load(); !core && len(set) > 0 && (set.holds(field.Coordinate) || set.holds(field.Service)) {
		return guard.Rejected(resolvers.SwitchedOff, nil)
	}
	return g.Guard.Admit(caller, field, core)
}

func (s *Switches) change(save func() error, apply func(switchSet)) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	if s.store != nil {
		if err := save(); err != nil {
			return fmt.Errorf("saving the switch: %w", err)
		}
	}
	set := switchSet{}
	maps.Copy(set, *s.off.Load())
	apply(set)
	s.off.Store(&set)
	return nil
}

// read takes the store's switches. A failure leaves the last ones in force, and is logged only when it begins.
func (s *Switches) read(ctx context.Context) {
	s.changing.Lock()
	defer s.changing.Unlock()
	timed, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	set, err := s.store.Switches(timed)
	if wasDown := s.storeDown.Swap(err != nil); err == nil {
		s.off.Store((*switchSet)(&set))
	} else if !wasDown && ctx.Err() == nil {
		s.log.Warn("cannot read the switches; keeping the last ones", "error", err)
	}
}

// IsStoreDown reports whether the last reading of the store failed.
func (s *Switches) IsStoreDown() bool { return s.storeDown.Load() }

// Close stops following the store.
func (s *Switches) Close() {
	s.stop()
	s.polling.Wait()
}
