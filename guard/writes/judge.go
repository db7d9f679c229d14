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

// judgesByInput reports whether judging a later message takes the write's arguments or claims.
func (w *write) judgesByInput() bool {
	uses := w.async.Done.Uses() | w.async.Failed.Uses() | w.field.Expressions().Select.Uses() | w.field.Expressions().Error.Uses()
	return w.async.Finish != schema.FinishResponse && uses&(expr.Args|expr.Claims) != 0
}

// judge returns the move that a callback, a webhook or a poll calls for. response is $response.
func (w *write) judge(op *store.Operation, message, response value.Value) (edit, error) {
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

// keepingInput lets a repeat of the last message be judged as the first was.
func (w *write) keepingInput(ending edit) edit {
	return func(op *store.Operation) bool {
		input := op.Input
		ended := ending(op)
		if w.judgesByInput() {
			op.Input = input
		}
		return ended
	}
}

// failureIn is the error for a message that reports failure. Only an `error` expression passes on its words.
func (w *write) failureIn(message value.Value, env expr.Env) *resolvers.Error {
	failure := &resolvers.Error{Code: resolvers.UpstreamError, Message: "The service reported that the write failed."}
	if explains := w.field.Expressions().Error; explains != nil {
		passed, _ := explains.Eval(message, env) // the standard message serves if it fails
		text := passed
		if passed.Kind() == value.Object {
			text, failure.Extensions = passed.Get("message"), passed.Get("extensions")
		}
		if text.Kind() == value.String {
			failure.Message = text.Text()
		}
	}
	return failure
}

// progressed is the move for a message that ends nothing. It does show that the service has the write.
func (w *write) progressed(message value.Value) edit {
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

// contradicts reports whether a move would have ended a final operation otherwise than it did end.
func contradicts(move edit, final *store.Operation) bool {
	other := store.Operation{Status: store.Running}
	move(&other)
	return other.Status.Final() &&
		(other.Status != final.Status || canonical(decode(other.Result)) != canonical(decode(final.Result)))
}
