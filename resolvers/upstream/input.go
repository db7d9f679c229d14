package upstream

import (
	"fmt"
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// BadInput returns the error for a request that could not be made from what some
// expressions gave. It is the client's fault when only the client's input was
// read, and otherwise that of the service that gave the parent.
func BadInput(cause error, from ...*expr.Expr) *resolvers.Error {
	if coded := resolvers.Coded(cause); coded != nil {
		return coded // the expression read a failed value, or a missing claim
	}
	err := &resolvers.Error{Code: resolvers.BadUpstreamData, Delivery: resolvers.Unsent, Cause: cause}
	if expr.Uses(from...)&(expr.Dot|expr.Parent|expr.Keys) != 0 {
		return err
	}
	var suspects []string
	for _, e := range from {
		if names, whole := e.Members(expr.Args); !whole {
			suspects = append(suspects, names...)
		}
	}
	err.Code, err.Message = resolvers.BadUserInput, Unsendable(suspects...)
	return err
}

// Unsendable tells a client that one of some arguments, or else its input, is unfit for the service.
func Unsendable(arguments ...string) string {
	if len(arguments) == 0 {
		return "This input cannot be sent to the service."
	}
	return `Argument "` + strings.Join(arguments, `" or "`) + `" has a value that cannot be sent to the service.`
}

// Select applies a field's `select`, which may be nil, to a reply's body.
func Select(selector *expr.Expr, in *resolvers.Input, body, response value.Value) value.Value {
	if selector == nil {
		return body
	}
	env := in.Env(in.Parents[0], selector.Uses())
	env.Response = response
	selected, err := selector.Eval(body, env)
	if err != nil && !body.IsNull() { // no body is a success, though it has nothing to select from
		return value.Fail(&resolvers.Error{Code: resolvers.BadUpstreamData, Delivery: resolvers.Accepted, Cause: fmt.Errorf("select: %w", err)})
	}
	return selected
}

// Unfiltered guards a message in which null is the same as leaving a member out.
// It reports whether e copied null or [] from the parent into it. Sent as it is, it would
// ask for other people's data. The error is then what [resolvers.Resolver.Prepare] returns beside no request.
func Unfiltered(e *expr.Expr, message value.Value) (bool, error) {
	for _, copied := range e.Copies() {
		switch v := At(message, copied.At); {
		case copied.Input != expr.Dot && copied.Input != expr.Parent:
		case v.IsNull():
			return true, nil
		case v.Kind() == value.List && v.Len() == 0:
			return true, resolvers.ErrNoRows
		}
	}
	return false, nil
}

// At returns the member at a path of names.
func At(v value.Value, path []string) value.Value {
	for _, name := range path {
		v = v.Get(name)
	}
	return v
}

// EvalObject evaluates an expression of a request that must give an object or null.
func EvalObject(e *expr.Expr, parent value.Value, env *expr.Env) (value.Value, error) {
	object, err := e.Eval(parent, *env)
	if err == nil && object.Kind() != value.Object && !object.IsNull() {
		err = fmt.Errorf("it gives %v, not an object", object.Kind())
	}
	if err != nil {
		return object, BadInput(fmt.Errorf("%s: %w", e, err), e)
	}
	return object, nil
}
