package resilience

import (
	"testing"
	"time"
)

func TestOtherClientsNeverEraseACount(t *testing.T) {
	const greedy = 0
	counts := clientCounts{period: time.Minute}
	now := time.Now()
	for n := 1; n <= 10*maxCounted; n++ {
		if got := counts.add(greedy, now); got != n {
			t.Fatalf("event %d was counted as %d", n, got)
		}
		if got := counts.add(uint64(n), now); got != 1 {
			t.Fatalf("client %d began with %d", n, got)
		}
	}
	if got := len(counts.counts); got != maxCounted {
		t.Errorf("%d clients are listed, want %d", got, maxCounted)
	}
}

func TestCountsStartAgainEachPeriod(t *testing.T) {
	counts := clientCounts{period: time.Minute}
	start := time.Now()
	for _, step := range []struct {
		at   time.Duration
		want int
	}{
		{0, 1},
		{59 * time.Second, 2},
		{time.Minute, 1},
		{59 * time.Second, 2}, // A call that read the clock earlier can take the lock later.
		{61 * time.Second, 3},
	} {
		if got := counts.add(1, start.Add(step.at)); got != step.want {
			t.Errorf("at %v: got %d, want %d", step.at, got, step.want)
		}
	}
}
