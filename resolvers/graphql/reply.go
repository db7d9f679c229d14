package graphql

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// maxErrors bounds the errors of one reply that are told apart. Later ones share a cause.
const maxErrors = 20

// result is what the service answered for one root.
type result struct {
	data value.Value
	// document is the whole answer that data is part of.
	document value.Value
	faults   *fault
	// own is set when the root field itself failed, and not something beneath it or the request as a whole.
	own bool
	// bystander is set when it is null only because another root's non-null field failed.
	bystander bool
}

// answer is one response of the service.
type answer struct {
	*request
	message  *upstream.Request
	response transport.Response
	told     int
}

// ask sends one document and fills in the results of its roots.
func (q *request) ask(ctx context.Context, roots []int, results []result) *resolvers.Error {
	a := answer{request: q, message: q.message(roots)}
	var failure *resolvers.Error
	if a.response, failure = q.resolver.service.Do(ctx, a.message); failure != nil {
		return failure
	}
	body, err := value.Parse(a.response.Body)
	data, errs, status := body.Get("data"), body.Get("errors"), a.response.Status
	// These are the statuses with which servers refuse a document, and so say nothing of the caller.
	inBody := errs.Len() > 0 && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity)
	switch {
	case !transport.OK(status) && !inBody:
		failure = q.resolver.service.FromStatus(status, a.response.Header)
		failure.Cause = fmt.Errorf("status %d: %s", status, a.excerpt(string(a.response.Body)))
		return failure
	case err != nil:
		return resolvers.Wrap(resolvers.BadUpstreamData, err)
	case data.Kind() != value.Object && errs.Len() == 0:
		return resolvers.Wrap(resolvers.BadUpstreamData, errors.New("the reply has neither data nor errors"))
	}

	var all fault
	var general value.Value
	for _, e := range errs.Items() {
		if path := e.Get("path"); path.Len() > 0 {
			all.add(data, path, a.failure(e), q.selection.root)
		} else if !general.Exists() {
			general = e
		}
	}
	for _, i := range roots {
		key := rootKey(i)
		r := result{data: data.Get(key), document: body, faults: all.below[key]}
		switch {
		case r.faults != nil:
			r.own = r.faults.atField
		case r.data.IsNull() && general.Exists():
			r.faults, r.own = &fault{err: a.failure(general)}, true
			if !data.Exists() && (inBody || isInvalid(general)) {
				r.faults.err.Delivery, r.own = resolvers.Refused, false
			}
		case !r.data.Exists():
			r.faults = &fault{err: resolvers.Wrap(resolvers.UpstreamError, errors.New("the reply has no data for the field"))}
			r.bystander = data.IsNull() && len(roots) > 1
		}
		results[i] = r
	}
	return nil
}

// isInvalid reports whether an error with no path says that the document was refused before it ran.
func isInvalid(e value.Value) bool {
	return e.Get("locations").Len() > 0 || slices.Contains([]string{"GRAPHQL_VALIDATION_FAILED", "GRAPHQL_PARSE_FAILED"}, e.Get("extensions").Get("code").Text())
}

// failure returns the gateway's error for one of the service's.
func (a *answer) failure(e value.Value) *resolvers.Error {
	failure, _ := a.resolver.service.FromGraphQL(e, a.response.Header)
	if e.Get("path").Len() > 1 {
		failure.Delivery = resolvers.Accepted // the root field had run by then
	}
	failure.Cause = errMore
	if a.told++; a.told <= maxErrors {
		failure.Cause = errors.New("the service says " + a.excerpt(e.Get("message").Text()))
	}
	failure.ApplyErrorExpr(a.resolver.service.ErrorExpr, e, expr.Env{})
	return failure
}

var errMore = errors.New("one of many errors in the service's reply")

// excerpt keeps the names in the document, which a service's complaint is likely to be about, and hides the values.
func (a *answer) excerpt(said string) string {
	values := *a.message
	text := appendBindings(nil, a.nested)
	for _, root := range a.roots {
		text = appendBindings(append(text, root.arguments...), root.bindings)
	}
	values.Body = string(text)
	return a.resolver.service.Excerpt(&values, said)
}

// reply gives each parent its value. The call as a whole fails when a write has no
// value, or the root field failed for every parent; a document that the service
// will not run is no sign of its health, or any client could open its breaker.
func (q *request) reply(results []result) (*resolvers.Reply, error) {
	reply := &resolvers.Reply{Items: make([]value.Value, len(q.parents))}
	r := &reading{selection: q.selection, stamp: q.stamp()}
	values, down := make([]value.Value, len(results)), 0
	for i, result := range results {
		if q.resolver.field.Cache != nil && (len(results) > 1 || q.resolver.field.Batch != nil) {
			result.data = detach(result.data)
		}
		reply.Document = result.document
		values[i] = r.wrap(result.data, result.faults)
		if err := values[i].Err(); err == nil {
			reply.Partial = reply.Partial || result.faults != nil
		} else if q.resolver.field.IsWrite() {
			return nil, err
		} else if result.own && resolvers.AsError(err).Code.IsOutage() {
			down++
		}
	}
	if down > 0 && down == len(results) && !slices.ContainsFunc(q.parents, func(p parent) bool { return p.root == noRoot }) {
		return nil, values[0].Err()
	}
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
