package writes

import (
	"context"
	"errors"
	"time"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// operationView renders an operation as the value of an @async or @result field.
type operationView struct {
	// plainError is set when the field's type declares `error` as a String.
	plainError bool
}

func viewOf(s *schema.Schema, field *schema.Field) operationView {
	var failure *schema.Field
	if object := s.Objects[field.Def.Type.Name()]; object != nil {
		failure = object.Fields["error"]
	}
	return operationView{plainError: failure != nil && failure.Value == nil && failure.Def.Type.Name() == "String"}
}

// render shows op. k is empty for a reader who has only the operation's id.
func (v operationView) render(op *store.Operation, k key) value.Value {
	var shown value.Value
	result, failure := k.resultOf(op)
	if failure != nil {
		if shown = value.NewString(failure.Message); !v.plainError {
			// These replace any members of the same names that an `error` expression gave.
			shown = withMembers(failure.Extensions,
				value.Pair{Name: "code", Value: value.NewString(string(failure.Code))},
				value.Pair{Name: "message", Value: shown},
				value.Pair{Name: "outcome", Value: value.NewString(string(failure.Outcome()))})
		}
	}
	return value.NewObject(
		value.Pair{Name: "id", Value: value.NewString(op.ID)},
		value.Pair{Name: "status", Value: value.NewString(string(op.Status))},
		value.Pair{Name: "result", Value: result},
		value.Pair{Name: "error", Value: shown},
		value.Pair{Name: "progress", Value: decode(op.Progress)},
	)
}

// resultResolver fills a @result field.
type resultResolver struct {
	of   *write
	view operationView
}

func (r *resultResolver) Traits() resolvers.Traits {
	return resolvers.Traits{SnakeCase: r.of.resolver.Traits().SnakeCase}
}

func (r *resultResolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	if err := in.Caller.Authorize(r.of.field.Auth); err != nil {
		return nil, err
	}
	return &resultRequest{resultResolver: r, caller: in.Caller, id: in.Args.Get("id").Text()}, nil
}

type resultRequest struct {
	localRequest
	*resultResolver
	caller *resolvers.Caller
	id     string
}

// find returns the operation. Another caller's is NOT_FOUND, like one that does not exist.
func (r *resultRequest) find(ctx context.Context) (*store.Operation, error) {
	w := r.of
	op, err := w.store.Get(ctx, r.id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, resolvers.Wrap(resolvers.Unavailable, err)
	}
	if err != nil || op.Field != w.field.Def.Name || !w.callerInputs.identify(r.caller).owns(op) {
		return nil, &resolvers.Error{Code: resolvers.NotFound, Delivery: resolvers.Refused}
	}
	w.adoptPoll(op, r.caller)
	return asOfNow(op), nil
}

func (r *resultRequest) Send(ctx context.Context) (*resolvers.Reply, error) {
	op, err := r.find(ctx)
	if err != nil {
		return nil, err
	}
	return replyOf(r.view.render(r.of.catchUp(op, nil), key{})), nil
}

// Subscribe yields the operation now and whenever it looks different, until it is DONE
// or FAILED. A slow reader skips to the latest.
func (r *resultRequest) Subscribe(ctx context.Context) (resolvers.Events, error) {
	op, err := r.find(ctx)
	if err != nil {
		return nil, err
	}
	return func(yield func(value.Value) bool) {
		for last := ""; ctx.Err() == nil; op = r.next(ctx, op) {
			shown := r.view.render(r.of.catchUp(op, nil), key{})
			if text := shown.String(); text != last {
				if last = text; !yield(shown) {
					return
				}
			}
			if op.Status.Final() {
				return
			}
		}
	}, nil
}

// next waits for op to change. It also wakes when the gateway that polls the write has
// died, because polling can resume only with this caller's credentials.
func (r *resultRequest) next(ctx context.Context, op *store.Operation) *store.Operation {
	if !op.PollBy.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(time.Until(op.PollBy), time.Second))
		defer cancel()
	}
	op = r.of.nextVersion(ctx, op)
	r.of.adoptPoll(op, r.caller)
	return op
}
