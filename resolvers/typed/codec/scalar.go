package codec

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// leaf is a type that gqlgen's kind of function decodes.
func leaf[T any](encode func(Encoder, *T) value.Value, unmarshal func(context.Context, any) (T, error)) Type[T] {
	return Type[T]{encode: encode, decode: func(d Decoder, v value.Value, p *T) (err error) {
		if v.IsNull() || v.Err() != nil {
			return v.Err()
		}
		*p, err = unmarshal(d.Context, v.Any())
		return err
	}}
}

// builtIn is a type that takes only the given kinds. gqlgen's own functions would make 12 of "12".
func builtIn[T any](encode func(Encoder, *T) value.Value, parse func(value.Value) (T, error), kinds ...value.Kind) Type[T] {
	return Type[T]{encode: encode, decode: func(_ Decoder, v value.Value, p *T) (err error) {
		if slices.Contains(kinds, v.Kind()) {
			*p, err = parse(v)
		} else {
			_, err = expect(v, kinds[0])
		}
		return err
	}}
}

// String is a String, an ID or an enum that is held in a string.
func String[T ~string]() Type[T] {
	return builtIn(
		func(_ Encoder, p *T) value.Value { return value.NewString(string(*p)) },
		func(v value.Value) (T, error) { return T(v.Text()), nil },
		value.String, value.Number)
}

// Text is a custom scalar that was given no Go type, which gqlgen holds in a
// string. A service may send any JSON for it, and the string is then that JSON.
func Text() Type[string] {
	text := func(v value.Value) (string, error) { return v.Text(), nil }
	return builtIn(String[string]().encode, text, value.String, value.Number, value.Bool, value.List, value.Object)
}

// Int is an Int.
func Int[T int | int32 | int64]() Type[T] {
	return builtIn(
		func(_ Encoder, p *T) value.Value { return value.NewInt(int64(*p)) },
		func(v value.Value) (T, error) {
			digits, fraction, _ := strings.Cut(v.Text(), ".")
			n, err := strconv.ParseInt(digits, 10, 64)
			if err != nil || strings.Trim(fraction, "0") != "" || int64(T(n)) != n {
				return 0, fmt.Errorf("the number is not an %T", T(0))
			}
			return T(n), nil
		},
		value.Number)
}

// Float is a Float.
func Float() Type[float64] {
	return builtIn(
		func(_ Encoder, p *float64) value.Value {
			v := value.NewFloat(*p)
			if err := v.Err(); err != nil {
				return badData(err)
			}
			return v
		},
		func(v value.Value) (float64, error) { return strconv.ParseFloat(v.Text(), 64) },
		value.Number)
}

// Boolean is a Boolean.
func Boolean() Type[bool] {
	return builtIn(
		func(_ Encoder, p *bool) value.Value { return value.NewBool(*p) },
		func(v value.Value) (bool, error) { return v.Truthy(), nil },
		value.Bool)
}

// Enum is an enum whose values are bound to Go constants.
func Enum[T comparable](values map[string]T) Type[T] {
	names := make(map[T]value.Value, len(values))
	for name, constant := range values {
		names[constant] = value.NewString(name)
	}
	return leaf(
		func(_ Encoder, p *T) value.Value {
			if name, ok := names[*p]; ok {
				return name
			}
			return badData(fmt.Errorf("the enum has no value for the %T %[1]v", *p))
		},
		func(_ context.Context, v any) (T, error) {
			name, _ := v.(string)
			constant, ok := values[name]
			if !ok {
				return constant, fmt.Errorf("the enum has no value %v", v)
			}
			return constant, nil
		})
}

// Scalar is a type with a pair of Marshal and Unmarshal functions.
func Scalar[T any](marshal func(T) graphql.Marshaler, unmarshal func(any) (T, error)) Type[T] {
	return leaf(func(e Encoder, p *T) (v value.Value) {
		defer recoverInto(&v)
		return marshaled(e, marshal(*p))
	}, ignoringContext(unmarshal))
}

// ContextScalar is [Scalar] for functions that take a context.
func ContextScalar[T any](marshal func(T) graphql.ContextMarshaler, unmarshal func(context.Context, any) (T, error)) Type[T] {
	return leaf(func(e Encoder, p *T) (v value.Value) {
		defer recoverInto(&v)
		return marshaled(e, marshal(*p))
	}, unmarshal)
}

// Marshaler is a type with the methods MarshalGQL and UnmarshalGQL, or their Context forms.
func Marshaler[T any]() Type[T] {
	return leaf(
		func(e Encoder, p *T) (v value.Value) {
			defer recoverInto(&v)
			return marshaled(e, p)
		},
		func(ctx context.Context, v any) (decoded T, err error) {
			switch u := any(&decoded).(type) {
			case graphql.ContextUnmarshaler:
				err = u.UnmarshalGQLContext(ctx, v)
			case graphql.Unmarshaler:
				err = u.UnmarshalGQL(v)
			default:
				err = fmt.Errorf("%T has no method UnmarshalGQL", decoded)
			}
			return decoded, err
		})
}

// OrNull makes null of a nil map, slice or interface before its marshaler sees it.
func OrNull[T any](t Type[T]) Type[T] {
	encode := t.encode
	t.encode = func(e Encoder, p *T) value.Value {
		if isNil(*p) {
			return value.NewNull()
		}
		return encode(e, p)
	}
	return t
}

// marshaled runs one of gqlgen's two kinds of marshaler, and checks what it wrote.
func marshaled(e Encoder, marshaler any) value.Value {
	var out bytes.Buffer
	switch m := marshaler.(type) {
	case graphql.ContextMarshaler:
		if err := m.MarshalGQLContext(e.Context, &out); err != nil {
			return badData(err)
		}
	case graphql.Marshaler:
		m.MarshalGQL(&out)
	}
	v, err := value.Parse(out.Bytes())
	if err != nil {
		return badData(fmt.Errorf("marshaling a %T: %w", marshaler, err))
	}
	return v
}

func badData(err error) value.Value {
	return value.Fail(resolvers.Wrap(resolvers.BadUpstreamData, err))
}

func ignoringContext[T any](unmarshal func(any) (T, error)) func(context.Context, any) (T, error) {
	return func(_ context.Context, v any) (T, error) { return unmarshal(v) }
}
