package writes

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/resolvers"
)

// The pause between polls grows from leastPoll to mostPoll. Retry-After may ask for up to longestRetryAfter.
const (
	leastPoll, mostPoll = 100 * time.Millisecond, 30 * time.Second
	longestRetryAfter   = time.Hour
)

// pollMargin is how long after a poll is due its poller is thought dead.
func (w *write) pollMargin() time.Duration { return w.field.TimeoutFor(true) + leaseMargin }

// polled is the move for the answer to a POLL write or to one of its polls. A poll that
// failed says nothing about the write, so only the next one is planned.
func (w *write) polled(op *store.Operation, got answer) edit {
	news, location, asked := w.progressed(decode(nil)), "", time.Duration(0)
	if got.err != nil {
		asked = got.err.RetryAfter
	} else if got.reply.Status < http.StatusMultipleChoices {
		location, asked = got.reply.Header.Get("Location"), retryAfter(got.reply.Header)
		news = w.newsIn(op, got.reply)
	}
	if asked <= 0 {
		asked = backoff(op.Created, leastPoll, mostPoll)
	}
	return func(op *store.Operation) bool {
		if moved := news(op); op.Status != store.Running {
			return moved
		}
		if location != "" && (op.PollURL == nil || got.reply.Status == http.StatusAccepted) {
			op.PollURL = []byte(location)
		}
		op.PollBy = time.Now().Add(min(asked, longestRetryAfter) + w.pollMargin())
		if op.PollURL == nil {
			giveUp(op, resolvers.Errorf(resolvers.BadUpstreamData, "The service accepted the write, but gave no Location to poll."))
		}
		return true
	}
}

// newsIn judges a reply. A 202 is never the end.
func (w *write) newsIn(op *store.Operation, reply *resolvers.Reply) edit {
	if reply.Status != http.StatusAccepted {
		move, err := w.judge(op, reply.Body, reply.Response)
		if err == nil {
			return move
		}
		w.log.Warn("cannot judge a service's message", "operation", op.ID, "field", op.Field, "error", err)
	}
	return w.progressed(reply.Body)
}

func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(text); err == nil {
		return time.Until(date)
	}
	return 0
}

// poll follows an accepted write until it ends or expires, or another gateway adopts it.
// call is the write's own, which holds the credentials that the store must not.
func (w *write) poll(op *store.Operation, call *resolvers.Call) {
	for sender := op.Sender; op.Status == store.Running && op.Sender == sender; op = standing(op) {
		if !wait.For(w.life, max(time.Until(op.PollBy)-w.pollMargin(), leastPoll)) {
			return
		}
		var move edit
		if by, read, err := w.nextPoll(call, string(op.PollURL)); err != nil {
			w.log.Warn("cannot poll a write", "operation", op.ID, "field", op.Field, "error", err)
			move = unfollowable
		} else {
			move = by.polled(op, answerOf(by.guard.Guard.Send(context.Background(), read)))
		}
		saved, err := w.store.Change(context.Background(), op, move)
		if err != nil {
			saved = w.insist(op.ID, move)
		}
		if op = saved; op == nil {
			return
		}
	}
}

// nextPoll returns the read of location, and the write that it goes by. Polling can last a day, so it
// takes up a reload, which may have changed the service's key, unless location is then out of reach.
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

func unfollowable(op *store.Operation) bool {
	if op.Status != store.Running {
		return false
	}
	giveUp(op, resolvers.Errorf(resolvers.BadUpstreamData, "The service accepted the write, but its Location cannot be polled."))
	return true
}

// adoptPoll takes over a write whose poller has died. caller is the write's own, come
// back with the credentials, or nil for a write that passes on none.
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
		adopted, err := w.store.Change(w.life, op, func(op *store.Operation) bool {
			if !isOrphan(op) {
				return false
			}
			op.Sender, op.PollBy = sender, time.Now().Add(w.pollMargin())
			return refusal == nil || unfollowable(op)
		})
		if err == nil && adopted.Sender == sender {
			w.poll(adopted, call)
		}
	})
}
