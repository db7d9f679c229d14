// Package value holds the data that flows from services to the page.
//
// A [Value] is either a position in a JSON document, which stays in the bytes it
// arrived in, or a [Native] that stands for a Go value. Values are immutable and
// safe to share between goroutines.
package value

import (
	"iter"
	"strconv"
)

// Kind is the JSON type of a value, or Failed.
type Kind uint8

// The kinds of value. The zero Value is Null.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
	// Failed marks a position whose value could not be had. See [Fail].
	Failed
)

// String names the kind as an error message would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "an object", "a failure"}[k]
}

// Value is a JSON value or a Go value that reads like one. The zero Value is null.
type Value struct {
	doc    *document
	node   *node
	native Native
}

// Native is a value that is not held as JSON. One of kind Object also implements
// [NativeObject], and one of kind List implements [NativeList].
type Native interface {
	Kind() Kind
	// AppendJSON appends the whole value as valid, compact JSON.
	AppendJSON(dst []byte) []byte
}

// NativeObject is a [Native] of kind Object.
type NativeObject interface {
	Native
	// Member returns the named member, or null. alias is the key that the client
	// gave the field, which matters only to sources that saw the client's selection.
	// It is "" when the gateway reads the member for itself.
	Member(name, alias string) Value
}

// NativeList is a [Native] of kind List.
type NativeList interface {
	Native
	Len() int
	Index(i int) Value
}

// Of wraps a native value.
func Of(n Native) Value { return Value{native: n} }

// Native returns what [Of] wrapped, or nil for JSON.
func (v Value) Native() Native { return v.native }

// Kind returns the value's kind.
func (v Value) Kind() Kind {
	switch {
	case v.node != nil:
		return v.node.kind
	case v.native != nil:
		return v.native.Kind()
	}
	return Null
}

// IsNull reports whether the value is null or absent.
func (v Value) IsNull() bool { return v.Kind() == Null }

// Exists tells a member that is null from one that is absent.
func (v Value) Exists() bool { return v.node != nil || v.native != nil }

// Is reports, at no cost, whether two values are one position in one document.
func (v Value) Is(other Value) bool { return v.node != nil && v.node == other.node }

// Get returns an object's member. It is null when there is none or v is not an object.
func (v Value) Get(name string) Value { return v.Member(name, "") }

// Member is [Value.Get] for a field that the client selected under an alias.
func (v Value) Member(name, alias string) Value {
	if v.node != nil {
		if n := v.doc.member(v.node, name); n != nil {
			return Value{doc: v.doc, node: n}
		}
	} else if object, ok := v.native.(NativeObject); ok {
		return object.Member(name, alias)
	}
	return Value{}
}

// Len returns the length of a list, and 0 for any other kind.
func (v Value) Len() int {
	if v.node != nil && v.node.kind == List {
		return int(v.node.size)
	}
	if list, ok := v.native.(NativeList); ok {
		return list.Len()
	}
	return 0
}

// Index returns a list's item. i must be below [Value.Len].
func (v Value) Index(i int) Value {
	if list, ok := v.native.(NativeList); ok {
		return list.Index(i)
	}
	return Value{doc: v.doc, node: &v.doc.children(v.node)[i]}
}

// Items yields a list's items, and nothing for any other kind.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for i := range v.Len() {
			if !yield(i, v.Index(i)) {
				return
			}
		}
	}
}

// Members yields an object's members in order, and nothing for any other kind.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.Kind() != Object {
			return
		}
		object := v.parsed()
		if object.node == nil {
			return
		}
		members := object.doc.children(object.node)
		for i := range members {
			if !yield(object.doc.key(&members[i]), Value{doc: object.doc, node: &members[i]}) {
				return
			}
		}
	}
}

// Text returns a string's content, and the JSON of any other kind.
func (v Value) Text() string {
	if s, ok := v.native.(text); ok {
		return string(s)
	}
	if v.Kind() == String {
		if v = v.parsed(); v.node != nil {
			return v.doc.text(v.node)
		}
	}
	return v.String()
}

// AppendText appends [Value.Text].
func (v Value) AppendText(dst []byte) []byte {
	switch n, isInteger := v.native.(integer); {
	case isInteger:
		return n.AppendJSON(dst)
	case v.node == nil:
		return append(dst, v.Text()...) // handing dst to a native value would move it to the heap
	case v.node.kind == String:
		return v.doc.appendText(dst, v.node)
	}
	return v.doc.appendJSON(dst, v.node)
}

// Truthy reports whether the value is anything but null and false, as in jq.
func (v Value) Truthy() bool {
	if v.Kind() == Bool {
		return v.node != nil && v.doc.json[v.node.start] == 't' || v.node == nil && v.String() == "true"
	}
	return !v.IsNull()
}

// Float returns a number as the nearest float64, and false for any other kind.
func (v Value) Float() (float64, bool) {
	switch n := v.native.(type) {
	case integer:
		return float64(n), true
	case float:
		return float64(n), true
	}
	if v.Kind() == Number {
		v = v.parsed()
	}
	if v.Kind() != Number {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(v.doc.scalar(v.node)), 64)
	return f, err == nil
}

// AppendJSON appends the value as compact JSON. Numbers keep every digit.
func (v Value) AppendJSON(dst []byte) []byte {
	switch {
	case v.node != nil:
		return v.doc.appendJSON(dst, v.node)
	case v.native != nil:
		return v.native.AppendJSON(dst)
	}
	return append(dst, "null"...)
}

// String returns the value as JSON.
func (v Value) String() string { return string(v.AppendJSON(nil)) }

// MarshalJSON implements [encoding/json.Marshaler].
func (v Value) MarshalJSON() ([]byte, error) { return v.AppendJSON(nil), nil }

// Retained estimates the bytes that holding the value keeps alive, which for
// part of a document is the whole document. See [Value.Detach].
func (v Value) Retained() int {
	if v.doc != nil {
		return cap(v.doc.json) + cap(v.doc.nodes)*nodeSize
	}
	if view, ok := v.native.(View); ok {
		return view.Source().Retained()
	}
	if native, ok := v.native.(interface{ Retained() int }); ok {
		return native.Retained()
	}
	return len(v.AppendJSON(nil))
}

// Footprint adds up the JSON documents that some values lie in. One that neighbours share counts once.
func Footprint(values ...Value) (size int) {
	var last *document
	for _, v := range values {
		if items, ok := v.native.(list); ok && len(items) > 0 {
			v = items[0]
		}
		if view, ok := v.native.(View); ok {
			v = view.Source()
		}
		if v.doc != nil && v.doc != last {
			size, last = size+v.Retained(), v.doc
		}
	}
	return size
}

// View is a [Native] that presents a part of a JSON document.
type View interface{ Source() Value }

// IsLarge reports, at no cost, whether the value is a list, an object or a long string.
func (v Value) IsLarge() bool {
	const long = 1 << 10
	if s, ok := v.native.(text); ok {
		return len(s) > long
	}
	return v.Kind() >= List || v.node != nil && v.node.size > long
}

// Fingerprint returns, without copying, bytes that two parsed objects have in common
// only if they are equal. It is nil for any other value, and for some objects.
func (v Value) Fingerprint() []byte {
	if v.node == nil || v.node.kind != Object || v.node.size == 0 || v.doc.built {
		return nil
	}
	return v.doc.inside(v.node)
}

// Detach copies part of a document, so that keeping it does not keep the rest.
// A native value is returned as it is.
func (v Value) Detach() Value {
	if v.node == nil {
		return v
	}
	return FromJSON(v.AppendJSON(nil))
}

// parsed returns the value as a position in a document.
func (v Value) parsed() Value {
	if v.node != nil {
		return v
	}
	return FromJSON(v.AppendJSON(nil))
}
