package gateway

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// A gateway keeps little on its heap, so Go's own pace, which lets a heap double,
	// would collect every few hundred requests. With a crowd waiting it would waste as
	// much again as the crowd takes. The heap may grow by headroom, or else by leastGrowth percent.
	headroom    = 10 << 20
	leastGrowth = 50
	// manyGoroutines is the number from which their leaving is worth a collection.
	manyGoroutines = 2000
)

// tendMemory paces the collector until ctx ends, unless GOGC or the program does. It also hands memory
// back once a crowd of waiting requests has gone, which a quiet process would keep for minutes.
func tendMemory(ctx context.Context) {
	var collected <-chan struct{}
	growth := 0
	if os.Getenv("GOGC") == "" && total("/gc/gogc:percent") == 100 {
		growth, collected = 100, nextCollection()
		defer debug.SetGCPercent(debug.SetGCPercent(growth))
	}
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for peak := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-collected:
			collected = nextCollection()
			// Setting the pace stops the world, so small changes are let be.
			if want := max(leastGrowth, int(100*headroom/scanned())); want < growth*4/5 || want > growth*5/4 {
				growth = want
				debug.SetGCPercent(growth)
			}
		case <-ticker.C:
			now := runtime.NumGoroutine()
			if peak = max(peak, now); peak >= manyGoroutines && now < peak/20 {
				runtime.GC() // pools outlast one collection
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

// scanned returns the bytes of which the collector's pace is a percentage.
func scanned() uint64 {
	const least = 3 << 20 // the pace also multiplies Go's smallest heap, of 4 MB
	return max(least, total("/gc/heap/live:bytes", "/gc/scan/stack:bytes", "/gc/scan/globals:bytes"))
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
