package writes

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
)

const (
	// Overdue operations are looked for every expireEvery, and expired rows every deleteEvery.
	expireEvery = 2 * time.Second
	deleteEvery = time.Minute
	// sweepBatch is the most rows that are read at once.
	sweepBatch = 500

	unknownOutcome = "a write's outcome is unknown: see `mainstay operations`"
	// A queued write's client may never ask how it ended.
	queuedFailure = "a queued write failed: see `mainstay operations`"
)

// sweep expires operations, takes over abandoned work and deletes old rows. Every
// gateway sweeps, as each step is safe to repeat, and what fails is done the next time.
func (o *Operations) sweep() {
	settled := settledWatch{since: time.Now()}
	for deleted := (time.Time{}); wait.For(o.untilClose, expireEvery); {
		err := o.expireOverdue(o.untilClose)
		if err == nil {
			o.adoptPolls()
			err = o.invalidateSettled(&settled)
		}
		if err == nil && time.Since(deleted) > deleteEvery {
			o.deliverHeld(nil)
			o.adoptQueues()
			err, deleted = o.store.Sweep(o.untilClose), time.Now()
		}
		if err != nil {
			o.log.Debug("cannot sweep the store", "error", err)
		}
	}
}

func (o *Operations) expireOverdue(ctx context.Context) error {
	for {
		overdue, err := o.store.Overdue(ctx, sweepBatch)
		if err != nil {
			return err
		}
		for _, op := range overdue {
			expired, err := o.change(ctx, op, expire)
			if err != nil {
				return err
			}
			if expired.Status == schema.Unknown {
				o.log.Warn(unknownOutcome, "operation", op.ID, "field", op.Field, "requestId", op.RequestID, "cause", "it is overdue")
			} else if op.Status == schema.Queued && expired.Status == schema.Failed {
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
		if w.async.Finish == schema.FinishPoll && !w.callerInputs.forwardsAny {
			orphans, _ := o.store.Unpolled(o.untilClose, name, sweepBatch)
			for _, op := range orphans {
				w.adoptPoll(op, nil)
			}
		}
	}
}
