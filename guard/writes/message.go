package writes

import (
	"bytes"
	"fmt"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// messagesNeedInput reports whether evaluating a callback, a webhook or a poll needs the write's arguments or claims.
func (w *write) messagesNeedInput() bool {
	uses := w.async.Done.Uses() | w.async.Failed.Uses() | w.field.Expressions().Select.Uses() | w.field.Expressions().Error.Uses()
	return w.async.Finish != schema.FinishResponse && uses&(expr.Args|expr.Claims) != 0
}

// evalMessage returns the transition that a callback, a webhook or a poll calls for. response is $response.
func (w *write) evalMessage(op *store.Operation, message, response value.Value) (transition, error) {
	in := inputOf(op)
	env := expr.Env{Args: in.Args, Claims: in.Caller.Claims, Response: response}
	holds := func(e *expr.Expr, otherwise bool) (bool, error) {
		if e == nil {
			return otherwise, nil
		}
		verdict, err := e.Eval(message, env)
		return verdict.Truthy(), err
	}
	hasFailed, err := holds(w.async.Failed, false)
	if err != nil {
		return nil, fmt.Errorf("the failed expression: %w", err)
	}
	if hasFailed {
		return w.keepingInput(failed(w.failureIn(message, env))), nil
	}
	isDone, err := holds(w.async.Done, true)
	if err != nil {
		return nil, fmt.Errorf("the done expression: %w", err)
	}
	if !isDone {
		return w.progressed(message), nil
	}
	result := message
	if selects := w.field.Expressions().Select; selects != nil && !message.IsNull() {
		if result, err = selects.Eval(message, env); err != nil {
			result = value.Fail(err)
		}
	}
	return w.keepingInput(done(result)), nil
}

// keepingInput keeps the stored input of a finished operation, which is needed to evaluate a repeat of its last message.
func (w *write) keepingInput(ending transition) transition {
	return func(op *store.Operation) bool {
		input := op.Input
		ended := ending(op)
		if w.messagesNeedInput() {
			op.Input = input
		}
		return ended
	}
}

// failureIn is the error for a message that reports failure. Only an `error` expression passes on the service's text.
func (w *write) failureIn(message value.Value, env expr.Env) *resolvers.Error {
	failure := &resolvers.Error{Code: resolvers.UpstreamError, Message: "The service reported that the write failed."}
	failure.ApplyErrorExpr(w.field.Expressions().Error, message, env)
	return failure
}

// progressed is the transition for a message that ends nothing. It does show that the service has the write.
func (w *write) progressed(message value.Value) transition {
	var progress []byte
	if !message.IsNull() {
		progress = message.AppendJSON(nil)
	}
	return func(op *store.Operation) bool {
		if op.Status.Final() || op.Accepted && (progress == nil || bytes.Equal(progress, op.Progress)) {
			return false
		}
		w.accept(op)
		op.Progress = progress
		return true
	}
}

// contradicts reports whether a transition would have given a final operation another status or result.
func contradicts(change transition, final *store.Operation) bool {
	other := store.Operation{Status: schema.Running}
	change(&other)
	return other.Status.Final() &&
		(other.Status != final.Status || canonical(decode(other.Result)) != canonical(decode(final.Result)))
}
