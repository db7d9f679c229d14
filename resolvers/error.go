package resolvers

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// Code is an error's extensions.code.
type Code string

// Outages: stale and fallback values stand in for these.
const (
	Timeout         Code = "TIMEOUT"
	Deadline        Code = "DEADLINE"
	Unavailable     Code = "UNAVAILABLE"
	UpstreamError   Code = "UPSTREAM_ERROR"
	BadUpstreamData Code = "BAD_UPSTREAM_DATA"
	CircuitOpen     Code = "CIRCUIT_OPEN"
	Overloaded      Code = "OVERLOADED"
	SwitchedOff     Code = "SWITCHED_OFF"
)

// Refusals: the service is healthy, and rejected this request.
const (
	Unauthenticated Code = "UNAUTHENTICATED"
	Forbidden       Code = "FORBIDDEN"
	NotFound        Code = "NOT_FOUND"
	Conflict        Code = "CONFLICT"
	BadUserInput    Code = "BAD_USER_INPUT"
)

// Codes of writes, and of the gateway itself.
const (
	IdempotencyKeyRequired Code = "IDEMPOTENCY_KEY_REQUIRED"
	IdempotencyKeyReused   Code = "IDEMPOTENCY_KEY_REUSED"
	InProgress             Code = "IN_PROGRESS"
	OutcomeUnknown         Code = "OUTCOME_UNKNOWN"
	LimitExceeded          Code = "LIMIT_EXCEEDED"
	Internal               Code = "INTERNAL"
)

// IsOutage reports whether the code means that a service could not do its job.
func (c Code) IsOutage() bool {
	switch c {
	case Timeout, Deadline, Unavailable, UpstreamError, BadUpstreamData, CircuitOpen, Overloaded, SwitchedOff:
		return true
	default:
		return false
	}
}

var messages = map[Code]string{
	Timeout:                "The service did not answer in time.",
	Deadline:               "The page could not wait any longer for this data.",
	Unavailable:            "The service could not be reached.",
	UpstreamError:          "The service failed.",
	BadUpstreamData:        "The service's reply could not be used.",
	CircuitOpen:            "The service is failing, so it was not called.",
	Overloaded:             "The service is too busy.",
	SwitchedOff:            "This data is switched off.",
	Unauthenticated:        "Sign in to do this.",
	Forbidden:              "You are not allowed to do this.",
	NotFound:               "Not found.",
	Conflict:               "This conflicts with a change made in the meantime.",
	BadUserInput:           "The service refused this input.",
	IdempotencyKeyRequired: "This mutation needs an idempotency key.",
	IdempotencyKeyReused:   "This idempotency key was used for another request.",
	InProgress:             "The same write is still in progress.",
	OutcomeUnknown:         "The write may or may not have happened.",
	Internal:               "Internal error.",
}

// DeliveryState says how far a failed request is known to have got.
type DeliveryState uint8

// The delivery states. The zero value assumes the least.
const (
	// Unclear: the service may have acted on it.
	Unclear DeliveryState = iota
	// Unsent: no byte of it can have reached the service.
	Unsent
	// Refused: the service answered that it did nothing.
	Refused
	// Accepted: the service did it, but the reply could not be read.
	Accepted
)

// Error is a coded error. Code, Message and Extensions reach the client; Cause reaches only the log.
type Error struct {
	Code Code
	// Message replaces the code's standard message.
	Message string
	// Extensions is null, or an object whose members join the error's extensions.
	Extensions value.Value
	Cause      error
	Delivery   DeliveryState
	// OwnCode is set for a code that a Go resolver chose, and that does not say whether a write
	// happened. A write that is not recorded shows it to the client in place of OUTCOME_UNKNOWN.
	OwnCode bool
	// Beneath continues the error's path, when it arose below the position that it made null.
	Beneath []value.Value
	// Status is the HTTP status that the service's answer amounts to, or 0. Guards
	// do not read it: they ask [Error.IsRetryable] and the methods beside it.
	Status int
	// RetryAfter is the wait that the service asked for, or 0.
	RetryAfter time.Duration
	// CallerQuota is set when the service limits this caller, and may be serving the others.
	CallerQuota bool
}

// ErrNoRows is how [Resolver.Prepare] says that a filter is empty, so nothing can match.
var ErrNoRows = errors.New("the request can match no rows")

// Errorf returns an error whose message the client will see.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Wrap returns an error with the code's standard message and a private cause.
func Wrap(code Code, cause error) *Error { return &Error{Code: code, Cause: cause} }

// Coded returns the coded error that err holds or amounts to, or nil if there is none.
func Coded(err error) *Error {
	coded, ok := errors.AsType[*Error](err)
	if refusal, isRefusal := errors.AsType[*budget.Error](err); isRefusal && !ok {
		if refusal.Overloaded {
			return &Error{Code: Overloaded, Message: refusal.Message, Cause: err, CallerQuota: true}
		}
		return &Error{Code: LimitExceeded, Message: refusal.Message, Cause: err}
	}
	if !ok && errors.Is(err, expr.ErrMissingClaim) {
		return &Error{Code: Unauthenticated, Delivery: Unsent, Cause: err}
	}
	return coded
}

// BadData returns the coded error in err, or else blames the service's reply for it.
func BadData(err error) *Error {
	if coded := Coded(err); coded != nil {
		return coded
	}
	return Wrap(BadUpstreamData, err)
}

// Panicked returns the error for a recovered panic. Call it in the deferred function, to keep the stack.
func Panicked(recovered any) *Error {
	return Wrap(Internal, fmt.Errorf("%w: %v\n%s", ErrPanic, recovered, debug.Stack()))
}

// ErrPanic is in the cause of every error that [Panicked] returns.
var ErrPanic = errors.New("panic")

// Unhealthy returns the error for a failed health check. The write that waits for it has not been sent.
func Unhealthy(cause error, retryAfter time.Duration) *Error {
	return &Error{Code: Unavailable, Delivery: Unsent, RetryAfter: retryAfter, Cause: fmt.Errorf("health check: %w", cause)}
}

// AsError returns the coded error in err. One that has no code becomes TIMEOUT or INTERNAL.
func AsError(err error) *Error {
	if coded := Coded(err); coded != nil {
		return coded
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return Wrap(Timeout, err)
	}
	return Wrap(Internal, err)
}

// ApplyErrorExpr sets the message and the extensions from an `error` expression, which
// may be nil. Given the service's reply, it yields a string or {message, extensions}.
// If it fails, the standard message stays and the reason joins the cause.
func (e *Error) ApplyErrorExpr(errorExpr *expr.Expr, reply value.Value, env expr.Env) {
	if errorExpr == nil {
		return
	}
	message, err := errorExpr.Eval(reply, env)
	if err != nil {
		e.Cause = errors.Join(e.Cause, fmt.Errorf("error: %w", err))
	}
	if extensions := message.Get("extensions"); extensions.Kind() == value.Object {
		e.Extensions = extensions
	}
	if message.Kind() == value.Object {
		message = message.Get("message")
	}
	if message.Kind() == value.String {
		e.Message = message.Text()
	}
}

// Public returns the message that the client sees.
func (e *Error) Public() string {
	if e.Message != "" {
		return e.Message
	}
	if message, ok := messages[e.Code]; ok {
		return message
	}
	return string(e.Code)
}

// Error describes the failure for the log, cause included.
func (e *Error) Error() string {
	if e.Cause != nil {
		return string(e.Code) + ": " + e.Cause.Error()
	}
	return string(e.Code) + ": " + e.Public()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Cause }
