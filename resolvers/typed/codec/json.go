package codec

import (
	"bytes"
	"reflect"

	"github.com/mainstay/mainstay/internal/value"
)

// incompleteKey marks the JSON of a model that holds more than the JSON says.
const (
	incompleteKey  = "__incomplete"
	incompleteMark = `"` + incompleteKey + `":true`
)

// Incomplete reports whether two Go values with this JSON could differ.
func Incomplete(json []byte) bool { return bytes.Contains(json, []byte(incompleteMark)) }

// Go values may refer to each other in cycles, or have methods that make new
// ones without end. Past these bounds an object is written with its scalars only.
const (
	maxDepth       = 100
	maxMethodDepth = 4
	// maxRepeated is the size in bytes from which an object that was written once is not written whole again.
	maxRepeated = 1 << 20
)

// truncated stands for what was left out. No object or list type accepts it, so a
// client that selects it gets an error rather than a false null.
const truncated = `"…"`

// AppendJSON writes the whole model: for jq, for cache keys, and to store a write's result.
func (o *object) AppendJSON(dst []byte) []byte {
	w := writer{out: dst, start: len(dst), open: map[identity]bool{}}
	w.object(o, 0, 0)
	return w.out
}

type writer struct {
	out   []byte
	start int
	// open holds every object met: true while it is being written, and false afterwards.
	open map[identity]bool
}

type identity struct {
	typ     *objectType
	address any
}

func (o *object) identity() identity {
	if model := reflect.ValueOf(o.model); model.Kind() == reflect.Pointer || model.Kind() == reflect.Map {
		return identity{o.typ, model.UnsafePointer()}
	}
	return identity{o.typ, o}
}

func (w *writer) object(o *object, depth, methodDepth int) {
	id := o.identity()
	cyclic, met := w.open[id]
	large := len(w.out)-w.start > maxRepeated
	shallow := cyclic || depth >= maxDepth || methodDepth >= maxMethodDepth || large && (met || methodDepth > 1)
	incomplete := o.typ.extras().incomplete(o.model)

	w.open[id] = true
	w.out = append(w.out, '{')
	for _, name := range o.names() {
		w.out = append(value.AppendString(w.out, name), ':')
		switch m := o.typ.byName[name]; {
		case m == nil || !m.composite:
			w.out = o.Member(name, name).AppendJSON(w.out)
		case shallow:
			w.out, incomplete = append(w.out, truncated...), true
		case m.set == nil:
			w.value(o.Member(name, name), depth+1, methodDepth+1)
		default:
			w.value(o.Member(name, name), depth+1, methodDepth)
		}
		w.out = append(w.out, ',')
	}
	if incomplete {
		w.out = append(w.out, incompleteMark...)
	}
	w.out = append(bytes.TrimSuffix(w.out, []byte(",")), '}')
	w.open[id] = cyclic
}

func (w *writer) value(v value.Value, depth, methodDepth int) {
	if o, ok := v.Native().(*object); ok {
		w.object(o, depth, methodDepth)
		return
	}
	if v.Kind() != value.List {
		w.out = v.AppendJSON(w.out)
		return
	}
	w.out = append(w.out, '[')
	for i, item := range v.Items() {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.value(item, depth+1, methodDepth)
	}
	w.out = append(w.out, ']')
}

// names lists all that [object.Member] can find, each once.
func (o *object) names() []string {
	var names []string
	listed := map[string]bool{}
	add := func(name string) {
		if !listed[name] {
			names, listed[name] = append(names, name), true
		}
	}
	if o.typ.typename.Exists() {
		add(typenameKey)
	}
	for _, m := range o.typ.members {
		add(m.name)
	}
	for _, name := range o.typ.extras().names(o.model) {
		add(name)
	}
	for name := range o.origin().Members() {
		add(name)
	}
	return names
}
