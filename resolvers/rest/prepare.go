package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/buffer"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Prepare implements [resolvers.Resolver]. It runs once for each parent, so it
// writes one string, the key, of which the URL and the body are parts.
func (r *Resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	parent := in.Parents[0]
	env := in.Env(parent, r.requestInputs|r.statusInputs)
	scratch := buffer.Get()
	defer scratch.Release()

	text, fillErr := r.source.URL.Fill(append(*scratch, r.keyPrefix...), parent, &env)
	if fillErr != nil {
		return nil, r.urlError(fillErr)
	}
	targetEnd := len(text)
	ownHeaders, send, err := upstream.EvalObject(r.source.Headers, parent, &env)
	if !send {
		return nil, err
	}
	body, send, err := r.evalBody(parent, &env)
	if !send {
		return nil, err
	}
	headers, err := r.headers(&in, ownHeaders)
	if err != nil {
		return nil, upstream.BadInput(fmt.Errorf("headers: %w", err), r.source.Headers)
	}
	for _, h := range headers {
		if !slices.Contains(r.tracingHeaders, h.Name) {
			text = h.Append(append(text, '\n'))
		}
	}
	if r.statusReads != nil {
		text = r.statusReads.AppendKey(append(text, '\r'), &env)
	}
	text = append(text, '\n', '\n')
	bodyStart := len(text)
	text, contentType, err := r.appendBody(text, body, headers)
	if err == nil && len(text) > r.service.RequestLimit {
		err = upstream.RequestTooLarge(r.service.RequestLimit)
	}
	if err != nil {
		return nil, r.badBody(err)
	}
	bodyEnd := len(text)
	if r.source.Encoding == schema.TextBody { // a file's type is not in its bytes
		text = append(append(text, '\n'), contentType...)
	}
	*scratch = text

	key := string(text)
	return &request{resolver: r, in: in, key: key, message: upstream.Request{
		Method: r.source.Method, Target: key[len(r.keyPrefix):targetEnd], Headers: headers,
		Accept: r.accept, ContentType: contentType, Body: key[bodyStart:bodyEnd], Caller: in.Caller, Meter: in.Meter, Write: r.field.IsWrite(), Keep: r.keep,
	}}, nil
}

// urlError returns the error for a URL that could not be filled, or nil if the field is simply null.
func (r *Resolver) urlError(err *route.Error) error {
	null, empty := errors.Is(err, route.ErrNull), errors.Is(err, route.ErrEmpty)
	uses := err.Hole.Expr.Uses()
	switch {
	case null && uses&expr.Claims != 0:
		return &resolvers.Error{Code: resolvers.Unauthenticated, Delivery: resolvers.Unsent, Cause: err}
	case null && !r.field.IsWrite():
		return nil
	case empty && !r.field.IsWrite():
		return resolvers.ErrNoRows
	}
	failure := upstream.BadInput(err, err.Hole.Expr)
	if names, _ := err.Hole.Expr.Members(expr.Args); len(names) == 1 && errors.Is(failure.Cause, err) && failure.Code == resolvers.BadUserInput {
		for _, reason := range []error{route.ErrNull, route.ErrEmpty, route.ErrSegment, route.ErrKind, route.ErrTooLong} {
			if errors.Is(err, reason) {
				failure.Message = fmt.Sprintf("Argument %q %v.", names[0], reason)
			}
		}
	}
	return failure
}

// headers returns the request's own header lines. A list gives one line for each item, and null none.
func (r *Resolver) headers(in *resolvers.Input, object value.Value) (headers transport.Headers, _ error) {
	const ifNoneMatch, idempotencyKey = "If-None-Match", "Idempotency-Key"
	if in.ETag != "" && r.source.Method == http.MethodGet {
		headers = append(headers, transport.Header{Name: ifNoneMatch, Value: in.ETag})
	}
	if in.WriteKey != "" {
		headers = append(headers, transport.Header{Name: idempotencyKey, Value: in.WriteKey})
	}
	size := 0
	for name, v := range object.Members() {
		lines := asList(v)
		if size += lines.Len() * len(name); size > r.service.RequestLimit {
			return nil, upstream.RequestTooLarge(r.service.RequestLimit)
		}
		canonical, err := upstream.HeaderName(name)
		if err != nil {
			return nil, err
		}
		for _, line := range lines.Items() {
			switch {
			case line.Kind() >= value.List:
				return nil, fmt.Errorf("header %.64q is %v", name, line.Kind())
			case !httpguts.ValidHeaderFieldValue(line.Text()):
				return nil, fmt.Errorf("header %.64q cannot hold a line break or a control character", name)
			case !line.IsNull() && (canonical != idempotencyKey || in.WriteKey == ""):
				headers = append(headers, transport.Header{Name: canonical, Value: line.Text()})
			}
		}
	}
	return headers, nil
}
