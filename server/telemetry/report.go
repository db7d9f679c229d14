package telemetry

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// Step is the time between two samples of the counters.
	Step = 2 * time.Second
	// MaxWindow is how far back a [Report] can look.
	MaxWindow = time.Minute
)

// Report describes recent traffic. It leaves out services and fields that have never had any.
type Report struct {
	// Requests counts operations, and the rest count calls.
	Requests Traffic
	// Calls is the sum of all services.
	Calls    Traffic
	Services map[string]Traffic
	Sites    map[Site]Traffic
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

// Point counts the calls or requests of one [Step].
type Point struct {
	Count    uint64 `json:"count"`
	Degraded uint64 `json:"degraded"`
}

// reading is the counters of a field, of a service or of the requests at one moment.
type reading struct {
	tally
	// core is the part of tally that was for core data.
	core   tally
	served [len(servedNames)]uint64
}

func (r reading) plus(other reading) reading {
	r.tally, r.core = r.tally.plus(other.tally), r.core.plus(other.core)
	for i, n := range other.served {
		r.served[i] += n
	}
	return r
}

type snapshot struct {
	at       time.Time
	requests reading
	sites    map[*siteCounts]reading
}

func (t *Telemetry) snapshot() snapshot {
	s := snapshot{at: time.Now(), sites: map[*siteCounts]reading{}}
	s.requests.tally = t.refused.read()
	for i := range t.requests {
		s.requests.tally = s.requests.tally.plus(t.requests[i].read())
	}
	for counts := range t.fields.Load().sites() {
		core := counts.core.read()
		r := reading{core: core, tally: core.plus(counts.nonCore.read())}
		for served := range counts.losses {
			for o := range outcome(outcomes) {
				if o.isTrouble() {
					r.served[served] += counts.losses[served][o].Load()
				}
			}
		}
		s.sites[counts] = r
	}
	return s
}

// history holds the snapshots of the last MaxWindow, oldest first.
type history struct {
	mu        sync.Mutex
	snapshots []snapshot
}

func (t *Telemetry) sample() {
	t.past.mu.Lock()
	defer t.past.mu.Unlock()
	t.past.snapshots = append(t.past.snapshots, t.snapshot())
	if len(t.past.snapshots) > int(MaxWindow/Step) {
		t.past.snapshots = slices.Delete(t.past.snapshots, 0, 1)
	}
}

// Report describes the traffic of the last window, to the nearest [Step].
func (t *Telemetry) Report(window time.Duration) Report {
	t.past.mu.Lock()
	line := timeline{snapshots: append(slices.Clone(t.past.snapshots), t.snapshot())}
	t.past.mu.Unlock()
	last := len(line.snapshots) - 1
	line.start = max(0, last-max(1, int(window/Step)))

	report := Report{
		Requests: line.traffic(func(s snapshot) reading { return s.requests }),
		Services: map[string]Traffic{},
		Sites:    map[Site]Traffic{},
	}
	report.Calls = line.calls(slices.Collect(maps.Keys(line.snapshots[last].sites))...)
	services := map[string][]*siteCounts{}
	for site := range line.snapshots[last].sites {
		report.Sites[site.Site] = line.calls(site)
		services[site.Service] = append(services[site.Service], site)
	}
	for name, sites := range services {
		report.Services[name] = line.calls(sites...)
	}
	return report
}

// timeline is snapshots up to the present. The window begins with that at start.
type timeline struct {
	snapshots []snapshot
	start     int
}

func (line timeline) calls(sites ...*siteCounts) Traffic {
	return line.traffic(func(s snapshot) (sum reading) {
		for _, site := range sites {
			sum = sum.plus(s.sites[site])
		}
		return sum
	})
}

func (line timeline) traffic(read func(snapshot) reading) Traffic {
	traffic := Traffic{Why: map[string]uint64{}, Served: map[string]uint64{}}
	previous := read(line.snapshots[0])
	for _, s := range line.snapshots[1:] {
		next := read(s)
		count, troubled := next.minus(previous.tally).totals()
		traffic.History = append(traffic.History, Point{count, troubled})
		previous = next
	}

	from, to := line.snapshots[line.start], line.snapshots[len(line.snapshots)-1]
	before, now := read(from), read(to)
	change := now.minus(before.tally)
	count, troubled := change.totals()
	traffic.Count = count
	traffic.PerSecond = float64(count) / max(1, to.at.Sub(from.at).Seconds())
	traffic.Degraded = float64(troubled) / max(1, float64(count))
	core := now.core.minus(before.core)
	_, traffic.CoreFailed = core.totals()
	traffic.CoreFailed -= core.outcomes[late] // mostly a client that left
	traffic.P50, traffic.P99 = change.quantile(0.5).Seconds()*1000, change.quantile(0.99).Seconds()*1000
	for o, n := range change.outcomes {
		if n > 0 && outcome(o).isTrouble() {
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
