package writes

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// saveTimeout is how long a client's answer waits for the store, which is then tried in the background.
	saveTimeout = 2 * time.Second
	// undoTries is how many times, a second apart, [attempt.undoClaim] looks for its operation.
	undoTries = 10
	// closeTimeout is how long a shutdown waits for a store that is down.
	closeTimeout = 5 * time.Second
)

// attempt is one send of a recorded write.
type attempt struct {
	*write
	call  *resolvers.Call
	key   key
	lease lease
	// sender is a random id that marks the operation as this attempt's.
	sender string
	// callbackURL is $callback for a write that finishes by CALLBACK.
	callbackURL string
	// op is the operation as last seen.
	op *store.Operation
}

func (w *write) newAttempt(call *resolvers.Call, k key, l lease) *attempt {
	return &attempt{write: w, call: call, key: k, lease: l, sender: rand.Text()}
}

// confirm takes the result of saving operation id as RUNNING. It returns the attempt
// if the save is its own. Otherwise it gives up the lease, and returns what is in the way.
func (a *attempt) confirm(id string, saved *store.Operation, err error) (*store.Operation, *attempt, error) {
	if a.op = saved; err == nil && saved.Sender == a.sender {
		return saved, a, nil
	}
	a.tasks.Go(func() {
		a.lease.lock.release()
		if errors.Is(err, store.ErrUnclear) {
			a.undoClaim(id, storeDown(err))
		}
	})
	if err != nil {
		return nil, nil, a.key.storeDown(err)
	}
	return saved, nil, nil
}

// undoClaim reverts a save that the store did not confirm. The operation may be RUNNING
// though it will never be sent, and only this gateway knows. It may also become so a
// little later, when a store that hung catches up.
func (a *attempt) undoClaim(id string, why *resolvers.Error) {
	change, changed := a.notTaken(why), false
	for range undoTries {
		a.saveWhenStoreIsBack(id, func(op *store.Operation) bool {
			changed = change(op)
			return changed
		})
		if changed || !wait.For(a.untilClose, time.Second) {
			return
		}
	}
}

// markRunning records that this attempt is sending op.
func (a *attempt) markRunning(op *store.Operation) {
	op.Status, op.Sender, op.Due, op.Failure = schema.Running, a.sender, a.lease.until, nil
	if a.async.Finish == schema.FinishCallback {
		a.callbackURL = a.assignCallbackURL(op)
	}
	op.Attempts++
}

// start sends the write in the background. The result arrives on time; recording it,
// and waiting for a late answer, may go on afterwards.
func (a *attempt) start(ctx context.Context) <-chan attemptResult {
	answered := make(chan attemptResult, 1)
	a.tasks.Go(func() {
		first, late := a.send(ctx)
		answered <- a.record(first)
		if last, ok := a.awaitLateAnswer(late, a.lease.lock); ok {
			if last.mayHaveHappened() { // even if the operation stays as it is
				a.cache.Invalidate(a.op.Invalidation)
			}
			a.record(last)
		}
	})
	return answered
}

// send prepares the request again if it needs the operation's id or callback, and sends it.
func (a *attempt) send(ctx context.Context) (answer, *lateSend) {
	in := a.call.Input
	if a.deduplicates {
		in.WriteKey = a.op.ID
	}
	switch a.async.Finish {
	case schema.FinishCallback:
		in.Callback = a.callbackURL
	case schema.FinishWebhook:
		in.Callback = a.op.ID
	}
	if in.WriteKey != "" || a.field.Async != nil {
		call, err := a.prepare(in)
		if err != nil {
			return answer{err: err}, nil
		}
		a.call = call
	}
	return a.transmit(ctx, a.call, a.lease, true)
}

// record saves an answer. When the store is down that goes on in the background,
// and the result shows what will be saved.
func (a *attempt) record(got answer) attemptResult {
	result, change := a.conclude(got)
	if a.field.Async != nil && got.err != nil && got.err.Delivery == resolvers.Unclear {
		// No response will carry this as an error, so nothing else logs it.
		a.log.Warn(unknownOutcome, "operation", a.op.ID, "field", a.op.Field, "requestId", a.op.RequestID, "cause", got.err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	call := a.call
	if saved, err := a.change(ctx, a.op, change); err == nil {
		a.op = saved
		if result.Exists() && saved.Status == schema.Failed {
			a.log.Error("a write that was settled as failed has succeeded after all", "operation", saved.ID, "field", saved.Field)
		}
		a.followUp(saved, call, a.sender)
		return attemptResult{answer: got, result: result, op: saved, saved: true}
	}
	expected := *a.op
	change(&expected)
	a.tasks.Go(func() {
		if saved := a.saveWhenStoreIsBack(expected.ID, change); saved != nil {
			a.followUp(saved, call, a.sender)
		}
	})
	return attemptResult{answer: got, result: result, op: &expected}
}

// followUp starts the polling of an accepted write, or delivers the webhooks that arrived before its reply.
func (w *write) followUp(op *store.Operation, call *resolvers.Call, sender string) {
	switch {
	case op.Status.Final():
	case op.ReferenceHash != nil:
		w.background(func() { w.deliverHeld(op.ReferenceHash) })
	case op.PollURL != nil && op.Sender == sender:
		w.background(func() { w.poll(op, call) })
	}
}

// saveWhenStoreIsBack retries a transition until it is saved, and returns the operation. It
// returns nil if there is none, or if the gateway shuts down first.
func (o *Operations) saveWhenStoreIsBack(id string, change transition) *store.Operation {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(o.untilClose, func() { time.AfterFunc(closeTimeout, cancel) })()
	for start := time.Now(); wait.For(ctx, backoff(start, 100*time.Millisecond, time.Second)); {
		op, err := o.store.Get(ctx, id)
		if err == nil {
			op, err = o.change(ctx, op, change)
		}
		if err == nil || errors.Is(err, store.ErrNotFound) {
			return op
		}
	}
	o.log.Error("the store is down, so a write's outcome is lost and it will be UNKNOWN", "operation", id)
	return nil
}
