package graphql

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// maxErrors bounds the errors of one reply that are told apart. Later ones share a cause.
const maxErrors = 20

// response is one HTTP response of the service.
type response struct {
	*request
	transport.Response
	message *upstream.Request
	// logged counts the errors whose messages have been kept for the log.
	logged int
}

// ask sends one document and fills in the results of its roots. It reads the body at any
// status, because many servers let one field's error set the status of a response that holds data.
func (q *request) ask(ctx context.Context, roots []int, results []result) *resolvers.Error {
	r := response{request: q, message: q.message(roots)}
	var failure *resolvers.Error
	if r.Response, failure = q.resolver.service.Do(ctx, r.message); failure != nil {
		return failure
	}
	return r.read(roots, results)
}

// read fills in the results of the roots that the response is for, unless it fails as a whole.
func (r *response) read(roots []int, results []result) *resolvers.Error {
	body, err := value.Parse(r.Body)
	data, entries := body.Get("data"), body.Get("errors")
	if entries.Kind() != value.List && entries.Truthy() {
		entries = value.NewList([]value.Value{entries}) // against the specification, but an error all the same
	}
	executed := slices.ContainsFunc(roots, func(i int) bool { return !data.Get(rootKey(i)).IsNull() })
	for _, entry := range entries.Items() {
		executed = executed || entry.Get("path").Len() > 0
	}
	switch {
	case !transport.OK(r.Status) && !executed && (entries.Len() == 0 || !r.refusesDocument()):
		return r.statusFailure(entries)
	case err != nil:
		return resolvers.Wrap(resolvers.BadUpstreamData, err)
	case data.Kind() != value.Object && entries.Len() == 0:
		return resolvers.Wrap(resolvers.BadUpstreamData, errors.New("the reply has neither data nor errors"))
	case !transport.OK(r.Status) && entries.Len() == 0:
		entries = value.NewList([]value.Value{value.NewObject()}) // the status stands for an error with no path
	}

	var faults fault
	if degraded := body.Get("extensions").Get("degraded"); entries.Len()+degraded.Len() > 0 {
		for _, i := range roots {
			faults.child(rootKey(i))
		}
		faults.addDegraded(degraded)
		r.fileErrors(&faults, data, entries)
		faults.addOmitted(data, body.Get("extensions").Get("omitted"))
	}
	for _, i := range roots {
		key := rootKey(i)
		at := result{data: data.Get(key), document: body, faults: faults.below[key], cacheControl: resolvers.CacheControlOf(r.Header)}
		if at.faults != nil && at.faults.err != nil {
			at.rootFailed = at.faults.atField
		} else if !at.data.Exists() {
			at.faults = &fault{err: resolvers.Wrap(resolvers.UpstreamError, errors.New("the reply has no data for the field"))}
			at.askAgain = data.IsNull() && len(roots) > 1
		}
		results[i] = at
	}
	return nil
}

// fileErrors files each entry of `errors` in a tree that has a branch for each root. One that
// names no null is given to every null that it may have caused, so that none passes for an absent value.
func (r *response) fileErrors(faults *fault, data, entries value.Value) {
	type unplaced struct {
		within *fault
		data   value.Value
		err    *resolvers.Error
	}
	var later []unplaced
	var general value.Value // the first error that belongs to no root
	for _, entry := range entries.Items() {
		path, key := entry.Get("path"), ""
		if path.Len() > 0 {
			key = path.Index(0).Text()
		}
		if root := faults.below[key]; root != nil {
			err := r.failure(entry)
			if path.Len() > 1 {
				err.Delivery = resolvers.Accepted // the root field had run by then
			}
			if within, there, filed := root.add(data.Get(key), path, err, r.rootAt(key).selection.root); !filed {
				later = append(later, unplaced{within, there, err})
			}
		} else if !general.Exists() {
			general = entry
		}
	}
	for _, u := range later {
		if !u.within.failNulls(u.data, u.err) {
			r.logUnplaced(u.err)
		}
	}
	if !general.Exists() {
		return
	}
	err, anyNull := r.failure(general), false
	invalid := !data.Exists() && (r.refusesDocument() || isInvalid(general))
	if invalid {
		err.Delivery = resolvers.Refused
	} else if general.Get("path").Len() > 1 {
		err.Delivery = resolvers.Unclear // something ran, though its path is not one of ours
	}
	for key, root := range faults.below {
		root.atField = root.atField || root.err == nil && !invalid
		anyNull = root.failNulls(data.Get(key), err) || anyNull
	}
	if !anyNull {
		r.logUnplaced(err)
	}
}

// rootAt returns the root that has a key of the reply.
func (r *response) rootAt(key string) *root {
	i, _ := strconv.Atoi(key[1:]) // rootKey made it
	return &r.roots[i]
}

// logUnplaced logs an error that came beside whole data, and so has no position in the client's response.
func (r *response) logUnplaced(err *resolvers.Error) {
	r.resolver.service.Warn("a GraphQL service reported an error, but no value is missing", "field", r.resolver.field.Coordinate, "error", err)
}

// refusesDocument reports whether the status is one with which servers refuse a document, which says nothing of the caller.
func (r *response) refusesDocument() bool {
	return r.Status == http.StatusBadRequest || r.Status == http.StatusUnprocessableEntity
}

// isInvalid reports whether an error with no path says that the document was refused before it ran.
func isInvalid(entry value.Value) bool {
	code := entry.Get("extensions").Get("code").Text()
	return entry.Get("locations").Len() > 0 || code == "GRAPHQL_VALIDATION_FAILED" || code == "GRAPHQL_PARSE_FAILED"
}

// statusFailure returns the error for a response that is no success and shows no sign that a field ran.
func (r *response) statusFailure(entries value.Value) *resolvers.Error {
	if entries.Len() > 0 {
		return r.failure(entries.Index(0))
	}
	failure := r.resolver.service.FromStatus(r.Status, r.Header)
	failure.Cause = fmt.Errorf("status %d: %s", r.Status, r.excerpt(string(r.Body)))
	return failure
}

// failure returns the gateway's error for an entry of `errors`. Its code decides, or else the response's status.
func (r *response) failure(entry value.Value) *resolvers.Error {
	service := r.resolver.service
	failure, known := service.FromGraphQL(entry, r.Header)
	if !known && !transport.OK(r.Status) && !r.refusesDocument() {
		failure = service.FromStatus(r.Status, r.Header)
	}
	failure.Cause = errMore
	if r.logged++; r.logged <= maxErrors {
		message := entry
		if entry.Get("message").Exists() {
			message = entry.Get("message")
		}
		failure.Cause = fmt.Errorf("status %d: the service says %s", r.Status, r.excerpt(message.Text()))
	}
	service.ApplyErrorExpr(failure, service.ErrorExpr, entry, expr.Env{})
	return failure
}

var errMore = errors.New("one of many errors in the service's reply")

// excerpt keeps the names in the document, which a service's complaint is likely to be about, and hides the values.
func (r *response) excerpt(said string) string {
	values := *r.message
	text := appendBindings(nil, r.bindings(r.roots))
	for _, root := range r.roots {
		text = append(text, root.arguments...)
	}
	values.Body = string(text)
	return r.resolver.service.Excerpt(&values, said)
}
