package graphql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// binding is a variable with its value, which does not Exist when the client left it out.
type binding struct {
	name, typeName string
	value          value.Value
}

// argumentWriter writes the arguments of the service's root field.
//
// What the client gave travels in variables, whose types the schema knows. What an
// `args` expression made has no known type, and so is written as a literal.
type argumentWriter struct {
	resolver *Resolver
	args     value.Value
	bindings []binding
	// uses lists the bindings that the current parent's arguments name, since a service refuses an unused variable.
	uses []binding
}

// own writes the field's own arguments.
func (w *argumentWriter) own(dst []byte) []byte {
	for _, def := range w.resolver.field.Def.Arguments {
		if v := w.args.Get(def.Name); v.Exists() {
			dst = append(w.variable(append(append(dst, def.Name...), ':'), def.Type, v), ' ')
		}
	}
	return dst
}

// variable writes a variable that holds v. It is declared non-null when it can be, which fits any argument.
func (w *argumentWriter) variable(dst []byte, t *ast.Type, v value.Value) []byte {
	typeName := t.String()
	if !t.NonNull && !v.IsNull() {
		typeName += "!"
	}
	at := slices.IndexFunc(w.bindings, func(b binding) bool { return b.typeName == typeName && b.value.String() == v.String() })
	if at < 0 {
		at = len(w.bindings)
		w.bindings = append(w.bindings, binding{"a" + strconv.Itoa(at), typeName, v})
	}
	w.uses = append(w.uses, w.bindings[at])
	return append(append(dst, '$'), w.bindings[at].name...)
}

var name = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// members writes the members of the object at a path in the result of `args`.
func (w *argumentWriter) members(dst []byte, object value.Value, path []string) (_ []byte, err error) {
	for key, v := range object.Members() {
		if !name.MatchString(key) {
			return nil, fmt.Errorf("%.64q is not a GraphQL name", key)
		}
		inner := append(slices.Clip(path), key)
		t, given := w.origin(inner, v)
		if t != nil && !given.Exists() {
			continue // the client left it out, so the service's default applies
		}
		if dst = append(append(dst, key...), ':'); t != nil {
			dst = w.variable(dst, t, v)
		} else if dst, err = w.literal(dst, v, inner); err != nil {
			return nil, err
		}
		dst = append(dst, ' ')
	}
	return dst, nil
}

// origin returns the client's argument, or the part of one, of which v is a copy. Its type is nil when there is none.
func (w *argumentWriter) origin(path []string, v value.Value) (*ast.Type, value.Value) {
	for _, copied := range w.resolver.source.Args.Copies() {
		if copied.Input != expr.Args || len(copied.At) > len(path) || !slices.Equal(copied.At, path[:len(copied.At)]) {
			continue
		}
		from := slices.Concat(copied.From, path[len(copied.At):])
		if t, given := w.typeAt(from), upstream.At(w.args, from); t != nil && given.String() == v.String() {
			return t, given
		}
	}
	return nil, value.Value{}
}

func (w *argumentWriter) typeAt(path []string) *ast.Type {
	if len(path) == 0 {
		return nil // all of $args, which has no type
	}
	arg := w.resolver.field.Def.Arguments.ForName(path[0])
	if arg == nil {
		return nil
	}
	t := arg.Type
	for _, step := range path[1:] {
		field := w.resolver.schema.AST.Types[t.Name()].Fields.ForName(step)
		if field == nil {
			return nil
		}
		t = field.Type
	}
	return t
}

func (w *argumentWriter) literal(dst []byte, v value.Value, path []string) (_ []byte, err error) {
	switch v.Kind() {
	case value.String:
		// JSON's escapes are GraphQL's too, once surrogate pairs are spelt as characters.
		return value.AppendString(dst, v.Text()), nil
	case value.List:
		dst = append(dst, '[')
		for _, item := range v.Items() {
			if dst, err = w.literal(dst, item, append(slices.Clip(path), "[]")); err != nil {
				return nil, err
			}
			dst = append(dst, ' ')
		}
		return append(dst, ']'), nil
	case value.Object:
		if enum := v.Get("$enum"); enum.Kind() == value.String && name.MatchString(enum.Text()) {
			return enum.AppendText(dst), nil
		}
		dst, err = w.members(append(dst, '{'), v, path)
		return append(dst, '}'), err
	default:
		return v.AppendJSON(dst), v.Err()
	}
}
