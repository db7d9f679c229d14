package resolvers

import "github.com/mainstay/mainstay/internal/value"

// Degraded is a [value.Native] that reads as its Value, and tells the renderer that this stands in for an outage.
type Degraded struct {
	value.Value
	Err *Error
	// Served is "STALE" or "FALLBACK".
	Served string
}

// Mark returns v as standing in for the same outage, unless it has a mark of its own.
func (d Degraded) Mark(v value.Value) value.Value {
	if _, isMarked := v.Native().(*Degraded); isMarked {
		return v
	}
	return value.Of(&Degraded{Value: v, Err: d.Err, Served: d.Served})
}

// At returns a copy of the error with another [Error.Beneath].
func (e *Error) At(beneath []value.Value) *Error {
	if e.Beneath == nil && beneath == nil {
		return e
	}
	moved := *e
	moved.Beneath = beneath
	return &moved
}

// ForMember returns the error of an object as it applies to the member with some response key.
func (e *Error) ForMember(key string) *Error {
	if len(e.Beneath) > 0 && e.Beneath[0].Text() == key {
		return e.At(e.Beneath[1:])
	}
	return e.At(nil)
}
