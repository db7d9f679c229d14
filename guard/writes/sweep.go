package writes

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
)

const (
	// Overdue operations are looked for every lapseEvery, and expired rows every deleteEvery.
	lapseEvery  = 2 * time.Second
	deleteEvery = time.Minute
	// sweepBatch is the most rows that are read at once.
	sweepBatch = 500

	unknownOutcome = "a write's outcome is unknown: see `mainstay operations`"
	// A queued write's client may never ask how it ended.
	queuedFailure = "a queued write failed: see `mainstay operations`"
)

// sweep does what is due with no request to do it. Every gateway sweeps, as each step
// is safe to repeat, and what fails is done the next time.
func (o *Operations) sweep() {
	for deleted := (time.Time{}); wait.For(o.life, lapseEvery); {
		err := o.lapseOverdue(o.life)
		if err == nil {
			o.adoptPolls()
		}
		if err == nil && time.Since(deleted) > deleteEvery {
			o.deliverHeld(nil)
			o.adoptQueues()
			err, deleted = o.store.Sweep(o.life), time.Now()
		}
		if err != nil {
			o.log.Debug("cannot sweep the store", "error", err)
		}
	}
}

func (o *Operations) lapseOverdue(ctx context.Context) error {
	for {
		overdue, err := o.store.Overdue(ctx, sweepBatch)
		if err != nil {
			return err
		}
		for _, op := range overdue {
			lapsed, err := o.store.Change(ctx, op, lapse)
			if err != nil {
				return err
			}
			if lapsed.Status == store.Unknown {
				o.log.Warn(unknownOutcome, "operation", op.ID, "field", op.Field, "requestId", op.RequestID, "cause", "it is overdue")
			} else if op.Status == store.Queued && lapsed.Status == store.Failed {
				o.log.Warn(queuedFailure, "operation", op.ID, "field", op.Field, "requestId", op.RequestID, "cause", "it expired")
			}
		}
		if len(overdue) < sweepBatch {
			return nil
		}
	}
}

func (o *Operations) adoptPolls() {
	for name, w := range o.current.Load().writes {
		if w.async.Finish == schema.FinishPoll && !w.credentials.passesOn {
			orphans, _ := o.store.Unpolled(o.life, name, sweepBatch)
			for _, op := range orphans {
				w.adoptPoll(op, nil)
			}
		}
	}
}
