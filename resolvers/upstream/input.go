package upstream

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// BadInput returns the error for a request that could not be made from what some
// expressions gave. It is the client's fault when only the client's input was
// read, and otherwise that of the service that gave the parent.
func BadInput(cause error, from ...*expr.Expr) *resolvers.Error {
	if coded, ok := errors.AsType[*resolvers.Error](cause); ok {
		return coded // the expression read a failed value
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

// Personal is what a field's expressions take from the caller: credentials that
// reach a service by another way than `forward`.
type Personal struct {
	reads []personalRead
	// Identifies is set when any of it could say who the caller is.
	Identifies bool
}

type personalRead struct {
	input expr.Inputs
	name  string // "" for the whole input
}

// NewPersonal returns what the expressions, some of which may be nil, read of $headers and $claims.
func NewPersonal(expressions ...*expr.Expr) Personal {
	var p Personal
	for _, e := range expressions {
		for _, input := range []expr.Inputs{expr.Headers, expr.Claims} {
			names, whole := e.Members(input)
			if whole {
				names = []string{""}
			}
			for _, name := range names {
				p.reads = append(p.reads, personalRead{input, name})
			}
			p.Identifies = p.Identifies || input == expr.Headers && slices.ContainsFunc(names, Identifies)
		}
	}
	return p
}

// Of returns the caller's values, or "" when the caller has none of them.
func (p *Personal) Of(caller *resolvers.Caller) string {
	var text []byte
	for _, read := range p.reads {
		v := caller.Claims
		if read.input == expr.Headers {
			v = resolvers.HeaderValue(caller.Header)
		}
		if read.name != "" {
			v = v.Get(read.name)
		}
		if !v.IsNull() {
			text = v.AppendJSON(append(append(text, read.name...), '='))
		}
	}
	return string(text)
}

// Unfiltered guards a message in which null is the same as leaving a member out.
// It reports whether e copied null or [] from the parent into it, or a claim that
// the caller lacks; sent as it is, it would ask for other people's data. The error
// is then what [resolvers.Resolver.Prepare] returns beside no request.
func Unfiltered(e *expr.Expr, message value.Value) (bool, error) {
	for _, copied := range e.Copies() {
		switch v := At(message, copied.At); {
		case copied.Input == expr.Claims && v.IsNull():
			return true, &resolvers.Error{Code: resolvers.Unauthenticated, Delivery: resolvers.Unsent}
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

// PassOn gives a failure the message, or the {message, extensions}, that an `error` expression makes of what the service said.
func PassOn(failure *resolvers.Error, e *expr.Expr, said value.Value, env expr.Env) {
	passed, err := e.Eval(said, env)
	if err != nil {
		failure.Cause = errors.Join(failure.Cause, fmt.Errorf("error: %w", err))
	}
	if passed.Kind() == value.String {
		failure.Message = passed.Text()
	} else if message := passed.Get("message"); message.Kind() == value.String {
		failure.Message = message.Text()
	}
	if extensions := passed.Get("extensions"); extensions.Kind() == value.Object {
		failure.Extensions = extensions
	}
}
