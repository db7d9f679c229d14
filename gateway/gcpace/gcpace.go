// Package gcpace tunes Go's garbage collector for a process that is mostly a gateway. The
// setting is the whole process's, so only a main package should use it, as `mainstay serve` does:
//
//	go gcpace.Run(ctx)
package gcpace

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// Go lets the heap double between collections, so with thousands of requests waiting it would waste as much as
	// they use. Here a heap of more than headroom bytes grows by that many, by minGrowth percent, or by scanGrowth percent
	// of what a collection must scan, whichever is most. A heap of large replies and responses has few pointers, and is quick to collect.
	headroom              = 10 << 20
	minGrowth, scanGrowth = 20, 35
	// While collecting takes more than maxShare of the processors' time, a heap may grow by maxScanGrowth percent of what must
	// be scanned, up to maxHeadroom bytes. That shows on the `cold` row of scripts/bench wide, and when the gateway is saturated.
	maxShare      = 0.06
	maxScanGrowth = 300
	maxHeadroom   = 64 << 20
	// A process that collects less often than this spends too little on it to be worth more than minGrowth.
	seldom = time.Second
	// manyGoroutines is the smallest peak after which memory is returned to the system.
	manyGoroutines = 2000
)

// Run paces the collector until ctx ends, unless GOGC or the program has set a pace. It also returns
// memory to the system after a burst of waiting requests, which an idle process would keep for minutes.
func Run(ctx context.Context) {
	var collected <-chan struct{}
	growth := 0
	if os.Getenv("GOGC") == "" && total("/gc/gogc:percent") == 100 {
		growth, collected = 100, nextCollection()
		defer debug.SetGCPercent(debug.SetGCPercent(growth))
	}
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	var cost cpuShare
	for peak, last := 0, time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-collected:
			collected = nextCollection()
			least, most := growthRange()
			want := max(least, min(most, int(float64(growth)*cost.update()/maxShare))) // the share falls as the growth rises
			if want < 100 && time.Since(last) > seldom {
				want = minGrowth
			}
			last = time.Now()
			// Setting the pace stops the world, so small changes are skipped.
			if want < growth*4/5 || want > growth*5/4 {
				growth = want
				debug.SetGCPercent(growth)
			}
		case <-ticker.C:
			now := runtime.NumGoroutine()
			if peak = max(peak, now); peak >= manyGoroutines && now < peak/20 {
				runtime.GC() // a sync.Pool takes two collections to empty
				debug.FreeOSMemory()
				peak = now
			}
		}
	}
}

// nextCollection returns a channel that is closed when the collector has run.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new(*byte), func(done chan struct{}) { close(done) }, done)
	return done
}

// growthRange bounds the collector's pace, which is a percentage of the live heap, the stacks and the globals.
func growthRange() (least, most int) {
	inUse := max(1, total("/gc/heap/live:bytes", "/gc/scan/stack:bytes", "/gc/scan/globals:bytes"))
	scanned := min(inUse, total("/gc/scan/total:bytes"))
	least = int(max(minGrowth, min(100, 100*headroom/inUse), scanGrowth*scanned/inUse))
	return least, int(min(100*maxHeadroom, maxScanGrowth*scanned) / inUse)
}

// cpuShare is a moving average of the collector's share of the processors' time.
type cpuShare struct{ collecting, all, average float64 }

// update takes in the time since its last call, and returns the average.
func (s *cpuShare) update() float64 {
	samples := []metrics.Sample{{Name: "/cpu/classes/gc/total:cpu-seconds"}, {Name: "/cpu/classes/total:cpu-seconds"}}
	metrics.Read(samples)
	if collecting, all := samples[0].Value.Float64(), samples[1].Value.Float64(); all > s.all {
		s.average += ((collecting-s.collecting)/(all-s.all) - s.average) / 4
		s.collecting, s.all = collecting, all
	}
	return s.average
}

// total adds up some of the runtime's metrics.
func total(names ...string) (sum uint64) {
	for _, name := range names {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		sum += sample[0].Value.Uint64()
	}
	return sum
}
