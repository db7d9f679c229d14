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
	var arguments []string
	for _, e := range from {
		if names, whole := e.Members(expr.Args); !whole {
			arguments = append(arguments, names...)
		}
	}
	err.Code, err.Message = resolvers.BadUserInput, BadArgumentMessage(arguments...)
	return err
}

// RequestTooLarge returns the error for a request that is past limits.request.
func RequestTooLarge(limit int) *resolvers.Error {
	err := resolvers.Errorf(resolvers.LimitExceeded, "The request to the service would be larger than limits.request (%d bytes).", limit)
	err.Delivery = resolvers.Unsent
	return err
}

// BadArgumentMessage tells a client that one of the arguments, or its input if there are none, cannot be sent.
func BadArgumentMessage(arguments ...string) string {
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
	if err != nil && !body.IsNull() { // a success with no body has nothing to select from
		return value.Fail(&resolvers.Error{Code: resolvers.BadUpstreamData, Delivery: resolvers.Accepted, Cause: fmt.Errorf("select: %w", err)})
	}
	return selected
}

// EvalMembers evaluates a part of a request in which null is the same as leaving a member
// out. send is false when e copied null or [] from the parent, since without that filter the
// request would ask for other people's data. err is then for [resolvers.Resolver.Prepare] to return.
func EvalMembers(e *expr.Expr, parent value.Value, env *expr.Env) (members value.Value, send bool, err error) {
	if e == nil {
		return members, true, nil
	}
	if members, err = e.Eval(parent, *env); err != nil {
		return members, false, BadInput(fmt.Errorf("%s: %w", e, err), e)
	}
	for _, copied := range e.Copies() {
		switch v := At(members, copied.At); {
		case copied.Input != expr.Dot && copied.Input != expr.Parent:
		case v.IsNull():
			return members, false, nil
		case v.Kind() == value.List && v.Len() == 0:
			return members, false, resolvers.ErrNoRows
		}
	}
	return members, true, nil
}

// EvalObject is [EvalMembers] for an expression that must give an object or null.
func EvalObject(e *expr.Expr, parent value.Value, env *expr.Env) (object value.Value, send bool, err error) {
	if object, send, err = EvalMembers(e, parent, env); send && object.Kind() != value.Object && !object.IsNull() {
		return object, false, BadInput(fmt.Errorf("%s gives %v, not an object", e, object.Kind()), e)
	}
	return object, send, err
}

// At returns the member at a path of names.
func At(v value.Value, path []string) value.Value {
	for _, name := range path {
		v = v.Get(name)
	}
	return v
}
