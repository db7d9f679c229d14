// Package codec carries Go values across the executor, and builds them from JSON.
//
// Generated code describes each Go type once, as a [Type] composed from the
// pieces here: []*model.Review is List(review). An encoded object wraps
// the Go value, whose fields are read only when a client selects them.
//
// The package is public because generated code imports it. Resolvers do not need it.
package codec

import (
	"context"
	"fmt"
	"reflect"
	"strconv"

	"github.com/99designs/gqlgen/graphql"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Type converts between a Go type and the GraphQL type that it is bound to.
type Type[T any] struct {
	encode func(Encoder, *T) value.Value
	decode func(Decoder, value.Value, *T) error
	// composite is set for objects, interfaces and unions, and for lists of them.
	composite bool
}

// Encoder is what encoding may use. Origins may be nil.
type Encoder struct {
	Context context.Context
	Origins *Origins
}

// Decoder is what decoding may use. Only objects need more than Context.
type Decoder struct {
	Context context.Context
	Schema  *schema.Schema
	Caller  *resolvers.Caller
	Origins *Origins
	// SkipDirectives leaves out the directives of arguments and inputs.
	SkipDirectives bool

	// paths keeps gqlgen's path context current.
	paths bool
	// holder is the arguments or the input object being decoded.
	holder value.Value
	// computed is set beneath a @value field.
	computed bool
}

// Encode presents v to the executor.
func (t Type[T]) Encode(e Encoder, v T) value.Value { return t.encode(e, &v) }

// Decode builds a T from v. Null gives the zero T.
func (t Type[T]) Decode(d Decoder, v value.Value) (T, error) {
	var decoded T
	err := t.decode(d, v, &decoded)
	return decoded, err
}

// Pointer is *T, with nil for null. A **T tells null, a pointer to nil, from omitted.
func Pointer[T any](elem Type[T]) Type[*T] {
	keepsNull := reflect.TypeFor[T]().Kind() == reflect.Pointer
	return Type[*T]{
		composite: elem.composite,
		encode: func(e Encoder, p **T) value.Value {
			if *p == nil {
				return value.NewNull()
			}
			return elem.encode(e, *p)
		},
		decode: func(d Decoder, v value.Value, p **T) error {
			if !v.Exists() || v.IsNull() && !keepsNull {
				return nil
			}
			*p = new(T)
			return elem.decode(d, v, *p)
		},
	}
}

// Deref is T, for a type that is described through its pointer.
func Deref[T any](pointer Type[*T]) Type[T] {
	return Type[T]{
		composite: pointer.composite,
		encode:    func(e Encoder, p *T) value.Value { return pointer.encode(e, &p) },
		decode: func(d Decoder, v value.Value, p *T) error {
			decoded := p
			err := pointer.decode(d, v, &decoded)
			if decoded != nil && decoded != p {
				*p = *decoded
			}
			return err
		},
	}
}

// Omittable is an input field that tells null from omitted.
func Omittable[T any](inner Type[T]) Type[graphql.Omittable[T]] {
	return Type[graphql.Omittable[T]]{
		encode: func(e Encoder, p *graphql.Omittable[T]) value.Value { return inner.Encode(e, p.Value()) },
		decode: func(d Decoder, v value.Value, p *graphql.Omittable[T]) error {
			decoded, err := inner.Decode(d, v)
			*p = graphql.OmittableOf(decoded)
			return err
		},
	}
}

// NullableList is a list that is null when its slice is nil.
func NullableList[T any](elem Type[T]) Type[[]T] {
	t := List(elem)
	encode := t.encode
	t.encode = func(e Encoder, p *[]T) value.Value {
		if *p == nil {
			return value.NewNull()
		}
		return encode(e, p)
	}
	return t
}

// List is a non-null list: a nil slice is empty.
func List[T any](elem Type[T]) Type[[]T] {
	return Type[[]T]{
		composite: elem.composite,
		encode: func(e Encoder, p *[]T) value.Value {
			items := make([]value.Value, len(*p))
			for i := range items {
				items[i] = elem.encode(e, &(*p)[i])
			}
			return value.NewList(items)
		},
		decode: func(d Decoder, v value.Value, p *[]T) error {
			if ok, err := expect(v, value.List); !ok {
				return err
			}
			*p = make([]T, v.Len())
			for i, item := range v.Items() {
				if err := elem.decode(d.atIndex(i), item, &(*p)[i]); err != nil {
					return within(strconv.Itoa(i), err)
				}
			}
			return nil
		},
	}
}

// expect reports whether v is of the kind. Null is not, and is no error.
func expect(v value.Value, kind value.Kind) (bool, error) {
	switch found := v.Kind(); found {
	case kind:
		return true, nil
	case value.Null, value.Failed:
		return false, v.Err()
	default:
		return false, fmt.Errorf("expected %s, found %s", kind, found)
	}
}

func (d Decoder) atIndex(i int) Decoder {
	if d.paths {
		d.Context = graphql.WithPathContext(d.Context, graphql.NewPathWithIndex(i))
	}
	return d
}

func (d Decoder) atField(holder value.Value, name string) Decoder {
	if d.holder = holder; d.paths {
		d.Context = graphql.WithPathContext(d.Context, graphql.NewPathWithField(name))
	}
	return d
}

// PathError is a failure to decode one part of a value.
type PathError struct {
	// Path leads to the part: "input.lines.0.price".
	Path string
	Err  error
}

func (e *PathError) Error() string { return e.Path + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *PathError) Unwrap() error { return e.Err }

func within(step string, err error) error {
	if inner, ok := err.(*PathError); ok { //nolint:errorlint // a wrapped one belongs to another value
		return &PathError{Path: step + "." + inner.Path, Err: inner.Err}
	}
	return &PathError{Path: step, Err: err}
}

// recoverInto turns a panic in the user's code into a failed value. Defer it.
func recoverInto(v *value.Value) {
	if recovered := recover(); recovered != nil {
		*v = value.Fail(Panicked(recovered))
	}
}

// Panicked returns the error for a panic in the user's code. Like a service's
// 500 it is an outage, so a fallback stands in for it.
func Panicked(recovered any) *resolvers.Error {
	err := resolvers.Panicked(recovered)
	err.Code = resolvers.UpstreamError
	return err
}
