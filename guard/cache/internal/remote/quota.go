package remote

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"
)

// keyOverhead is more than a key costs beside its value, in Redis and here.
const keyOverhead = 512

// quota tracks the keys that this gateway has put in Redis, and picks which to remove when they pass
// its limit. Without it, a client that asks for ever new things could fill the Redis that also holds the locks.
type quota struct {
	// keys is an interface, and newQuota not inlined, to spare importers the seconds that it takes to compile otter's types again.
	keys interface {
		Compute(key string, remap func(old charge, found bool) (charge, otter.ComputeOp)) (charge, bool)
		SetMaximum(bytes uint64)
	}
}

type charge struct {
	bytes uint32
	until time.Time
}

//go:noinline
func newQuota(untilClose context.Context, remove func(key string)) *quota {
	keys := otter.Must(&otter.Options[string, charge]{
		MaximumWeight:    1 << 30, // until it is resized
		Weigher:          func(_ string, c charge) uint32 { return keyOverhead + c.bytes },
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[string, charge]) time.Duration { return time.Until(e.Value.until) }),
		OnDeletion: func(e otter.DeletionEvent[string, charge]) {
			if e.Cause == otter.CauseOverflow {
				remove(e.Key)
			}
		},
	})
	context.AfterFunc(untilClose, func() { keys.StopAllGoroutines() })
	return &quota{keys}
}

func (q *quota) resize(limit uint64) { q.keys.SetMaximum(limit) }

// add charges for a key that Redis keeps for at least life from now. It may be removed at once, so it must be there already.
func (q *quota) add(key string, bytes int, life time.Duration) {
	q.keys.Compute(key, func(old charge, _ bool) (charge, otter.ComputeOp) {
		next := charge{uint32(bytes), time.Now().Add(life)}
		if old.until.After(next.until) {
			next.until = old.until
		}
		return next, otter.WriteOp
	})
}
