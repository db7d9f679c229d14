package route

import (
	"strconv"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// Nest visits each scalar in v but null, with its escaped name, which nests beneath
// the given one as a[b][0]. The name is valid only during the visit.
func Nest(name []byte, v value.Value, visit func(name []byte, scalar value.Value)) {
	const open, shut = "%5B", "%5D"
	var walk func(v value.Value)
	walk = func(v value.Value) {
		switch outer := len(name); v.Kind() {
		case value.Null:
		case value.Object:
			for key, member := range v.Members() {
				name = append(AppendEscaped(append(name[:outer], open...), key), shut...)
				walk(member)
			}
		case value.List:
			for i, item := range v.Items() {
				name = append(strconv.AppendInt(append(name[:outer], open...), int64(i), 10), shut...)
				walk(item)
			}
		default:
			visit(name, v)
		}
	}
	walk(v)
}

// maxNested bounds the names of one {*…}, since a long key over a long list would make gigabytes of a small input.
const maxNested = 1 << 20

// fillNested appends a parameter for each scalar in the value of a {*…}, each with a "&" before it.
func (p *piece) fillNested(dst []byte, dot value.Value, env *expr.Env) ([]byte, *Error) {
	hole, start, size := p.holes[0], len(dst), 0
	v, err := hole.Expr.Eval(dot, *env)
	if err == nil {
		Nest([]byte(hole.Param), v, func(name []byte, scalar value.Value) {
			if size += len(name); size > maxNested {
				err = ErrTooLong
			} else if err == nil {
				dst, err = appendScalar(append(append(append(dst, '&'), name...), '='), scalar, hole)
			}
		})
	}
	switch {
	case err != nil:
	case len(dst) > start || hole.Optional:
		return dst, nil
	case v.Kind() == value.List:
		err = ErrEmpty
	default:
		err = ErrNull
	}
	return nil, &Error{hole, err}
}
