package graphql

import (
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

var _ resolvers.Portable = (*request)(nil)

// Export returns an item just as the service gave it. One that is cached has no errors to lose.
func (q *request) Export(item value.Value) value.Value {
	if q.roots[0].member == "" {
		return asGiven(item)
	}
	members := make([]value.Pair, len(q.roots))
	for i, root := range q.roots {
		members[i] = value.Pair{Name: root.member, Value: asGiven(item.Get(root.member))}
	}
	return value.NewObject(members...)
}

func asGiven(v value.Value) value.Value {
	if view, ok := v.Native().(value.View); ok {
		return view.Source()
	}
	if v.Native() == nil || v.Kind() != value.List {
		return v
	}
	rows := make([]value.Value, v.Len())
	for i := range rows {
		rows[i] = asGiven(v.Index(i))
	}
	return value.NewList(rows)
}

// Import reads an exported item through the request's selection, which is the one that it was asked with.
func (q *request) Import(exported value.Value) value.Value {
	read := func(r root, json value.Value) value.Value { return (&reading{selection: r.selection}).wrap(json, nil) }
	if q.roots[0].member == "" {
		return read(q.roots[0], exported)
	}
	values := make([]value.Value, len(q.roots))
	for i, root := range q.roots {
		values[i] = read(root, exported.Get(root.member))
	}
	return q.items(values)[0]
}
