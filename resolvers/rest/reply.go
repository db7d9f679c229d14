package rest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// toReply turns a response into a reply or an error. readErr is why the response, or
// only its body, could not be read.
func (q *request) toReply(response *transport.Response, readErr *resolvers.Error) (*resolvers.Reply, *resolvers.Error) {
	r := q.resolver
	if response.Status == 0 {
		return nil, readErr
	}
	reply := &resolvers.Reply{Status: response.Status, ETag: response.ETag, CacheControl: resolvers.CacheControlOf(response.Header)}
	if response.Status == http.StatusNotModified && q.in.ETag != "" {
		reply.NotModified, reply.ETag = true, cmp.Or(reply.ETag, q.in.ETag)
		return reply, nil
	}
	if r.keepResponse {
		reply.Response = responseValue(response)
	}
	if r.field.Async != nil {
		reply.Header = response.Header
	}
	if readErr == nil {
		reply.Body, readErr = q.parse(response)
		reply.Document = reply.Body
	}
	if readErr == nil && canEval(r.source.Status, reply) {
		readErr = q.replaceStatus(reply)
	}
	switch {
	case slices.Contains(r.source.NullOn, reply.Status):
		if reply.Body = (value.Value{}); !transport.OK(reply.Status) {
			reply.NullCause = r.service.FromStatus(reply.Status, response.Header)
		}
	case !transport.OK(reply.Status):
		return nil, q.statusError(reply, response)
	case readErr != nil:
		// With a `status` expression, only the body says whether a write was done.
		if readErr.Status = reply.Status; r.source.Status == nil {
			readErr.Delivery = resolvers.Accepted
		}
		return nil, readErr
	case r.onePage && response.Header != nil:
		reply.HasNextLink = links(response.Header.Values("Link")).Get("next").Exists()
	}
	return reply, nil
}

// parse reads the body. One that is empty is null.
func (q *request) parse(response *transport.Response) (value.Value, *resolvers.Error) {
	if q.resolver.source.TextReply {
		return parseText(response)
	}
	if len(bytes.TrimSpace(response.Body)) == 0 {
		return value.Value{}, nil
	}
	body, err := value.Parse(response.Body)
	source := q.resolver.source
	switch {
	case q.resolver.takesText && (err != nil || body.Kind() == value.Number || body.Kind() == value.Bool) &&
		strings.HasPrefix(response.Header.Get("Content-Type"), "text/plain") && utf8.Valid(response.Body):
		return value.NewString(string(response.Body)), nil
	case err == nil:
		return body, nil
	case q.message.Write && source.Status == nil && source.Select != nil && source.Select.Uses()&expr.Dot == 0:
		return body, nil // nobody reads it, and many servers answer a write with a word such as "Created"
	}
	return body, resolvers.Wrap(resolvers.BadUpstreamData, fmt.Errorf("%w: %s", err, q.excerpt(response)))
}

// parseText reads the body for `reply: TEXT`. Services that answer with text mostly still fail with JSON, which `error` gets as such.
func parseText(response *transport.Response) (value.Value, *resolvers.Error) {
	if !transport.OK(response.Status) {
		if body, err := value.Parse(response.Body); err == nil {
			return body, nil
		}
	}
	switch {
	case response.Status == http.StatusNoContent:
		return value.Value{}, nil
	case !utf8.Valid(response.Body):
		return value.Value{}, resolvers.Wrap(resolvers.BadUpstreamData, errors.New("the reply is not UTF-8, and declares no other known charset"))
	}
	// As JSON it is a document, whose size the cache and the request's budget can count.
	return value.FromJSON(value.AppendString(nil, string(response.Body))), nil
}

// canEval reports whether there is an expression, and a body if it needs one.
func canEval(e *expr.Expr, reply *resolvers.Reply) bool {
	return e != nil && (e.Uses()&expr.Dot == 0 || !reply.Body.IsNull())
}

// replaceStatus applies `status`. Null leaves the HTTP status in force.
func (q *request) replaceStatus(reply *resolvers.Reply) *resolvers.Error {
	status, err := q.resolver.source.Status.Eval(reply.Body, q.env(reply))
	if err != nil {
		return resolvers.Wrap(resolvers.BadUpstreamData, fmt.Errorf("status: %w", err))
	}
	if status.IsNull() {
		return nil
	}
	code, err := strconv.Atoi(status.Text())
	if err != nil || code < 100 || code > 599 {
		return resolvers.Wrap(resolvers.BadUpstreamData, fmt.Errorf(
			"status gives %.20s, which is no HTTP status; map it, as in: if .code == 0 then 200 else 500 end", status))
	}
	reply.Status = code
	return nil
}

// statusError returns the error for a status that is not a success, with the message that `error` gives.
func (q *request) statusError(reply *resolvers.Reply, response *transport.Response) *resolvers.Error {
	r := q.resolver
	failure := r.service.FromStatus(reply.Status, response.Header)
	failure.Cause = fmt.Errorf("status %d: %s", reply.Status, q.excerpt(response))
	if canEval(r.source.Error, reply) {
		r.service.ApplyErrorExpr(failure, r.source.Error, reply.Body, q.env(reply))
	}
	return failure
}

func (q *request) env(reply *resolvers.Reply) expr.Env {
	env := q.in.Env(q.in.Parents[0], q.resolver.statusInputs)
	env.Response = reply.Response
	return env
}

func (q *request) excerpt(response *transport.Response) string {
	if q.message.Write && transport.OK(response.Status) && q.resolver.source.Status == nil {
		return "(not shown)" // what a write returns may be a new secret, as a sign-in's is
	}
	return q.resolver.service.Excerpt(&q.message, string(response.Body[:min(len(response.Body), 1<<10)]))
}

// withRoute names the route in an error's cause. It is the template, because a filled URL may hold a secret.
func (q *request) withRoute(failure *resolvers.Error) *resolvers.Error {
	if failure.Cause != nil {
		failure.Cause = fmt.Errorf("%s %s: %w", q.message.Method, q.resolver.source.URL.Path(), failure.Cause)
	}
	return failure
}
