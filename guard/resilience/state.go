package resilience

import (
	"maps"
	"slices"
	"strings"
)

// ServiceState is one service at one moment.
type ServiceState struct {
	// Name is a service's name, or the "Type.field" of a field that calls none.
	Name          string
	Core, NonCore ClassState
	// MaxConcurrent is the service's setting.
	MaxConcurrent int
	// Shedding is set while the service is overloaded. Non-core calls are then
	// sent only while fewer than Limit calls are in flight.
	Shedding bool
	Limit    int
}

// ClassState describes a service's core calls, or its non-core ones.
type ClassState struct {
	// Breaker is "closed", "open" or "half-open".
	Breaker  string
	InFlight int
}

// Snapshot returns, by name, the state of every service, and of every field without one that has been called.
func (g *Guard) Snapshot() []ServiceState {
	services := slices.AppendSeq(slices.Collect(maps.Values(g.services)), maps.Values(g.localServices()))
	states := make([]ServiceState, len(services))
	for i, s := range services {
		limit := s.shedder.limit()
		states[i] = ServiceState{
			Name:          s.name,
			Core:          ClassState{Breaker: s.core.breakers.state(), InFlight: int(s.shedder.core.Load())},
			NonCore:       ClassState{Breaker: s.nonCore.breakers.state(), InFlight: int(s.shedder.nonCore.Load())},
			MaxConcurrent: s.settings.MaxConcurrent,
			Shedding:      limit > 0,
			Limit:         limit,
		}
	}
	slices.SortFunc(states, func(a, b ServiceState) int { return strings.Compare(a.Name, b.Name) })
	return states
}
