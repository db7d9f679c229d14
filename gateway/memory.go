package gateway

import (
	"context"
	"runtime"
	"runtime/debug"
	"time"
)

const (
	// heapFloor is memory that is reserved and never touched. A gateway keeps little
	// on its heap, so without it Go would collect after every few dozen requests.
	heapFloor = 8 << 20
	// crowd is the number of goroutines from which their leaving is worth a collection.
	crowd = 2000
)

// tendMemory holds the heap floor until ctx ends, and hands memory back once a
// crowd of waiting requests has gone. Left alone, a quiet process keeps it for minutes.
func tendMemory(ctx context.Context) {
	defer runtime.KeepAlive(make([]byte, heapFloor))
	ticker := time.NewTicker(2 * time.Second)
	defer ticker.Stop()
	for peak := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := runtime.NumGoroutine()
		if peak = max(peak, now); peak >= crowd && now < peak/20 {
			runtime.GC() // pools outlast one collection
			debug.FreeOSMemory()
			peak = now
		}
	}
}
