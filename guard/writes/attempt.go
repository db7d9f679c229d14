package writes

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"slices"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// maxCallbacks is the most attempts whose callback URLs stay valid.
	maxCallbacks = 64
	// saveWait is how long a client's answer waits for the store, which is then tried in the background.
	saveWait = 2 * time.Second
	// retractLooks is how many times, a second apart, an unconfirmed save is looked for.
	retractLooks = 10
	// closingPatience is how long a shutdown waits for a store that is away.
	closingPatience = 5 * time.Second
)

// attempt is the right to send a recorded write once.
type attempt struct {
	*write
	call   *resolvers.Call
	permit permit
	// sender marks the operation as this attempt's, and secret is that of its callback URL.
	sender, secret string
	// op is the operation as last seen.
	op *store.Operation
}

// try takes the write's lock and runs save, which must make operation id RUNNING with
// [attempt.take] or return the operation that is in the way. It returns an attempt in the first case.
func (w *write) try(
	ctx context.Context, call *resolvers.Call, id string, save func(*attempt) (*store.Operation, error),
) (*store.Operation, *attempt, error) {
	permit, err := w.permit(ctx, call)
	if err != nil {
		return nil, nil, err
	}
	a := &attempt{write: w, call: call, permit: permit, sender: rand.Text()}
	if w.async.Finish == schema.FinishCallback {
		a.secret = rand.Text()
	}
	if a.op, err = save(a); err == nil && a.op.Sender == a.sender {
		return a.op, a, nil
	}
	w.tasks.Go(func() {
		permit.lock.release()
		if errors.Is(err, store.ErrUnclear) {
			a.retract(id, storeDown(err))
		}
	})
	if err != nil {
		return nil, nil, storeDown(err)
	}
	return a.op, nil, nil
}

// retract undoes a save that the store did not confirm. The operation may be RUNNING
// though it will never be sent, and only this gateway knows. It may also become so a
// little later, when a store that hung catches up.
func (a *attempt) retract(id string, why *resolvers.Error) {
	move, moved := a.notTaken(why), false
	for range retractLooks {
		a.insist(id, func(op *store.Operation) bool {
			moved = move(op)
			return moved
		})
		if moved || !wait.For(a.life, time.Second) {
			return
		}
	}
}

// take marks op as being sent by this attempt.
func (a *attempt) take(op *store.Operation) {
	op.Status, op.Sender, op.Due, op.Failure = store.Running, a.sender, a.permit.until, nil
	if a.secret != "" {
		// The service may call back to the URL of any attempt that reached it.
		earlier := op.CallbackHashes[:min(len(op.CallbackHashes), min(op.Attempts, maxCallbacks-1)*sha256.Size)]
		op.CallbackHashes = slices.Concat(earlier, callbackHash(a.secret))
	}
	op.Attempts++
}

// start sends the write in the background. The outcome arrives on time; recording it,
// and waiting for a late answer, may go on afterwards.
func (a *attempt) start(ctx context.Context) <-chan outcome {
	answered := make(chan outcome, 1)
	a.tasks.Go(func() {
		first, late := a.send(ctx)
		answered <- a.record(first)
		if last, ok := a.outlast(late, a.permit.lock); ok {
			a.record(last)
		}
	})
	return answered
}

// send prepares the request again if it needs the operation's id or callback, and sends it.
func (a *attempt) send(ctx context.Context) (answer, *overdue) {
	in := a.call.Input
	if a.deduplicates {
		in.WriteKey = a.op.ID
	}
	switch a.async.Finish {
	case schema.FinishCallback:
		in.Callback = a.guard.callbackURL(a.op.ID, a.secret)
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
	return a.transmit(ctx, a.call, a.permit, true)
}

// record saves an answer. When the store is away that goes on in the background,
// and the outcome is what will be saved.
func (a *attempt) record(got answer) outcome {
	result, move := a.conclude(got)
	if a.field.Async != nil && got.err != nil && got.err.Delivery == resolvers.Unclear {
		// No response will carry this as an error, so nothing else logs it.
		a.log.Warn(unknownOutcome, "operation", a.op.ID, "field", a.op.Field, "requestId", a.op.RequestID, "cause", got.err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveWait)
	defer cancel()
	call := a.call
	if saved, err := a.store.Change(ctx, a.op, move); err == nil {
		a.op = saved
		if result.Exists() && saved.Status == store.Failed {
			a.log.Error("a write that was settled as failed has succeeded after all", "operation", saved.ID, "field", saved.Field)
		}
		a.followUp(saved, call, a.sender)
		return outcome{answer: got, result: result, op: saved, saved: true}
	}
	expected := *a.op
	move(&expected)
	a.tasks.Go(func() {
		if saved := a.insist(expected.ID, move); saved != nil {
			a.followUp(saved, call, a.sender)
		}
	})
	return outcome{answer: got, result: result, op: &expected}
}

// followUp starts what an accepted write needs next.
func (w *write) followUp(op *store.Operation, call *resolvers.Call, sender string) {
	switch {
	case op.Status.Final():
	case op.ReferenceHash != nil:
		w.background(func() { w.deliverHeld(op.ReferenceHash) })
	case op.PollURL != nil && op.Sender == sender:
		w.background(func() { w.poll(op, call) })
	}
}

// insist makes a move as soon as the store is back, and returns the operation. It
// returns nil if there is none, or if the gateway shuts down first.
func (o *Operations) insist(id string, move edit) *store.Operation {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(o.life, func() { time.AfterFunc(closingPatience, cancel) })()
	for start := time.Now(); wait.For(ctx, backoff(start, 100*time.Millisecond, time.Second)); {
		op, err := o.store.Get(ctx, id)
		if err == nil {
			op, err = o.store.Change(ctx, op, move)
		}
		if err == nil || errors.Is(err, store.ErrNotFound) {
			return op
		}
	}
	o.log.Error("the store is away, so a write's outcome is lost and it will be UNKNOWN", "operation", id)
	return nil
}
