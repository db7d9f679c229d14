package rest

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/route"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Prepare implements [resolvers.Resolver]. It runs once for each parent, so it
// writes one string, the key, of which the URL and the body are parts.
func (r *Resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	parent := in.Parents[0]
	env := in.Env(parent, r.requestInputs|r.statusInputs)
	buffer, _ := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)

	text, fillErr := r.source.URL.Fill(append((*buffer)[:0], r.keyPrefix...), parent, &env)
	if fillErr != nil {
		return nil, r.urlError(fillErr)
	}
	targetEnd := len(text)
	ownHeaders, send, err := upstream.EvalObject(r.source.Headers, parent, &env)
	if !send {
		return nil, err
	}
	form, send, err := upstream.EvalMembers(r.source.Form, parent, &env)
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
	text, contentType, err := r.appendBody(text, form, parent, &env)
	if err != nil {
		return nil, upstream.BadInput(fmt.Errorf("body: %w", err), r.source.Body, r.source.Form)
	}
	*buffer = text

	key := string(text)
	return &request{resolver: r, in: in, key: key, message: upstream.Request{
		Method: r.source.Method, Target: key[len(r.keyPrefix):targetEnd], Headers: headers,
		ContentType: contentType, Body: key[bodyStart:], Caller: in.Caller, Meter: in.Meter, Write: r.field.IsWrite(), Keep: r.keep,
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
		for _, reason := range []error{route.ErrNull, route.ErrEmpty, route.ErrSegment, route.ErrKind} {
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
	for name, v := range object.Members() {
		if v.Kind() != value.List {
			v = value.NewList([]value.Value{v})
		}
		for _, line := range v.Items() {
			if line.Kind() >= value.List {
				return nil, fmt.Errorf("header %q is %v", name, line.Kind())
			}
			header, err := upstream.NewHeader(name, line.Text())
			if err != nil {
				return nil, err
			}
			if !line.IsNull() && (header.Name != idempotencyKey || in.WriteKey == "") {
				headers = append(headers, header)
			}
		}
	}
	return headers, nil
}

// appendBody appends the body and returns its type. A null `body` sends none.
func (r *Resolver) appendBody(dst []byte, form, parent value.Value, env *expr.Env) (_ []byte, contentType string, err error) {
	switch {
	case r.source.Form != nil:
		dst, err = appendFormParts(dst, form)
		return dst, "application/x-www-form-urlencoded", err
	case r.source.Body != nil:
		body, err := r.source.Body.Eval(parent, *env)
		if err != nil || body.IsNull() {
			return dst, "", err
		}
		return body.AppendJSON(dst), "application/json", nil
	}
	return dst, "", nil
}

// appendFormParts appends a form: an object, or a list of objects, in which a name can repeat.
func appendFormParts(dst []byte, form value.Value) ([]byte, error) {
	if form.Kind() != value.List {
		form = value.NewList([]value.Value{form})
	}
	start := len(dst)
	for _, part := range form.Items() {
		if part.Kind() != value.Object && !part.IsNull() {
			return dst, fmt.Errorf("a form is an object or a list of objects, and cannot hold %v", part.Kind())
		}
		for name, v := range part.Members() {
			dst = appendForm(dst, start, name, v)
		}
	}
	return dst, nil
}

// appendForm appends a field to the form that began at start. It nests as a[b][0], and leaves nulls out.
func appendForm(dst []byte, start int, name string, v value.Value) []byte {
	switch v.Kind() {
	case value.Null:
	case value.Object:
		for inner, member := range v.Members() {
			dst = appendForm(dst, start, name+"["+inner+"]", member)
		}
	case value.List:
		for i, item := range v.Items() {
			dst = appendForm(dst, start, name+"["+strconv.Itoa(i)+"]", item)
		}
	default:
		if len(dst) > start {
			dst = append(dst, '&')
		}
		dst = route.AppendEscaped(append(route.AppendEscaped(dst, name), '='), v.Text())
	}
	return dst
}
