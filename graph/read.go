package graph

import (
	"errors"
	"fmt"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// read returns the value of a field that costs no call.
func (t *tree) read(f *plan.Field, parent value.Value) value.Value {
	if err := t.caller.Authorize(f.Def.Auth); err != nil {
		return value.Fail(err)
	}
	if f.Compute != nil {
		return t.compute(f, parent)
	}
	if f.SnakeName != "" {
		if v := parent.Member(f.SnakeName, f.Key); v.Exists() {
			return v
		}
	}
	return parent.Member(f.Name, f.Key)
}

// readFallback returns a field of a @fallback value, which is complete and has the schema's names.
func (t *tree) readFallback(f *plan.Field, parent value.Value) value.Value {
	if f.IsTypename() {
		return t.compute(f, parent)
	}
	if err := t.caller.Authorize(f.Def.Auth); err != nil {
		return value.Fail(err)
	}
	return parent.Get(f.Name)
}

func (t *tree) compute(f *plan.Field, parent value.Value) (v value.Value) {
	defer failOnPanic(&v)
	args := t.args(f)
	if args.Kind() == value.Failed {
		return args
	}
	if t.checkClient(); t.fatal != nil {
		return value.Fail(t.fatal)
	}
	return f.Compute(t.caller, t.account.Meter(f.Core), parent, args)
}

func failOnPanic(v *value.Value) {
	if recovered := recover(); recovered != nil {
		*v = value.Fail(resolvers.Panicked(recovered))
	}
}

// args returns a field's arguments, or a failed value.
func (t *tree) args(f *plan.Field) value.Value {
	if f.Args.Exists() {
		return f.Args
	}
	state := t.state(f)
	if !state.args.Exists() {
		state.args = plan.Arguments(t.op.engine.opts.Schema.AST, f, t.op.variables)
	}
	return state.args
}

// selection returns what is selected on a value, if the caller may see its type.
func (t *tree) selection(shape *plan.Shape, v value.Value) (*plan.Object, *resolvers.Error) {
	if v.Kind() != value.Object {
		return nil, mismatch(shape.Def.Name, v)
	}
	object := shape.Object
	if object == nil {
		name := v.Get("__typename")
		if name.Kind() != value.String {
			return nil, resolvers.BadData(errors.New("the value has no __typename to tell which " + shape.Def.Name + " it is"))
		}
		if object = shape.For(name.Text()); object == nil {
			return nil, resolvers.BadData(fmt.Errorf("%.64q is not a possible type of %s", name.Text(), shape.Def.Name))
		}
	}
	return object, t.caller.Authorize(object.Def.Auth)
}

// mismatch names kinds only: the value is the service's, and stays out of errors and logs.
func mismatch(want string, got value.Value) *resolvers.Error {
	return resolvers.Errorf(resolvers.BadUpstreamData, "Expected %s, but the service gave %s.", want, got.Kind())
}
