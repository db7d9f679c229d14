package label

import (
	"runtime"
	"strconv"
	"testing"
	"time"
)

func TestOnlyLabelsThatAnAnswerHasTakeMemory(t *testing.T) {
	r, tag := NewRegistry(), NewSet(Of("kept"))
	kept := r.Begin(tag)
	for n := range 10_000 {
		r.Begin(NewSet(Of("read", strconv.Itoa(n))))
		r.Invalidate(NewSet(Of("written", strconv.Itoa(n))), Expired)
	}
	size := func() int {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.generations)
	}
	for deadline := time.Now().Add(30 * time.Second); size() > 1; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatalf("%d generations are left", size())
		}
	}
	for _, want := range []Status{Current, Expired, Purged} {
		if want != Current {
			r.Invalidate(tag, want)
		}
		if got, later := kept.Status(nil), r.Begin(tag).Status(nil); got != want || later != Current {
			t.Errorf("got %d and for a later call %d, want %d and Current", got, later, want)
		}
	}
}
