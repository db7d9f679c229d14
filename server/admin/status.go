package admin

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	"github.com/mainstay/mainstay/guard/switches"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/server/telemetry"
)

// Status is all that the dashboard shows of one instance. It holds names from
// the schema and the settings, and no addresses, headers or causes.
type Status struct {
	Requests telemetry.Traffic `json:"requests"`
	Calls    telemetry.Traffic `json:"calls"`
	// Services are in order of name. The last, if its name is "", holds the fields that call no service.
	Services []Service `json:"services"`
	Switches []Switch  `json:"switches"`
}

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
	Role string `json:"role"`
	Activity
}

// Activity is what services and fields have in common.
type Activity struct {
	Traffic    telemetry.Traffic `json:"traffic"`
	Switchable bool              `json:"switchable"`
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

func (h *Handler) serveStatus(w http.ResponseWriter, r *http.Request) {
	window, ok := duration(w, r, "window", telemetry.MaxWindow)
	if !ok {
		return
	}
	if window > telemetry.MaxWindow {
		writeError(w, http.StatusBadRequest, "The window is at most a minute. For more, scrape /metrics.")
		return
	}
	report := h.Telemetry.Report(window)
	writeJSON(w, http.StatusOK, Status{
		Requests: report.Requests,
		Calls:    report.Calls,
		Services: h.project.Load().services(report),
		Switches: h.switches(),
	})
}

func (p *Project) services(report telemetry.Report) []Service {
	protections := map[string]*Protection{}
	for _, state := range p.Guard.Snapshot() {
		protections[state.Name] = &Protection{
			CoreBreaker: state.Core.Breaker, NonCoreBreaker: state.NonCore.Breaker,
			InFlight: state.Core.InFlight + state.NonCore.InFlight, Shedding: state.Shedding,
		}
	}
	activity := func(name string, traffic telemetry.Traffic) Activity {
		return Activity{traffic, switches.CheckTarget(p.Config, p.Schema, name) == nil, protections[name]}
	}

	fields := map[string][]Field{}
	for key, field := range p.listedFields(report) {
		entry := Field{key.Field, role(field), activity(key.Field, report.Fields[key])}
		if key.Service != "" {
			entry.Protection = nil
		}
		fields[key.Service] = append(fields[key.Service], entry)
	}
	names := slices.Sorted(maps.Keys(p.Config.Services))
	if fields[""] != nil {
		names = append(names, "")
	}
	services := []Service{}
	for _, name := range names {
		own := append([]Field{}, fields[name]...)
		slices.SortFunc(own, func(a, b Field) int { return cmp.Compare(a.Name, b.Name) })
		service := Service{name, activity(name, report.Services[name]), own}
		if len(own) > 0 && !slices.ContainsFunc(own, func(f Field) bool { return f.Switchable }) {
			service.Switchable = false // all its known calls are core
		}
		services = append(services, service)
	}
	return services
}

// listedFields returns every field that has a source, and any other that has had calls or failures.
func (p *Project) listedFields(report telemetry.Report) map[telemetry.FieldKey]*schema.Field {
	listed, byCoordinate := map[telemetry.FieldKey]*schema.Field{}, map[string]*schema.Field{}
	for _, object := range p.Schema.Objects {
		for _, field := range object.Fields {
			if byCoordinate[field.Coordinate] = field; field.Source != nil {
				listed[telemetry.FieldKey{Service: field.Service, Field: field.Coordinate}] = field
			}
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
	case field.IsWrite():
		return "write"
	case field.IsCore():
		return "core"
	}
	return "non-core"
}
