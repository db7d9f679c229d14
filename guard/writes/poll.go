package writes

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

// The pause between polls grows from minPoll to maxPoll. Retry-After may ask for up to maxRetryAfter.
const (
	minPoll, maxPoll = 100 * time.Millisecond, 30 * time.Second
	maxRetryAfter    = time.Hour
)

// pollMargin is how long after a poll is due its poller is treated as dead.
func (w *write) pollMargin() time.Duration { return w.field.TimeoutFor(true) + leaseMargin }

// polled is the transition for the answer to a POLL write or to one of its polls. A poll that
// failed says nothing about the write, so only the next one is planned.
func (w *write) polled(op *store.Operation, got answer) transition {
	fromMessage, location, asked := w.progressed(decode(nil)), "", time.Duration(0)
	if got.err != nil {
		asked = got.err.RetryAfter
	} else if got.reply.NullCause == nil {
		asked, _ = resolvers.RetryAfter(got.reply.Header)
		location, fromMessage = got.reply.Header.Get("Location"), w.evalReply(op, got.reply)
	}
	if asked <= 0 {
		asked = backoff(op.Created, minPoll, maxPoll)
	}
	return func(op *store.Operation) bool {
		if changed := fromMessage(op); op.Status != schema.Running {
			return changed
		}
		if location != "" && (op.PollURL == nil || got.reply.Status == http.StatusAccepted) {
			op.PollURL = []byte(location)
		}
		op.PollBy = time.Now().Add(min(asked, maxRetryAfter) + w.pollMargin())
		if op.PollURL == nil {
			markUnknown(op, resolvers.Errorf(resolvers.BadUpstreamData, "The service accepted the write, but gave no Location to poll."))
		}
		return true
	}
}

// evalReply is [write.evalMessage] for a reply. A 202 is never the end.
func (w *write) evalReply(op *store.Operation, reply *resolvers.Reply) transition {
	if reply.Status != http.StatusAccepted {
		change, err := w.evalMessage(op, reply.Body, reply.Response)
		if err == nil {
			return change
		}
		w.log.Warn("cannot evaluate a service's message", "operation", op.ID, "field", op.Field, "error", err)
	}
	return w.progressed(reply.Body)
}

// poll follows an accepted write until it ends or expires, or another gateway adopts it.
// call is the write's own, which holds the credentials that the store must not.
func (w *write) poll(op *store.Operation, call *resolvers.Call) {
	for sender := op.Sender; op.Status == schema.Running && op.Sender == sender; op = asOfNow(op) {
		if !wait.For(w.untilClose, max(time.Until(op.PollBy)-w.pollMargin(), minPoll)) {
			return
		}
		var change transition
		if latest, read, err := w.nextPoll(call, string(op.PollURL)); err != nil {
			w.log.Warn("cannot poll a write", "operation", op.ID, "field", op.Field, "error", err)
			change = cannotPoll
		} else {
			change = latest.polled(op, answerOf(latest.guard.Guard.Send(context.Background(), read)))
		}
		saved, err := w.change(context.Background(), op, change)
		if err != nil {
			saved = w.saveWhenStoreIsBack(op.ID, change)
		}
		if op = saved; op == nil {
			return
		}
	}
}

// nextPoll returns the read of location, and the write whose rules apply. Polling can last a day, so it
// uses the latest settings, which may hold a new API key, unless they cannot reach location.
func (w *write) nextPoll(call *resolvers.Call, location string) (*write, *resolvers.Call, error) {
	if latest := w.current.Load().writes[w.field.Def.Name]; latest != nil && latest != w && latest.async.Finish == schema.FinishPoll {
		if again, refusal := latest.prepare(call.Input); refusal == nil {
			if read, err := follow(again, location); err == nil {
				return latest, read, nil
			}
		}
	}
	read, err := follow(call, location)
	return w, read, err
}

func follow(call *resolvers.Call, location string) (*resolvers.Call, error) {
	follower, ok := call.Request.(resolvers.Follower)
	if !ok {
		return nil, errors.New("its source cannot follow a Location")
	}
	read := *call
	var err error
	read.Request, err = follower.Follow(location)
	return &read, err
}

func cannotPoll(op *store.Operation) bool {
	if op.Status != schema.Running {
		return false
	}
	markUnknown(op, resolvers.Errorf(resolvers.BadUpstreamData, "The service accepted the write, but its Location cannot be polled."))
	return true
}

// adoptPoll takes over a write whose poller has died. caller is the write's caller, who has
// asked again and so brought the credentials, or nil for a write that forwards none.
func (w *write) adoptPoll(op *store.Operation, caller *resolvers.Caller) {
	isOrphan := func(op *store.Operation) bool { return !op.PollBy.IsZero() && time.Now().After(op.PollBy) }
	if !isOrphan(op) {
		return
	}
	w.background(func() {
		in, sender := inputOf(op), rand.Text()
		if caller != nil {
			in.Caller = caller
		}
		call, refusal := w.prepare(in)
		adopted, err := w.store.Change(w.untilClose, op, func(op *store.Operation) bool {
			if !isOrphan(op) {
				return false
			}
			op.Sender, op.PollBy = sender, time.Now().Add(w.pollMargin())
			return refusal == nil || cannotPoll(op)
		})
		if err == nil && adopted.Sender == sender {
			w.poll(adopted, call)
		}
	})
}
