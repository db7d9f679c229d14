package codec

import (
	"context"
	"fmt"
	"reflect"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/internal/value"
)

// Input is an input object type whose model is M.
type Input[M any] struct {
	Type[M]
	fields *[]inputField[M]
}

type inputField[M any] struct {
	name   string
	decode func(Decoder, value.Value, *M) error
}

// NewInput declares an input object type. [Into] and [Set] add its fields, which are left alone when omitted.
func NewInput[M any]() Input[M] {
	fields := new([]inputField[M])
	return Input[M]{fields: fields, Type: Type[M]{decode: func(d Decoder, v value.Value, p *M) error {
		if ok, err := expect(v, value.Object); !ok {
			return err
		}
		allocate(reflect.ValueOf(p).Elem())
		for _, f := range *fields {
			if given := v.Get(f.name); given.Exists() {
				if err := f.decode(d.atField(v, f.name), given, p); err != nil {
					return within(f.name, err)
				}
			}
		}
		return nil
	}}}
}

// Into binds an input field to a struct field.
func Into[M, T any](in Input[M], name string, t Type[T], at func(*M) *T) {
	*in.fields = append(*in.fields, inputField[M]{name, func(d Decoder, v value.Value, p *M) error {
		return t.decode(d, v, at(p))
	}})
}

// Set binds an input field to a function that stores it.
func Set[M, T any](in Input[M], name string, t Type[T], set func(context.Context, *M, T) error) {
	*in.fields = append(*in.fields, inputField[M]{name, func(d Decoder, v value.Value, p *M) error {
		decoded, err := t.Decode(d, v)
		if err != nil {
			return err
		}
		return set(d.Context, p, decoded)
	}})
}

// Argument is one argument of a field or a directive.
type Argument struct {
	name        string
	decode      func(Decoder, value.Value) (any, error)
	zero        any
	evenOmitted bool
	paths       bool
}

// Arg describes an argument. An omitted one is the zero T.
func Arg[T any](name string, t Type[T]) Argument {
	var zero T
	return Argument{name: name, zero: zero, decode: func(d Decoder, v value.Value) (any, error) { return t.Decode(d, v) }}
}

// EvenOmitted makes the argument's directives run when it is omitted, too.
func (a Argument) EvenOmitted() Argument {
	a.evenOmitted = true
	return a
}

// WithPaths lets the directives in the argument ask gqlgen's context for their path.
func (a Argument) WithPaths() Argument {
	a.paths = true
	return a
}

// Arguments decodes coerced arguments into what gqlgen keeps in FieldContext.Args.
func (d Decoder) Arguments(arguments []Argument, given value.Value, into map[string]any) (err error) {
	for _, a := range arguments {
		v := given.Get(a.name)
		d.paths = a.paths && !d.SkipDirectives
		if !v.Exists() && !a.evenOmitted {
			into[a.name] = a.zero
		} else if into[a.name], err = a.decode(d.atField(given, a.name), v); err != nil {
			return within(a.name, err)
		}
	}
	return nil
}

// Directive is one use of a schema directive, with its arguments bound.
type Directive func(ctx context.Context, obj any, next graphql.Resolver) (any, error)

// Wrap returns next inside the directives. As in gqlgen, the last one is the outermost.
func Wrap(next graphql.Resolver, obj any, directives []Directive) graphql.Resolver {
	for _, directive := range directives {
		inner := next
		next = func(ctx context.Context) (any, error) { return directive(ctx, obj, inner) }
	}
	return next
}

// Directed runs directives around the decoding of an argument or an input field. Their obj is the map that holds it.
func Directed[T any](t Type[T], directives ...Directive) Type[T] {
	return Type[T]{decode: func(d Decoder, v value.Value, p *T) error {
		if d.SkipDirectives {
			return t.decode(d, v, p)
		}
		decoded, err := Wrap(func(ctx context.Context) (any, error) {
			inner := d
			inner.Context = ctx
			return t.Decode(inner, v)
		}, d.holder.Any(), directives)(d.Context)
		if err == nil {
			*p, err = As[T](decoded)
		}
		return err
	}}
}

// DirectedInput is an input object type with directives. Their obj is the input as a map.
func DirectedInput[T any](t Type[T], directives ...Directive) Type[T] {
	directed := Directed(t, directives...)
	return Type[T]{decode: func(d Decoder, v value.Value, p *T) error {
		if v.IsNull() {
			return nil
		}
		d.holder = v
		return directed.decode(d, v, p)
	}}
}

// As returns the T that a directive or a middleware handed back. nil is the zero T.
func As[T any](result any) (T, error) {
	v, ok := result.(T)
	if !ok && result != nil {
		return v, fmt.Errorf("a directive or a middleware returned a %T in place of a %s", result, reflect.TypeFor[T]())
	}
	return v, nil
}

// Held returns the argument of an interface type, which a type assertion would refuse when it is nil.
func Held[T any](arg any) T {
	v, _ := arg.(T)
	return v
}
