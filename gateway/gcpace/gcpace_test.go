package gcpace

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"
)

func pace() uint64 { return total("/gc/gogc:percent") }

// start runs the pacer in a process whose pace is percent, and returns a function that stops it.
func start(t *testing.T, percent int) (stop func()) {
	t.Helper()
	t.Setenv("GOGC", "")
	before := debug.SetGCPercent(percent)
	t.Cleanup(func() { debug.SetGCPercent(before) })
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { Run(ctx) })
	return func() { cancel(); running.Wait() }
}

func collect() {
	runtime.GC()
	time.Sleep(20 * time.Millisecond)
}

func TestALargeHeapGrowsLessUntilRunEnds(t *testing.T) {
	heap := make([]byte, 4*maxHeadroom)
	stop := start(t, 100)
	for deadline := time.Now().Add(time.Minute); pace() == 100 && time.Now().Before(deadline); {
		collect()
	}
	if got := pace(); got != minGrowth {
		t.Errorf("the heap may grow by %d%%, want %d%%", got, minGrowth)
	}
	stop()
	if got := pace(); got != 100 {
		t.Errorf("the pace was left at %d%%", got)
	}
	runtime.KeepAlive(heap)
}

func TestAProgramsOwnPaceIsKept(t *testing.T) {
	heap := make([]byte, 4*maxHeadroom)
	defer start(t, 300)()
	for range 10 {
		collect()
	}
	if got := pace(); got != 300 {
		t.Errorf("the pace became %d%%", got)
	}
	runtime.KeepAlive(heap)
}
