package writes

import (
	"cmp"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// attemptResult is an attempt's answer, and the operation after it.
type attemptResult struct {
	answer
	// result is the source's own value, which may hold more than its stored JSON.
	result value.Value
	op     *store.Operation
	// saved is false while the store has not confirmed op.
	saved bool
}

// reply answers the request that sent the write.
func (r attemptResult) reply(k key) (*resolvers.Reply, error) {
	if r.result.Exists() && r.result.Err() == nil {
		return replyOf(r.result), nil
	}
	failure := failureOf(r.op)
	if failure == nil {
		return replay(r.op, k)
	}
	if failure.Cause = r.result.Err(); r.err != nil {
		failure.Cause, failure.Status, failure.RetryAfter, failure.CallerQuota = r.err, r.err.Status, r.err.RetryAfter, r.err.CallerQuota
	}
	return nil, failure
}

// conclude returns the transition that an answer calls for, and the result if it is one.
func (a *attempt) conclude(got answer) (value.Value, transition) {
	switch failure := got.failure(); {
	case failure != nil && failure.NotTaken():
		return value.Value{}, a.notTaken(got.err)
	case failure != nil && failure.Delivery == resolvers.Unclear:
		return value.Value{}, a.unclear(failure)
	}
	switch a.async.Finish {
	case schema.FinishCallback, schema.FinishWebhook:
		return value.Value{}, a.accepted(got.reply)
	case schema.FinishPoll:
		return value.Value{}, a.polled(a.op, got)
	}
	if got.err != nil {
		return value.Value{}, done(value.Fail(got.err))
	}
	result := a.call.Item(got.reply, 0)
	if a.field.Async != nil { // @result reads it by its id, without the key
		return result, done(result)
	}
	return result, a.key.sealingResult(done(result))
}

// owns reports whether an operation is still waiting for this attempt's answer.
func (a *attempt) owns(op *store.Operation) bool {
	return op.Sender == a.sender && !op.Status.Final() && !op.Accepted
}

// unclear is the transition for a write that may have happened.
func (a *attempt) unclear(cause *resolvers.Error) transition {
	return func(op *store.Operation) bool {
		if !a.owns(op) || op.Status == schema.Unknown {
			return false
		}
		markUnknown(op, cause)
		return true
	}
}

// notTaken is the transition for an attempt that surely had no effect. why is nil for a status in nullOn.
func (a *attempt) notTaken(why *resolvers.Error) transition {
	return func(op *store.Operation) bool {
		if !a.owns(op) {
			return false
		}
		isResend := op.Attempts > 1
		op.Sender = ""
		if why != nil && why.Delivery == resolvers.Unsent {
			op.Attempts--
		}
		switch {
		case isResend: // an earlier attempt may have happened, so the key is never freed
			markUnknown(op, cmp.Or(why, &resolvers.Error{Code: resolvers.UpstreamError}))
		case a.async.Queue && why != nil && why.IsOutage() && hasJob(op):
			op.Status, op.Attempts, op.Failure, op.Due = schema.Queued, 0, nil, op.Created.Add(a.async.Expires)
		default:
			failed(why)(op)
		}
		return true
	}
}

// hasJob reports whether the queue will surely look at an operation again.
func hasJob(op *store.Operation) bool {
	return op.Status == schema.Running || time.Since(op.Updated) < unknownJobLife/2
}

// accepted is the transition for a write whose result will be delivered. reply is nil if it could not be read.
func (a *attempt) accepted(reply *resolvers.Reply) transition {
	var reference []byte
	if a.async.Finish == schema.FinishWebhook && reply != nil {
		reference = a.guard.webhooks[a.field.Service].referenceIn(reply.Body, a.call.Input.Args)
	}
	return func(op *store.Operation) bool {
		if op.Status.Final() {
			return false
		}
		a.accept(op)
		if op.ReferenceHash == nil {
			op.ReferenceHash = reference
		}
		return true
	}
}
