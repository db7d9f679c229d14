package graphql

import (
	"slices"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// result is what the service answered for one root.
type result struct {
	data value.Value
	// document is the whole response that data is part of.
	document     value.Value
	cacheControl resolvers.CacheControl
	// faults is nil when the response has no errors at all.
	faults *fault
	// rootFailed is set when the root field itself failed, and not something beneath it or the document.
	rootFailed bool
	// askAgain is set when it is null only because another root's non-null field failed.
	askAgain bool
}

// reply gives each parent its value. The call as a whole fails when a write has no
// value, or the root field failed for every parent; a document that the service
// will not run is no sign of its health, or any client could open its breaker.
func (q *request) reply(results []result) (*resolvers.Reply, error) {
	reply := &resolvers.Reply{}
	var r *reading
	values, down := make([]value.Value, len(results)), 0
	for i, result := range results {
		if q.resolver.field.Cache != nil && (len(results) > 1 || q.resolver.field.Batch != nil || q.items != nil) {
			result.data = detach(result.data)
		}
		if s := q.roots[i].selection; r == nil || r.selection != s {
			r = &reading{selection: s, stamp: q.stamp()}
		}
		reply.Document, reply.CacheControl = result.document, reply.CacheControl|result.cacheControl
		values[i] = r.wrap(result.data, result.faults)
		if err := values[i].Err(); err == nil {
			reply.Partial = reply.Partial || result.faults != nil
		} else if q.resolver.field.IsWrite() {
			return nil, err
		} else if reply.Partial = reply.Partial || q.items != nil; result.rootFailed && resolvers.AsError(err).Code.IsOutage() {
			down++
		}
	}
	if down > 0 && down == len(results) && !slices.ContainsFunc(q.parents, func(p parent) bool { return p.root == noRoot }) {
		return nil, values[0].Err()
	}
	if q.items != nil {
		reply.Items = q.items(values)
		return reply, nil
	}
	reply.Items = make([]value.Value, len(q.parents))
	for i, p := range q.parents {
		if reply.Items[i] = p.value; p.root != noRoot {
			reply.Items[i] = values[p.root]
		}
	}
	return reply, nil
}

// detach copies a value, and each row of a list, out of its reply, since a cache keeps them one by one.
func detach(v value.Value) value.Value {
	if v.Kind() != value.List {
		return v.Detach()
	}
	rows := make([]value.Value, v.Len())
	for i := range rows {
		rows[i] = v.Index(i).Detach()
	}
	return value.NewList(rows)
}
