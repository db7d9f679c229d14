package model

import (
	"context"
	"fmt"
	"io"

	"github.com/99designs/gqlgen/graphql"
)

// ISBN is a named string.
type ISBN string

// Format is an enum bound to constants.
type Format int

// The formats.
const (
	Paper Format = iota + 1
	Audio
)

// Money marshals itself.
type Money struct{ Cents int }

// MarshalGQL implements [graphql.Marshaler].
func (m Money) MarshalGQL(w io.Writer) { fmt.Fprintf(w, `"%d.%02d"`, m.Cents/100, m.Cents%100) }

// UnmarshalGQL implements [graphql.Unmarshaler].
func (m *Money) UnmarshalGQL(v any) error {
	var units, cents int
	if _, err := fmt.Sscanf(fmt.Sprint(v), "%d.%d", &units, &cents); err != nil {
		return fmt.Errorf("%v is not money", v)
	}
	m.Cents = units*100 + cents
	return nil
}

// Point is marshaled by a pair of functions.
type Point struct{ X, Y int }

// MarshalPoint writes "x,y".
func MarshalPoint(p Point) graphql.Marshaler {
	return graphql.MarshalString(fmt.Sprintf("%d,%d", p.X, p.Y))
}

// UnmarshalPoint reads "x,y".
func UnmarshalPoint(v any) (p Point, err error) {
	_, err = fmt.Sscanf(fmt.Sprint(v), "%d,%d", &p.X, &p.Y)
	return p, err
}

// Greeting is a name that is marshaled with the client's Greeting header.
type Greeting string

// MarshalGQLContext implements [graphql.ContextMarshaler].
func (g Greeting) MarshalGQLContext(ctx context.Context, w io.Writer) error {
	graphql.MarshalString(graphql.GetOperationContext(ctx).Headers.Get("Greeting") + " " + string(g)).MarshalGQL(w)
	return nil
}

// UnmarshalGQLContext implements [graphql.ContextUnmarshaler].
func (g *Greeting) UnmarshalGQLContext(_ context.Context, v any) error {
	*g = Greeting(fmt.Sprint(v))
	return nil
}
