package admin

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/server/telemetry"
)

// Service is a service with the fields that call it.
type Service struct {
	Name string `json:"name"`
	Activity
	Fields []Field `json:"fields"`
}

// Field is a field that makes calls, or that has lost values. A Go resolver is also listed under each service that it has called.
type Field struct {
	// Name is "Type.field".
	Name string `json:"name"`
	// Role is "write", "core" or "non-core". A core field is still non-core beneath one that is.
	// It is "shared fetch" for the calls to a subgraph that fill several fields.
	Role string `json:"role"`
	Activity
}

// Activity is what services and fields have in common.
type Activity struct {
	Traffic telemetry.Traffic `json:"traffic"`
	// Switchable is set when it has non-core calls, and CoreCalls when it has others, which no switch stops.
	Switchable bool `json:"switchable"`
	CoreCalls  bool `json:"coreCalls"`
	// SwitchedOffBy is the target of the switch that stops it: its own name, or its service's.
	SwitchedOffBy string `json:"switchedOffBy,omitempty"`
	// Protection is nil for a field that shares its service's, and for what has not been called.
	Protection *Protection `json:"protection,omitempty"`
}

// Protection is the state of the breakers and the load shedding.
type Protection struct {
	// CoreBreaker and NonCoreBreaker are "closed", "open" or "half-open".
	CoreBreaker    string `json:"coreBreaker"`
	NonCoreBreaker string `json:"nonCoreBreaker"`
	InFlight       int    `json:"inFlight"`
	Shedding       bool   `json:"shedding"`
}

func (p *project) services(report telemetry.Report, switches switchState) []Service {
	protections := map[string]*Protection{}
	for _, state := range p.Guard.Snapshot() {
		protections[state.Name] = &Protection{
			CoreBreaker: state.Core.Breaker, NonCoreBreaker: state.NonCore.Breaker,
			InFlight: state.Core.InFlight + state.NonCore.InFlight, Shedding: state.Shedding,
		}
	}
	activity := func(name, service string, traffic telemetry.Traffic) Activity {
		a := Activity{Traffic: traffic, Switchable: switches.check(name) == nil, CoreCalls: switches.hasCoreCalls(name)}
		if switches.isOff(name) {
			a.SwitchedOffBy = name
		} else if a.Switchable && switches.isOff(service) {
			a.SwitchedOffBy = service
		}
		return a
	}

	fields := map[string][]Field{}
	for key, field := range p.listedFields(report, switches) {
		entry := Field{key.Field, role(field), activity(key.Field, key.Service, report.Fields[key])}
		if key.Service == "" {
			entry.Protection = protections[key.Field]
		}
		fields[key.Service] = append(fields[key.Service], entry)
	}
	names := slices.Sorted(maps.Keys(p.Config.Services))
	if fields[""] != nil {
		names = append(names, "")
	}
	services := []Service{}
	for _, name := range names {
		service := Service{name, activity(name, name, report.Services[name]), append([]Field{}, fields[name]...)}
		service.Protection = protections[name]
		slices.SortFunc(service.Fields, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
		services = append(services, service)
	}
	return services
}

// listedFields returns the fields that make calls of their own, and any other that has had calls or failures.
// Most of a supergraph's fields travel in their subgraph's shared fetches, and would only be empty rows.
func (p *project) listedFields(report telemetry.Report, switches switchState) map[telemetry.FieldKey]*schema.Field {
	listed, byCoordinate := map[telemetry.FieldKey]*schema.Field{}, map[string]*schema.Field{}
	for _, object := range p.Schema.Objects {
		for _, field := range object.Fields {
			byCoordinate[field.Coordinate] = field
		}
	}
	for field := range p.Schema.Calls() {
		if !field.Federated || field.IsWrite() || field.IsProtected() || switches.isOff(field.Coordinate) {
			listed[telemetry.FieldKey{Service: field.Service, Field: field.Coordinate}] = field
		}
	}
	for key := range report.Fields {
		if field := byCoordinate[key.Field]; field != nil {
			listed[key] = field
		}
	}
	return listed
}

func role(field *schema.Field) string {
	switch {
	case field.Parent.Fields[field.Def.Name] == nil:
		return "shared fetch"
	case field.IsWrite():
		return "write"
	case field.IsCore():
		return "core"
	}
	return "non-core"
}
