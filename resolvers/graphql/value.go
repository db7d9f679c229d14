package graphql

import (
	"strconv"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// reading is what the values of one reply have in common.
type reading struct {
	selection *selection
	// stamp says what the aliases mean, and is set when the reply may be stored.
	stamp    string
	replayed bool
}

// stampKey is the member of a stored object that says what its aliases meant.
const stampKey = "_asked"

var errNotAsked = resolvers.Errorf(resolvers.BadUpstreamData, "The reply that the gateway has does not hold this field.")

// wrap returns a part of the reply. With no aliases and no errors, that is the JSON itself.
func (r *reading) wrap(json value.Value, faults *fault) value.Value {
	switch kind := json.Kind(); {
	case faults != nil && faults.err != nil:
		return value.Fail(faults.err)
	case faults != nil && faults.standsIn != nil:
		return value.Of(&resolvers.Degraded{Value: r.wrap(json, &fault{below: faults.below}), Err: faults.standsIn, Served: faults.served})
	case faults == nil && !r.selection.opaque:
	case kind == value.Object:
		return value.Of(&object{part{r, json, faults}})
	case kind == value.List:
		return value.Of(&list{part{r, json, faults}})
	}
	return json
}

type part struct {
	*reading
	json   value.Value
	faults *fault
}

func (p *part) child(key string, json value.Value) value.Value {
	if p.faults == nil {
		return p.wrap(json, nil)
	}
	return p.wrap(json, p.faults.below[key])
}

// object is an object of the reply. It finds fields under the keys that they were
// asked by, and fails those that the service failed or was never asked for.
type object struct{ part }

func (*object) Kind() value.Kind { return value.Object }

func (o *object) Member(name, alias string) value.Value {
	if key, ok := o.selection.keys[clientField{name, alias}]; ok {
		if v := o.json.Get(key); v.Exists() && o.hasSameArguments() {
			return o.child(key, v)
		}
	}
	// A subgraph's fields are read by their keys. A stored reply has those of one type under their names.
	if own := resolvers.NameInKey(name, resolvers.TypedKey); own != "" && o.replayed && !o.json.Get(name).Exists() {
		name = own
	}
	if v := o.json.Get(name); v.Exists() && (resolvers.NameInKey(name, resolvers.AliasedKey) == "" || o.hasSameArguments()) {
		return o.child(name, v)
	}
	key := resolvers.MarkedKey(resolvers.TypedKey, name, o.json.Get("__typename").Text())
	if v := o.json.Get(key); v.Exists() || alias == "" {
		return o.child(key, v)
	}
	return value.Fail(errNotAsked)
}

// hasSameArguments reports whether an alias means what it does now. In a stored reply it may have stood for other arguments.
func (o *object) hasSameArguments() bool {
	return !o.replayed || o.json.Get(stampKey).Text() == o.stamp
}

// AppendJSON writes the fields under their names. What may be stored keeps its
// aliases too, and leaves out what failed, which must not come back as null.
func (o *object) AppendJSON(dst []byte) []byte {
	var members []value.Pair
	stamped := o.replayed
	for key, json := range o.json.Members() {
		v := o.child(key, json)
		if name := resolvers.NameInKey(key, resolvers.TypedKey); name != "" && !o.json.Get(name).Exists() {
			key = name
		} else if name != "" && (o.stamp == "" || json.Kind() < value.List) {
			continue // a stored object keeps its own key too, since it may hold other fields
		}
		isAliased := resolvers.NameInKey(key, resolvers.AliasedKey) != ""
		if o.stamp == "" && isAliased || o.stamp != "" && v.Err() != nil {
			continue
		}
		if members = append(members, value.Pair{Name: key, Value: v}); isAliased && !stamped {
			members, stamped = append(members, value.Pair{Name: stampKey, Value: value.NewString(o.stamp)}), true
		}
	}
	return value.NewObject(members...).AppendJSON(dst)
}

// Source implements [value.View].
func (p *part) Source() value.Value { return p.json }

type list struct{ part }

func (*list) Kind() value.Kind { return value.List }
func (l *list) Len() int       { return l.json.Len() }

func (l *list) Index(i int) value.Value {
	if l.faults == nil {
		return l.wrap(l.json.Index(i), nil)
	}
	return l.child(strconv.Itoa(i), l.json.Index(i))
}

func (l *list) AppendJSON(dst []byte) []byte {
	items := make([]value.Value, l.Len())
	for i := range items {
		items[i] = l.Index(i)
	}
	return value.NewList(items).AppendJSON(dst)
}
