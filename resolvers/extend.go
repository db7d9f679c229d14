package resolvers

import (
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

// Extender adds to an entity the @external fields that a router sent in its representation.
type Extender struct {
	Schema *schema.Schema
	Caller *Caller
}

// Extendable is a [value.NativeObject] that must hold such fields itself, as a Go model must.
type Extendable interface {
	// Extend returns a copy of the object with the given members.
	Extend(by Extender, members value.Value) value.Value
}

// Extend returns base with what more has. Objects are merged by member and lists by index. base does not change.
func (e Extender) Extend(base, more value.Value) value.Value {
	switch kind := more.Kind(); {
	case !more.Exists(), base.Kind() == value.Failed && kind >= value.List: // a part of an object cannot stand in for all of it
		return base
	case kind != base.Kind():
	case kind == value.Object:
		switch native := base.Native().(type) {
		case Extendable:
			return native.Extend(e, more)
		case *Degraded:
			return native.Mark(e.Extend(native.Value, more))
		}
		return value.Of(&extended{e, base, more})
	case kind == value.List && base.Len() == more.Len():
		items := make([]value.Value, base.Len())
		for i := range items {
			items[i] = e.Extend(base.Index(i), more.Index(i))
		}
		return value.NewList(items)
	}
	return more
}

// extended leaves its base whole, since a source's object may know more than its JSON says.
type extended struct {
	Extender
	base, more value.Value
}

func (*extended) Kind() value.Kind { return value.Object }

func (x *extended) Member(name, alias string) value.Value {
	return x.Extend(x.base.Member(name, alias), x.more.Get(name))
}

func (x *extended) AppendJSON(dst []byte) []byte {
	var members []value.Pair
	for name := range x.more.Members() {
		members = append(members, value.Pair{Name: name, Value: x.Member(name, "")})
	}
	return x.base.With(members...).AppendJSON(dst)
}
