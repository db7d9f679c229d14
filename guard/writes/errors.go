package writes

import (
	"slices"

	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// unsent returns the error for a write that was stopped before it was sent. message and cause may be left out.
func unsent(code resolvers.Code, message string, cause error) *resolvers.Error {
	return &resolvers.Error{Code: code, Message: message, Cause: cause, Delivery: resolvers.Unsent}
}

func storeDown(cause error) *resolvers.Error {
	return unsent(resolvers.Unavailable, "The gateway cannot record writes just now, so this request sent nothing.", cause)
}

// storeDown is the error for a store that could not be asked about this key. Nothing was
// sent now, but this may be a retry of a write that happened, so the outcome is unknown.
func (k key) storeDown(cause error) *resolvers.Error {
	err := storeDown(cause)
	if k.hash != nil {
		err.Delivery = resolvers.Unclear
	}
	return err
}

// clientError returns the error that a write's client gets. Only a write that surely
// did not happen keeps its own code.
func clientError(err *resolvers.Error) *resolvers.Error {
	switch err.Delivery {
	case resolvers.Unclear:
		return outcomeUnknown(err)
	case resolvers.Accepted:
		return resultUnavailable(err)
	default:
		return err
	}
}

// outcomeUnknown names the cause's code in extensions.cause, and keeps what a schema or a resolver chose to pass on.
func outcomeUnknown(cause *resolvers.Error) *resolvers.Error {
	if cause.Code == resolvers.OutcomeUnknown {
		return cause
	}
	return &resolvers.Error{
		Code: resolvers.OutcomeUnknown, Message: cause.Message, Cause: cause, Status: cause.Status, CallerQuota: cause.CallerQuota,
		Extensions: withMembers(cause.Extensions, value.Pair{Name: "cause", Value: value.NewString(string(cause.Code))}),
	}
}

// resultUnavailable is the error for a write that happened, but whose result cannot be shown.
func resultUnavailable(cause error) *resolvers.Error {
	return &resolvers.Error{
		Code: resolvers.BadUpstreamData, Message: "The write happened, but its result is not available.",
		Cause: cause, Delivery: resolvers.Accepted,
	}
}

// withMembers returns an object, or null, with more members, which replace any of the same name.
func withMembers(object value.Value, more ...value.Pair) value.Value {
	members := slices.DeleteFunc(membersOf(object), func(member value.Pair) bool {
		return slices.ContainsFunc(more, func(other value.Pair) bool { return other.Name == member.Name })
	})
	return value.NewObject(append(members, more...)...)
}

// encodeFailure returns what a client sees of an error, for the store. The cause is left out.
func encodeFailure(err *resolvers.Error) []byte {
	if err == nil {
		return nil
	}
	return value.NewObject(
		value.Pair{Name: "code", Value: value.NewString(string(err.Code))},
		value.Pair{Name: "message", Value: value.NewString(err.Public())},
		value.Pair{Name: "extensions", Value: err.Extensions},
	).AppendJSON(nil)
}

// failureOf returns an operation's stored error, or nil. Its delivery state follows from the status.
func failureOf(op *store.Operation) *resolvers.Error {
	if op.Failure == nil {
		return nil
	}
	v := value.FromJSON(op.Failure)
	failure := &resolvers.Error{Code: resolvers.Code(v.Get("code").Text()), Message: v.Get("message").Text(), Extensions: v.Get("extensions")}
	switch op.Status {
	case schema.Done:
		failure.Delivery = resolvers.Accepted
	case schema.Failed:
		failure.Delivery = resolvers.Refused
	}
	return failure
}

// decode reads stored JSON, of which there may be none.
func decode(encoded []byte) value.Value {
	if encoded == nil {
		return value.Value{}
	}
	return value.FromJSON(encoded)
}
