package telemetry

import (
	"maps"
	"slices"
	"time"

	"github.com/vektah/gqlparser/v2/ast"
)

const (
	// Step is the time between two samples of the counters.
	Step = 2 * time.Second
	// MaxWindow is how far back a [Report] can look.
	MaxWindow = time.Minute
)

// Report describes recent traffic. It leaves out services and fields that have never had any.
type Report struct {
	// Requests and ByName count operations, and the rest count calls.
	Requests Traffic
	// ByName has an entry for each name with requests in the window, in no order.
	ByName []NamedTraffic
	// Calls is the sum of all services.
	Calls    Traffic
	Services map[string]Traffic
	Fields   map[FieldKey]Traffic
}

// Traffic describes the calls or requests that ended within a window.
type Traffic struct {
	Count     uint64  `json:"count"`
	PerSecond float64 `json:"perSecond"`
	// Degraded is the share, from 0 to 1, that met an outage. Why counts those by code.
	Degraded float64           `json:"degraded"`
	Why      map[string]uint64 `json:"why,omitempty"`
	// CoreFailed counts the calls among them that were for core data.
	CoreFailed uint64 `json:"coreFailed"`
	// Served counts the values that responses lost to outages, by what stood in: NULL, STALE or FALLBACK.
	Served map[string]uint64 `json:"served,omitempty"`
	// P50 and P99 are latencies in milliseconds, estimated from a histogram.
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
	// History has a point for each [Step], whatever the window, back to [MaxWindow]. The last is still growing.
	History []Point `json:"history,omitempty"`
}

// NamedTraffic describes the requests for the operations of one name.
type NamedTraffic struct {
	// Kind and Name are both "" for the sum of the names that have no entry of their own.
	Kind ast.Operation
	Name string
	Traffic
	// Lost counts the requests that an outage cost each field.
	Lost map[FieldKey]uint64
}

// Point counts the calls or requests of one [Step].
type Point struct {
	Count    uint64 `json:"count"`
	Degraded uint64 `json:"degraded"`
}

// Report describes the traffic of the last window, to the nearest [Step].
func (t *Telemetry) Report(window time.Duration) Report {
	t.history.mu.Lock()
	line := timeline{snapshots: append(slices.Clone(t.history.snapshots), t.snapshot((*nameCounts).copyLost))}
	t.history.mu.Unlock()
	last := len(line.snapshots) - 1
	line.start = max(0, last-max(1, int(window/Step)))

	report := Report{
		Requests: line.traffic(func(s snapshot) reading { return s.requests }),
		Services: map[string]Traffic{},
		Fields:   map[FieldKey]Traffic{},
	}
	report.Calls = line.calls(slices.Collect(maps.Keys(line.snapshots[last].fields))...)
	services := map[string][]*fieldCounts{}
	for field := range line.snapshots[last].fields {
		report.Fields[field.FieldKey] = line.calls(field)
		services[field.Service] = append(services[field.Service], field)
	}
	for name, fields := range services {
		report.Services[name] = line.calls(fields...)
	}
	for counts := range line.snapshots[last].names {
		named := line.named(counts)
		if counts != &t.names.others {
			named.Kind, named.Name = requestKinds[counts.kind], counts.name
		}
		if named.Count > 0 {
			report.ByName = append(report.ByName, named)
		}
	}
	return report
}

// timeline is snapshots up to the present. The window begins with that at start.
type timeline struct {
	snapshots []snapshot
	start     int
}

func (line timeline) calls(fields ...*fieldCounts) Traffic {
	return line.traffic(func(s snapshot) (sum reading) {
		for _, field := range fields {
			sum = sum.plus(s.fields[field])
		}
		return sum
	})
}

func (line timeline) named(counts *nameCounts) NamedTraffic {
	named := NamedTraffic{Lost: map[FieldKey]uint64{}}
	named.Traffic = line.traffic(func(s snapshot) (r reading) {
		if known := s.names[counts]; known != nil {
			r.tally = known.tally
		}
		return r
	})
	for _, s := range line.snapshots[line.start+1:] {
		if known := s.names[counts]; known != nil {
			for field, n := range known.lost {
				named.Lost[field] += n
			}
		}
	}
	return named
}

func (line timeline) traffic(read func(snapshot) reading) Traffic {
	traffic := Traffic{Why: map[string]uint64{}, Served: map[string]uint64{}}
	previous := read(line.snapshots[0])
	for _, s := range line.snapshots[1:] {
		next := read(s)
		count, faults := next.minus(previous.tally).totals()
		traffic.History = append(traffic.History, Point{count, faults})
		previous = next
	}

	from, to := line.snapshots[line.start], line.snapshots[len(line.snapshots)-1]
	before, now := read(from), read(to)
	change := now.minus(before.tally)
	count, faults := change.totals()
	traffic.Count = count
	traffic.PerSecond = float64(count) / max(1, to.at.Sub(from.at).Seconds())
	traffic.Degraded = float64(faults) / max(1, float64(count))
	core := now.core.minus(before.core)
	_, traffic.CoreFailed = core.totals()
	traffic.P50, traffic.P99 = change.quantile(0.5).Seconds()*1000, change.quantile(0.99).Seconds()*1000
	for o, n := range change.outcomes {
		if n > 0 && outcome(o).isServerFault() {
			traffic.Why[outcome(o).String()] = n
		}
	}
	for i, name := range servedNames {
		if n := now.served[i] - before.served[i]; n > 0 {
			traffic.Served[name] = n
		}
	}
	return traffic
}
