package route

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// Why a hole could not be filled, apart from its expression's own errors.
var (
	// ErrNull and ErrEmpty mean that a hole that is not optional held null or [].
	// Leaving it out instead would ask for other people's data.
	ErrNull  = errors.New("is null")
	ErrEmpty = errors.New("is an empty list")
	// ErrSegment means that a value would have changed the route.
	ErrSegment = errors.New(`makes an empty, "." or ".." path segment`)
	// ErrKind means that a value has no form in a URL.
	ErrKind = errors.New("must be a string, a number or a boolean")
	// ErrTooLong means that a nested value would make a URL of more than a megabyte.
	ErrTooLong = errors.New("is too large for a URL")
)

// Error is a hole that could not be filled. It never holds the hole's value.
type Error struct {
	Hole *Hole
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("{%s}: %v", e.Hole.Expr, e.Err) }

// Unwrap returns the reason.
func (e *Error) Unwrap() error { return e.Err }

// Fill appends the path and the query. A list repeats its query parameter, and
// in the path is joined by commas; its null items are passed over.
func (t *Template) Fill(dst []byte, dot value.Value, env *expr.Env) (_ []byte, err *Error) {
	for i := range t.segments {
		if dst, err = t.segments[i].fillSegment(append(dst, '/'), dot, env); err != nil {
			return nil, err
		}
	}
	query := len(dst)
	for i := range t.params {
		if dst, err = t.params[i].fillParam(dst, dot, env); err != nil {
			return nil, err
		}
	}
	if len(dst) > query {
		dst[query] = '?'
	}
	return dst, nil
}

func (p *piece) fillSegment(dst []byte, dot value.Value, env *expr.Env) ([]byte, *Error) {
	start := len(dst)
	dst = append(dst, p.literals[0]...)
	if p.holes == nil {
		return dst, nil
	}
	for i, hole := range p.holes {
		v, err := hole.Expr.Eval(dot, *env)
		if err == nil {
			separator := ","
			if hole.Spans {
				separator = "/"
			}
			dst, err = appendValues(dst, v, hole, separator, "")
		}
		if err != nil {
			return nil, &Error{hole, err}
		}
		dst = append(dst, p.literals[i+1]...)
	}
	for segment := range bytes.SplitSeq(dst[start:], []byte("/")) {
		if len(segment) == 0 || isDots(string(segment)) {
			return nil, &Error{p.holes[0], ErrSegment}
		}
	}
	return dst, nil
}

// fillParam appends the parameter with a "&" before it, unless it is left out.
func (p *piece) fillParam(dst []byte, dot value.Value, env *expr.Env) ([]byte, *Error) {
	if len(p.holes) == 1 && p.holes[0].Nests {
		return p.fillNested(dst, dot, env)
	}
	start := len(dst)
	dst = append(append(dst, '&'), p.literals[0]...)
	for i, hole := range p.holes {
		v, err := hole.Expr.Eval(dot, *env)
		switch isList := v.Kind() == value.List; {
		case err != nil:
		case hole.Optional && (v.IsNull() || isList && v.Len() == 0):
			return dst[:start], nil
		case isList && len(p.holes) > 1:
			err = ErrKind
		case isList:
			dst, err = appendValues(dst, v, hole, p.literals[1]+"&", p.literals[0])
		default:
			dst, err = appendScalar(dst, v, hole)
		}
		if err != nil {
			return nil, &Error{hole, err}
		}
		dst = append(dst, p.literals[i+1]...)
	}
	return dst, nil
}

// appendValues appends a scalar, or a list's items with after and before between them.
func appendValues(dst []byte, v value.Value, hole *Hole, after, before string) (_ []byte, err error) {
	if v.Kind() != value.List {
		return appendScalar(dst, v, hole)
	}
	err = ErrEmpty
	for i := range v.Len() {
		item := v.Index(i)
		if item.IsNull() {
			continue
		}
		if err == nil {
			dst = append(append(dst, after...), before...)
		}
		if dst, err = appendScalar(dst, item, hole); err != nil {
			break
		}
	}
	return dst, err
}

func appendScalar(dst []byte, v value.Value, hole *Hole) ([]byte, error) {
	switch v.Kind() {
	case value.Null:
		return nil, ErrNull
	case value.List, value.Object:
		return nil, ErrKind
	case value.Failed:
		return nil, v.Err()
	default:
	}
	// Most values need no escaping, so write the text first and look at it afterwards.
	start := len(dst)
	dst = v.AppendText(dst)
	for start < len(dst) && unreserved(dst[start]) {
		start++
	}
	rest := string(dst[start:])
	dst = dst[:start]
	for i := range len(rest) {
		if hole.Spans && rest[i] == '/' {
			dst = append(dst, '/')
		} else {
			dst = AppendEscaped(dst, rest[i:i+1])
		}
	}
	return dst, nil
}

// AppendEscaped appends text with every byte escaped that could mean something
// in a path, a query or a form. A space becomes %20, which all three understand.
func AppendEscaped(dst []byte, text string) []byte {
	const hex = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; unreserved(c) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

func unreserved(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10 || c == '-' || c == '.' || c == '_' || c == '~'
}
