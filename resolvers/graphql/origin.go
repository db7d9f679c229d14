package graphql

import (
	"slices"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// origin is the client's argument, or the part of one, that `args` has copied. Its type is nil when there is none.
type origin struct {
	path  []string
	typ   *ast.Type
	given bool
}

// leftOut reports whether the client left the value out, so that the service's default applies.
func (o origin) leftOut() bool { return o.typ != nil && !o.given }

// origin returns where v, at a path in the result of `args`, came from.
func (w *argumentWriter) origin(path []string, v value.Value) origin {
	for _, copied := range w.resolver.source.Args.Copies() {
		if copied.Input != expr.Args || len(copied.At) > len(path) || !slices.Equal(copied.At, path[:len(copied.At)]) {
			continue
		}
		rest := path[len(copied.At):]
		if t := w.typeAt(copied.From, rest); t != nil {
			from := slices.Concat(copied.From, rest)
			if given := upstream.At(w.args, from); given.Is(v) || given.String() == v.String() {
				return origin{path: from, typ: t, given: given.Exists()}
			}
		}
	}
	return origin{}
}

// typeAt returns the type at the end of some paths into the field's arguments, or nil.
func (w *argumentWriter) typeAt(paths ...[]string) (t *ast.Type) {
	for _, path := range paths {
		for _, step := range path {
			if t == nil {
				arg := w.resolver.field.Def.Arguments.ForName(step)
				if arg == nil {
					return nil
				}
				t = arg.Type
			} else if field := w.resolver.schema.AST.Types[t.Name()].Fields.ForName(step); field != nil {
				t = field.Type
			} else {
				return nil
			}
		}
	}
	return t
}
