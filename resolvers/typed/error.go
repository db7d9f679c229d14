package typed

import (
	"context"
	"errors"
	"maps"

	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Error is a coded error. Its Code, Message and Extensions reach the client, and its Cause only the log.
type Error = resolvers.Error

// Code is an error's extensions.code. A resolver may use codes of its own beside these.
type Code = resolvers.Code

// Refusals say that the resolver works, and declines the request. They get no fallback and open
// no breaker. From a mutation they promise that it changed nothing.
const (
	Unauthenticated = resolvers.Unauthenticated
	Forbidden       = resolvers.Forbidden
	NotFound        = resolvers.NotFound
	Conflict        = resolvers.Conflict
	BadUserInput    = resolvers.BadUserInput
)

// Outages get the field's stale or fallback value, and count towards its breaker.
// An error with no code is an UpstreamError.
const (
	Unavailable   = resolvers.Unavailable
	UpstreamError = resolvers.UpstreamError
)

// Errorf returns an error whose message the client will see.
func Errorf(code Code, format string, args ...any) error {
	return resolvers.Errorf(code, format, args...)
}

// CodeOf returns the code of an error from [Errorf], [Call] or a [Loader], and "" for any other.
func CodeOf(err error) Code {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return ""
}

// classify returns a new coded error for err. One that is neither coded nor a
// gqlerror gets the code plain, and its text stays private.
func classify(err error, plain Code) *Error {
	coded, isCoded := errors.AsType[*Error](err)
	public, isPublic := errors.AsType[*gqlerror.Error](err)
	switch {
	// A gqlerror that only repeats a coded error's text would show its cause.
	case isPublic && (!isCoded || !onlyWraps(public)):
		failure := &Error{Code: plain, Cause: err}
		if isCoded {
			failure.Code = coded.Code
		} else if plain.IsOutage() {
			failure.Code = resolvers.Internal // a message written for the client must not give way to a fallback
		}
		show(failure, public)
		return failure
	case isCoded:
		failure := *coded
		if err != error(coded) { //nolint:errorlint // to keep what the wrapping added
			failure.Cause = err
		}
		return &failure
	case errors.Is(err, context.DeadlineExceeded):
		return resolvers.Wrap(resolvers.Timeout, err)
	}
	return resolvers.Wrap(plain, err)
}

func onlyWraps(err *gqlerror.Error) bool { return err.Err != nil && err.Message == err.Err.Error() }

// show gives failure the message, the extensions and any code of a gqlerror.
func show(failure *Error, public *gqlerror.Error) {
	failure.Message = public.Message
	extensions := maps.Clone(public.Extensions)
	if code := value.Marshal(extensions["code"]); code.Kind() == value.String || code.Kind() == value.Number {
		failure.Code = Code(code.Text())
	}
	delete(extensions, "code")
	if encoded := value.Marshal(extensions); len(extensions) > 0 && encoded.Err() == nil {
		failure.Extensions = encoded
	}
}

func badData(err error) error {
	if err == nil {
		return nil
	}
	return resolvers.BadData(err)
}
