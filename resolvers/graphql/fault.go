package graphql

import (
	"errors"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// fault is a tree of the positions in a reply that failed.
type fault struct {
	err *resolvers.Error
	// atField is set when the error arose at this very position, and isCause when it must have made it null.
	atField, isCause bool
	// searched is set once failNulls has been here, and holdsNull is what it found.
	searched, holdsNull bool
	// standsIn is the outage that the value here stands in for, when the service is a gateway that says so.
	standsIn *resolvers.Error
	served   string
	below    map[string]*fault
}

// child returns the tree at a key or an index, adding it if need be.
func (f *fault) child(key string) *fault {
	if f.below == nil {
		f.below = map[string]*fault{}
	}
	if f.below[key] == nil {
		f.below[key] = &fault{}
	}
	return f.below[key]
}

// add files an error at the first null along its path, of which f and data are the first step.
// A non-null field that fails takes its parent with it, so that may be above the error's own
// position. Of several errors beneath one null, the one that caused it is kept.
//
// When there is no such null, add returns the last position on the path that exists.
func (f *fault) add(data, path value.Value, err *resolvers.Error, root *set) (_ *fault, _ value.Value, filed bool) {
	step := 1
	for ; !data.IsNull(); step++ {
		if step == path.Len() {
			return f, data, false
		}
		key := path.Index(step).Text()
		next := data.Get(key)
		if index, bad := strconv.Atoi(key); bad == nil && index >= 0 && index < data.Len() && data.Kind() == value.List {
			next = data.Index(index)
		}
		if !next.Exists() {
			return f, data, false
		}
		f, data = f.child(key), next
	}
	if !f.isCause {
		f.err, f.atField = err, step == path.Len()
		err.Beneath, f.isCause = beneath(root, path, step)
	}
	return f, data, true
}

// addDegraded files the entries of a Mainstay service's extensions.degraded, in a tree that has a branch for each root.
func (f *fault) addDegraded(entries value.Value) {
	for _, entry := range entries.Items() {
		path, code, served := entry.Get("path"), resolvers.Code(entry.Get("code").Text()), entry.Get("served").Text()
		if path.Len() == 0 || f.below[path.Index(0).Text()] == nil || !code.IsOutage() || served != "STALE" && served != "FALLBACK" {
			continue
		}
		at := f
		for _, step := range path.Items() {
			at = at.child(step.Text())
		}
		at.standsIn, at.served = resolvers.Wrap(code, errDegradedThere), served
	}
}

var errDegradedThere = errors.New("the service says so in extensions.degraded")

// failNulls gives an error that names no null to every null in data that has none, since it may
// have caused any of them. It reports whether data holds a null.
func (f *fault) failNulls(data value.Value, err *resolvers.Error) bool {
	if f.searched {
		return f.holdsNull
	}
	if f.holdsNull = data.IsNull(); f.holdsNull && f.err == nil && f.standsIn == nil {
		f.err = err
	}
	search := func(key string, v value.Value) {
		if v.IsNull() || v.Kind() >= value.List {
			f.holdsNull = f.child(key).failNulls(v, err) || f.holdsNull
		}
	}
	for key, member := range data.Members() {
		search(key, member)
	}
	for i, item := range data.Items() {
		search(strconv.Itoa(i), item)
	}
	f.searched = true
	return f.holdsNull
}

// beneath returns the steps of a path from one on, in the client's response keys,
// and whether all of them are non-null. It returns none of a path that leads to a
// field that the client did not select.
func beneath(root *set, path value.Value, from int) (steps []value.Value, nonNull bool) {
	members := []*member{{sub: root}}
	var at *ast.Type
	nonNull = true
	for i := 1; i < path.Len(); i++ {
		step := path.Index(i).Detach()
		if step.Kind() != value.Number {
			var found []*member
			for _, m := range members {
				found = m.sub.asked(step.Text(), found)
			}
			if members = found; found == nil {
				return nil, from == path.Len()
			}
			step, at = value.NewString(found[0].alias), found[0].result
		} else if at != nil {
			at = at.Elem
		}
		if i >= from {
			steps, nonNull = append(steps, step), nonNull && (at == nil || at.NonNull)
		}
	}
	return steps, nonNull
}
