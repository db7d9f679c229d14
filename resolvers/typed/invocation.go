package typed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// invocation is one resolver running for one parent. It is also the resolver's context.
type invocation struct {
	context.Context
	*run
	item int
	args Args

	decoded   sync.Once
	obj       any
	decodeErr error

	// gqlgen holds gqlgen's contexts, from the first time that something asks for one.
	gqlgen   atomic.Pointer[gqlgenContexts]
	ancestor struct {
		once sync.Once
		ctx  context.Context
	}
	// wrote is set once the resolver has sent a service a write that may have happened.
	wrote atomic.Bool
}

type invocationKey struct{}

func (in *invocation) Value(key any) any {
	switch {
	case key == invocationKey{}:
		return in
	case isGqlgenKey(key):
		return in.gqlgenContexts().Value(key)
	}
	if inherited := in.inherited(key); inherited != nil {
		return inherited
	}
	return in.Context.Value(key)
}

// invocationOf returns nil for a context that does not come from a resolver.
func invocationOf(ctx context.Context) *invocation {
	in, _ := ctx.Value(invocationKey{}).(*invocation)
	return in
}

func (in *invocation) parent() value.Value { return in.input.Parents[in.item] }

// resolve returns the field's value, which may be a failure and always exists.
func (in *invocation) resolve() value.Value {
	v, err := in.attempt()
	return in.finalValue(v, err)
}

func (in *invocation) attempt() (v value.Value, err error) {
	defer in.recoverInto(&err)
	obj, err := in.object()
	if err != nil {
		return v, err
	}
	if err := (codec.Decoder{Context: in}).Arguments(in.field.arguments, in.input.Args, in.args); err != nil {
		return v, in.badArgument(err)
	}
	var result any
	if in.wrapped() {
		result, err = in.callWrapped(obj)
	} else {
		result, err = in.field.call(in, in, obj)
	}
	switch {
	case err != nil:
		return v, err
	case in.field.events != nil:
		in.events, err = in.field.events(in, result)
		return value.NewBool(true), err
	}
	return in.field.encode(codec.Encoder{Context: in, Origins: in.origins(false)}, result)
}

// object returns the parent as its model.
func (in *invocation) object() (any, error) {
	in.decoded.Do(func() {
		defer in.recoverInto(&in.decodeErr)
		in.obj, in.decodeErr = in.field.parent(in)
		if _, isPresented := errors.AsType[presentedError](in.decodeErr); !isPresented {
			in.decodeErr = badData(in.decodeErr)
		}
	})
	return in.obj, in.decodeErr
}

func (in *invocation) decoder() codec.Decoder {
	return codec.Decoder{Context: in, Schema: in.Schema, Caller: in.input.Caller, Origins: in.origins(true)}
}

type originsKey struct{}

// origins returns the operation's record of decoded models. It is nil if there is none, unless create is set.
func (in *invocation) origins(create bool) *codec.Origins {
	locals := in.locals()
	known, ok := locals.Load(originsKey{})
	if !ok && create {
		known, _ = locals.LoadOrStore(originsKey{}, new(codec.Origins))
	}
	origins, _ := known.(*codec.Origins)
	return origins
}

// locals is the operation's storage. A queued write has no operation. A subscription's
// resolver may run for days, so it keeps nothing.
func (in *invocation) locals() *sync.Map {
	switch {
	case in.field.events != nil:
		return new(sync.Map)
	case in.input.Info == nil:
		return &in.ownLocals
	}
	return in.input.Info.Locals()
}
