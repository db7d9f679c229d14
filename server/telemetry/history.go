package telemetry

import (
	"slices"
	"sync"
	"time"
)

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
	fields   map[*fieldCounts]reading
	names    map[*nameCounts]*nameReading
}

type nameReading struct {
	tally
	// lost is not a running total, but the losses since the snapshot before.
	lost map[FieldKey]uint64
}

func (t *Telemetry) snapshot(readLost func(*nameCounts) map[FieldKey]uint64) snapshot {
	s := snapshot{at: time.Now(), fields: map[*fieldCounts]reading{}, names: map[*nameCounts]*nameReading{}}
	for _, named := range t.names.current(s.at) {
		s.names[named] = &nameReading{named.read(), readLost(named)}
	}
	s.requests.tally = t.refused.read()
	for i := range t.requests {
		s.requests.tally = s.requests.tally.plus(t.requests[i].read())
	}
	for counts := range t.fields.Load().all() {
		core := counts.core.read()
		r := reading{core: core, tally: core.plus(counts.nonCore.read())}
		for served := range counts.losses {
			for o := range outcome(outcomes) {
				if o.isServerFault() {
					r.served[served] += counts.losses[served][o].Load()
				}
			}
		}
		s.fields[counts] = r
	}
	return s
}

// history holds the snapshots of the last MaxWindow, oldest first.
type history struct {
	mu        sync.Mutex
	snapshots []snapshot
}

func (t *Telemetry) sample() {
	t.history.mu.Lock()
	defer t.history.mu.Unlock()
	t.history.snapshots = append(t.history.snapshots, t.snapshot((*nameCounts).takeLost))
	if len(t.history.snapshots) > int(MaxWindow/Step) {
		t.history.snapshots = slices.Delete(t.history.snapshots, 0, 1)
	}
}
