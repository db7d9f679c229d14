package graphql

import (
	"strconv"

	"github.com/mainstay/mainstay/internal/value"
)

// addOmitted files the failures that a Mainstay service only counts, in extensions.omitted. Such a service lists
// at least one of each field, and omits only later ones. So a later null is taken to have the last listed error,
// a later value to be as stale as the last listed one, and a later copy of a fallback to be that fallback.
func (f *fault) addOmitted(data, omitted value.Value) {
	if isPositive(omitted.Get("errors")) {
		f.repeatLast(data, func(at *fault) bool { return at.err != nil }, func(v, _ value.Value) bool { return v.IsNull() })
	}
	if isPositive(omitted.Get("degraded")) {
		f.repeatLast(data, func(at *fault) bool { return at.served == "FALLBACK" }, func(v, last value.Value) bool { return v.String() == last.String() })
		f.repeatLast(data, func(at *fault) bool { return at.served == "STALE" }, func(_, _ value.Value) bool { return true })
	}
}

func isPositive(count value.Value) bool { return count.Kind() == value.Number && count.Text() != "0" }

// replyField stands for all the positions of a reply whose paths differ only in their indexes.
type replyField struct {
	below map[string]*replyField
	// last is the last of those positions that the service listed, and value is what the reply has there.
	last  *fault
	value value.Value
	// passed is set once a walk of the reply is beyond last.
	passed bool
}

// repeatLast copies each field's last listed fault to the field's later positions that have none, if their value fits.
func (f *fault) repeatLast(data value.Value, isListed func(*fault) bool, fits func(v, last value.Value) bool) {
	var findLast, repeat func(at *fault, v value.Value, field *replyField)
	findLast = func(at *fault, v value.Value, field *replyField) {
		if isListed(at) {
			field.last, field.value = at, v
		}
		eachChild(v, func(key, name string, child value.Value) {
			if at.below[key] == nil {
				return
			}
			if field.below[name] == nil {
				field.below[name] = &replyField{below: map[string]*replyField{}}
			}
			findLast(at.below[key], child, field.below[name])
		})
	}
	repeat = func(at *fault, v value.Value, field *replyField) {
		if last := field.last; field.passed && at.err == nil && at.standsIn == nil && fits(v, field.value) {
			at.err, at.standsIn, at.served = last.err, last.standsIn, last.served
		}
		field.passed = field.passed || at == field.last
		eachChild(v, func(key, name string, child value.Value) {
			if below := field.below[name]; below != nil {
				repeat(at.child(key), child, below)
			}
		})
	}
	root := &replyField{below: map[string]*replyField{}}
	findLast(f, data, root)
	repeat(f, data, root)
}

// eachChild visits an object's members or a list's items. key is the step of the path, and name is "" for an item.
func eachChild(v value.Value, visit func(key, name string, child value.Value)) {
	for name, member := range v.Members() {
		visit(name, name, member)
	}
	for i, item := range v.Items() {
		visit(strconv.Itoa(i), "", item)
	}
}
