package typed

import (
	"context"
	"errors"
	"slices"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// presentedError is a failure whose public message and delivery state are already decided.
type presentedError struct{ failure *Error }

func (c presentedError) Error() string { return c.failure.Error() }

// finalValue turns all that a resolver returned and added into the field's value.
func (in *invocation) finalValue(v value.Value, err error) (result value.Value) {
	defer func() {
		if recovered := recover(); recovered != nil { // in the presenter, or in a nil error's methods
			result = value.Fail(codec.Panicked(recovered))
		}
	}()
	added := in.flush()
	if list, ok := err.(gqlerror.List); ok { //nolint:errorlint // as gqlgen does
		if err = nil; len(list) > 0 {
			err, added = list[0], append(added, list[1:]...)
		}
	}
	// A resolver that adds an error and returns nothing has failed with it, and needs no second error for its null.
	if err == nil && v.IsNull() && len(added) > 0 && slices.Equal(added[0].Path, graphql.GetPath(in)) {
		err, added = unwrapAdded(added[0]), added[1:]
	}
	for _, extra := range added {
		in.report(extra)
	}
	if err != nil {
		return value.Fail(in.failure(err))
	}
	if !v.Exists() {
		return value.NewNull()
	}
	return v
}

func (in *invocation) failure(err error) *Error {
	if early, ok := errors.AsType[presentedError](err); ok {
		return early.failure
	}
	failure := in.present(err, resolvers.UpstreamError)
	failure.Status, failure.RetryAfter, failure.Delivery, failure.OwnCode = 0, 0, resolvers.Unclear, false
	switch code := failure.Code; {
	case in.wrote.Load(): // a service has been written to, whatever the code says
	case slices.Contains(refusals, code):
		failure.Delivery = resolvers.Refused
	default:
		failure.OwnCode = !code.IsOutage()
	}
	return failure
}

// refusals are the codes with which a mutation promises that it changed nothing.
var refusals = []Code{Unauthenticated, Forbidden, NotFound, Conflict, BadUserInput}

// present is [classify], followed by the program's own presenter.
func (in *invocation) present(err error, plain Code) *Error {
	failure := classify(err, plain)
	if in.presenter == nil || CodeOf(err) != "" {
		return failure
	}
	if _, public := errors.AsType[*gqlerror.Error](err); !public {
		err = graphql.ErrorOnPath(in, err)
	}
	if shown := in.presenter(in, err); shown != nil {
		show(failure, shown)
	}
	return failure
}

// unwrapAdded takes off the gqlerror that graphql.AddError puts around a plain error, whose text is private.
func unwrapAdded(added *gqlerror.Error) error {
	if onlyWraps(added) && added.Extensions == nil {
		return added.Err
	}
	return added
}

// report adds an error to the response, beside the field's value.
func (in *invocation) report(added *gqlerror.Error) {
	if in.input.Info == nil || added == nil {
		return
	}
	failure := in.present(unwrapAdded(added), resolvers.UpstreamError)
	if failure.Message == "" {
		in.Logger.WarnContext(in, "a resolver added an error",
			"field", in.def.Coordinate, "request", in.input.Caller.RequestID, "error", failure.Error())
	}
	shown := &gqlerror.Error{Message: failure.Public(), Path: added.Path, Locations: added.Locations, Extensions: Args{"code": failure.Code}}
	for name, member := range failure.Extensions.Members() {
		shown.Extensions[name] = member
	}
	if shown.Path == nil {
		shown.Path = graphql.GetPath(in)
	}
	in.reported.Store(true)
	in.input.Info.Report(shown)
}

// badArgument is the failure of a scalar's unmarshaler, or of a directive on an argument.
func (in *invocation) badArgument(err error) error {
	message := "An argument is not valid."
	if at, ok := errors.AsType[*codec.PathError](err); ok {
		message, err = "The argument "+at.Path+" is not valid.", at.Err
	}
	failure := in.present(err, resolvers.BadUserInput)
	if failure.Message == "" && failure.Code == resolvers.BadUserInput {
		failure.Message = message
	}
	failure.Delivery = resolvers.Unsent
	return presentedError{failure}
}

// recoverInto turns a panic into an error. Defer it.
func (in *invocation) recoverInto(err *error) {
	if recovered := recover(); recovered != nil {
		*err = in.recovered(in, recovered)
	}
}

func (in *invocation) recovered(ctx context.Context, recovered any) (err error) {
	panicked := codec.Panicked(recovered)
	defer func() {
		// The program's function may itself panic, or return nothing.
		if recover() != nil || err == nil {
			err = panicked
		}
	}()
	if in.recoverer != nil {
		// Whatever the function calls it, a panic says nothing of what was done before it.
		failure := in.present(in.recoverer(ctx, recovered), resolvers.UpstreamError)
		failure.Cause, failure.Delivery = panicked.Cause, resolvers.Unclear
		if failure.Code == resolvers.Internal {
			failure.Code = resolvers.UpstreamError
		}
		err = presentedError{failure}
	}
	return err
}
