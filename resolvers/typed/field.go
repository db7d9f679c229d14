package typed

import (
	"context"
	"errors"
	"fmt"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// Args holds arguments by name.
type Args = map[string]any

// Root is the parent of a field of Query, Mutation or Subscription.
type Root struct{}

// Field is a field that Go resolves. It holds its values as `any`, since that is
// how gqlgen's directives and middleware pass them.
type Field struct {
	arguments  []codec.Argument
	directives []codec.Directive
	// isMethod and isResolver are what FieldContext says.
	isMethod, isResolver bool
	// relaysJSON is set when the value may be a part of a service's reply, untouched.
	relaysJSON bool

	parent func(*invocation) (any, error)
	call   func(ctx context.Context, in *invocation, obj any) (any, error)
	// batch, when it is set, serves call: it resolves every parent at once.
	batch  func(ctx context.Context, objs []any, args Args) ([]any, error)
	encode func(codec.Encoder, any) (value.Value, error)
	// events reads what call returned for a subscription.
	events func(in *invocation, result any) (resolvers.Events, error)
}

// Args declares the field's arguments.
func (f *Field) Args(arguments ...codec.Argument) *Field {
	f.arguments = arguments
	return f
}

// Directives declares the schema directives that run around the field.
func (f *Field) Directives(directives ...codec.Directive) *Field {
	f.directives, f.relaysJSON = directives, false
	return f
}

// Method says that a method of the model resolves the field.
func (f *Field) Method() *Field {
	f.isResolver = false
	return f
}

func newField[R, T any](b *Bindings, o codec.Object[R], name string, t codec.Type[T]) *Field {
	f := &Field{isMethod: true, isResolver: true}
	f.parent = func(in *invocation) (any, error) {
		if model, ok := codec.Model(in.parent()).(R); ok {
			return model, nil
		}
		return o.Decode(in.decoder(), in.parent())
	}
	if _, root := any(*new(R)).(Root); root {
		f.parent = func(*invocation) (any, error) { return nil, nil }
	}
	f.encode = func(e codec.Encoder, result any) (value.Value, error) {
		v, err := codec.As[T](result)
		if result == nil || err != nil {
			return value.NewNull(), err
		}
		return t.Encode(e, v), nil
	}
	b.fields[o.Name()+"."+name] = f
	return f
}

// Resolve binds a field to a function of one parent.
func Resolve[R, T any](b *Bindings, o codec.Object[R], name string, t codec.Type[T], resolve func(context.Context, R, Args) (T, error)) *Field {
	f := newField(b, o, name, t)
	f.call = func(ctx context.Context, in *invocation, obj any) (any, error) {
		parent, _ := obj.(R)
		v, err := resolve(ctx, parent, in.args)
		if err == ErrAbsent { //nolint:errorlint // generated code returns it as it is
			return nil, nil
		}
		return v, err
	}
	return f
}

// ErrAbsent is how generated code says that a model's method has no value, so that its field is null.
var ErrAbsent = errors.New("absent")

// Read binds a field that the model holds, but that cannot simply be read: a
// directive runs on it, its marshaler needs a context, or it is a method and its
// parent may be JSON. A JSON parent that has the field supplies its value.
func Read[R, T any](b *Bindings, o codec.Object[R], name string, t codec.Type[T]) *Field {
	f := newField(b, o, name, t)
	f.isMethod, f.isResolver, f.relaysJSON = false, false, true
	decodeParent := f.parent
	f.parent = func(in *invocation) (any, error) {
		model, err := decodeParent(in)
		if err != nil && f.relaysJSON {
			return undecodedParent{err}, nil
		}
		return model, err
	}
	f.call = func(_ context.Context, in *invocation, obj any) (any, error) {
		if parent := in.parent(); codec.Model(parent) == nil {
			if given := codec.Given(in.def, parent); given.Exists() {
				if f.relaysJSON {
					return given, nil
				}
				if given.IsNull() {
					return nil, nil
				}
				v, err := t.Decode(in.decoder(), given)
				return v, badData(err)
			}
		}
		if model, ok := obj.(undecodedParent); ok {
			return nil, badData(model.err)
		}
		return o.Read(obj, name)
	}
	encode := f.encode
	f.encode = func(e codec.Encoder, result any) (value.Value, error) {
		if given, ok := result.(value.Value); ok {
			return given, nil
		}
		return encode(e, result)
	}
	return f
}

// undecodedParent is a parent that could not be decoded, for a field that may not need it.
type undecodedParent struct{ err error }

// Batch binds a field to a function of many parents, which returns a result for each.
func Batch[R, T any](b *Bindings, o codec.Object[R], name string, t codec.Type[T], resolve func(context.Context, []R, Args) ([]T, error)) *Field {
	f := newField(b, o, name, t)
	f.call = func(ctx context.Context, in *invocation, _ any) (any, error) { return in.fromBatch(ctx) }
	f.batch = func(ctx context.Context, objs []any, args Args) ([]any, error) {
		parents := make([]R, len(objs))
		for i, obj := range objs {
			parents[i], _ = obj.(R)
		}
		typed, err := resolve(ctx, parents, args)
		results := make([]any, len(typed))
		for i, result := range typed {
			results[i] = result
		}
		return results, err
	}
	return f
}

// Stream binds a subscription field to a function that returns a channel.
func Stream[T any](b *Bindings, o codec.Object[Root], name string, t codec.Type[T], subscribe func(context.Context, Root, Args) (<-chan T, error)) *Field {
	f := Resolve(b, o, name, codec.Type[<-chan T]{}, subscribe)
	f.events = func(in *invocation, result any) (resolvers.Events, error) {
		channel, err := codec.As[<-chan T](result)
		return func(yield func(value.Value) bool) {
			for channel != nil {
				select {
				case event, open := <-channel:
					if !open || !yield(t.Encode(codec.Encoder{Context: in}, event)) {
						return
					}
				case <-in.Done():
					return
				}
			}
		}, err
	}
	return f
}

// Reenter binds a field whose type is Query or Mutation, which have no data of their own.
func Reenter[R any](b *Bindings, o codec.Object[R], name string) *Field {
	f := newField(b, o, name, codec.Type[Root]{})
	f.call = func(context.Context, *invocation, any) (any, error) { return Root{}, nil }
	f.encode = func(codec.Encoder, any) (value.Value, error) { return value.NewObject(), nil }
	return f
}

// NewDirective returns one use of a schema directive, whose arguments are given
// as JSON. implemented says whether the program has a function for it.
func NewDirective(b *Bindings, name string, implemented bool, given string,
	run func(ctx context.Context, obj any, next graphql.Resolver, args Args) (any, error), arguments ...codec.Argument,
) codec.Directive {
	b.directives[name] = implemented
	coerced := value.FromJSON([]byte(given))
	return func(ctx context.Context, obj any, next graphql.Resolver) (any, error) {
		args := make(Args, len(arguments))
		if err := (codec.Decoder{Context: ctx}).Arguments(arguments, coerced, args); err != nil {
			return nil, resolvers.Wrap(resolvers.Internal, fmt.Errorf("@%s: %w", name, err))
		}
		return run(ctx, obj, next, args)
	}
}
