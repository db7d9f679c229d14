package codec

import (
	"fmt"

	"github.com/mainstay/mainstay/internal/value"
)

const typenameKey = "__typename"

// Abstract is an interface or a union, bound to the Go interface I.
type Abstract[I any] struct {
	Type[I]
	cases *[]abstractCase[I]
}

type abstractCase[I any] struct {
	typename string
	encode   func(Encoder, I) (value.Value, bool)
	decode   func(Decoder, value.Value, *I) error
}

// NewAbstract declares an interface or a union. [Case] adds its members.
func NewAbstract[I any](name string) Abstract[I] {
	cases := new([]abstractCase[I])
	return Abstract[I]{cases: cases, Type: Type[I]{
		composite: true,
		encode: func(e Encoder, p *I) value.Value {
			if any(*p) == nil {
				return value.NewNull()
			}
			for _, c := range *cases {
				if v, ok := c.encode(e, *p); ok {
					return v
				}
			}
			return badData(fmt.Errorf("%T is the model of no type of %s", *p, name))
		},
		decode: func(d Decoder, v value.Value, p *I) error {
			if ok, err := expect(v, value.Object); !ok {
				return err
			}
			typename := v.Get(typenameKey).Text()
			for _, c := range *cases {
				if c.typename == typename {
					return c.decode(d, v, p)
				}
			}
			return fmt.Errorf("the __typename %s is no type of %s", typename, name)
		},
	}}
}

// Case says that a T in the Go interface is the object type o. Decoding makes the first T given for o.
func Case[I, R, T any](a Abstract[I], o Object[R], t Type[T]) {
	o.typ.typename = value.NewString(o.Name())
	*a.cases = append(*a.cases, abstractCase[I]{
		typename: o.Name(),
		encode: func(e Encoder, held I) (value.Value, bool) {
			if v, ok := any(held).(T); ok {
				return t.Encode(e, v), true
			}
			return value.Value{}, false
		},
		decode: func(d Decoder, v value.Value, p *I) error {
			decoded, err := t.Decode(d, v)
			*p, _ = any(decoded).(I)
			return err
		},
	})
}
