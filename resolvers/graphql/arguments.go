package graphql

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// binding is a variable with its value, which does not Exist when the client left it out.
type binding struct {
	name, typeName string
	value          value.Value
	// argument is set in place of typeName when only the service knows the type: see [argumentTypes].
	argument string
}

// argumentWriter writes the arguments of the service's root field.
//
// A variable needs a type. What the client gave travels in variables, whose types the schema knows,
// and so does an argument that `types` names. Other values are written as literals, unless they cannot be.
type argumentWriter struct {
	resolver *Resolver
	args     value.Value
	// bindings holds the variables by the path of their value in the client's arguments, or else by their argument and JSON.
	bindings map[string]binding
	// uses lists the bindings that the current parent's arguments name, since a service refuses an unused variable.
	uses []binding
	// made counts the bytes of the values that are bound.
	made int
}

// own writes the field's own arguments.
func (w *argumentWriter) own(dst []byte) []byte {
	for _, def := range w.resolver.field.Def.Arguments {
		if v := w.args.Get(def.Name); v.Exists() {
			dst = append(w.variable(append(append(dst, def.Name...), ':'), def.Name, clientBinding(def.Type, v)), ' ')
		}
	}
	return dst
}

// clientBinding declares a client's value non-null when it can be, which fits any argument.
func clientBinding(t *ast.Type, v value.Value) binding {
	b := binding{typeName: t.String(), value: v}
	if !t.NonNull && !v.IsNull() {
		b.typeName += "!"
	}
	return b
}

// variable writes the variable that is known by key, and binds it to b if it is new.
func (w *argumentWriter) variable(dst []byte, key string, b binding) []byte {
	if known, ok := w.bindings[key]; ok {
		b = known
	} else {
		if w.bindings == nil {
			w.bindings = map[string]binding{}
		}
		b.name = "a" + strconv.Itoa(len(w.bindings))
		if w.bindings[key] = b; b.value.IsLarge() {
			w.made += len(b.value.String())
		}
	}
	w.uses = append(w.uses, b)
	return append(append(dst, '$'), b.name...)
}

var (
	name       = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	errNotName = errors.New("is not a GraphQL name")
)

// computed writes the arguments that `args` gave.
func (w *argumentWriter) computed(dst []byte, arguments value.Value) ([]byte, error) {
	for argument, v := range arguments.Members() {
		path := append(make([]string, 0, 8), argument)
		if !name.MatchString(argument) {
			return nil, fmt.Errorf("%.64q %w", argument, errNotName)
		}
		typeName, declared := w.resolver.source.Types[argument]
		if !declared {
			used := len(w.uses)
			withLiteral, err := w.member(dst, v, path)
			if err == nil {
				dst = withLiteral
				continue
			} else if !errors.Is(err, errNotName) {
				return nil, err
			}
			w.uses = w.uses[:used]
		}
		if w.origin(path, v).leftOut() {
			continue
		}
		text, err := w.json(nil, v, path)
		if err != nil {
			return nil, err
		}
		b := binding{typeName: typeName, value: value.FromJSON(text), argument: argument}
		dst = append(w.variable(append(append(dst, argument...), ':'), argument+"="+string(text), b), ' ')
	}
	return dst, nil
}

// member writes the member at a path in the result of `args`, with its name.
func (w *argumentWriter) member(dst []byte, v value.Value, path []string) (_ []byte, err error) {
	key := path[len(path)-1]
	if !name.MatchString(key) {
		return nil, errNotName
	}
	from := w.origin(path, v)
	if from.leftOut() {
		return dst, nil
	}
	if dst = append(append(dst, key...), ':'); from.typ != nil {
		dst = w.variable(dst, strings.Join(from.path, "."), clientBinding(from.typ, v))
	} else {
		dst, err = w.literal(dst, v, path)
	}
	return append(dst, ' '), err
}

func (w *argumentWriter) literal(dst []byte, v value.Value, path []string) (_ []byte, err error) {
	switch v.Kind() {
	case value.String:
		// JSON's escapes are GraphQL's too, once surrogate pairs are spelt as characters.
		return value.AppendString(dst, v.Text()), nil
	case value.List:
		dst, path = append(dst, '['), append(path, "[]")
		for _, item := range v.Items() {
			if dst, err = w.literal(dst, item, path); err != nil {
				return nil, err
			}
			dst = append(dst, ' ')
		}
		return append(dst, ']'), nil
	case value.Object:
		if enum, ok := w.enum(v); ok {
			return enum.AppendText(dst), nil
		}
		dst, path = append(dst, '{'), append(path, "")
		for key, member := range v.Members() {
			path[len(path)-1] = key
			if dst, err = w.member(dst, member, path); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	default:
		return v.AppendJSON(dst), v.Err()
	}
}

// json writes a variable's value, which means what [argumentWriter.literal] would.
func (w *argumentWriter) json(dst []byte, v value.Value, path []string) (_ []byte, err error) {
	if enum, ok := w.enum(v); ok {
		return enum.AppendJSON(dst), nil
	}
	start := len(dst)
	switch v.Kind() {
	case value.List:
		dst, path = append(dst, '['), append(path, "[]")
		for i, item := range v.Items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if dst, err = w.json(dst, item, path); err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	case value.Object:
		dst, path = append(dst, '{'), append(path, "")
		for key, member := range v.Members() {
			if path[len(path)-1] = key; w.origin(path, member).leftOut() {
				continue
			} else if len(dst) > start+1 {
				dst = append(dst, ',')
			}
			if dst, err = w.json(append(value.AppendString(dst, key), ':'), member, path); err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	default:
		return v.AppendJSON(dst), v.Err()
	}
}

// enum returns the name in {"$enum": NAME}. That is data like any other unless the expression itself spells the key.
func (w *argumentWriter) enum(v value.Value) (value.Value, bool) {
	enum := v.Get("$enum")
	return enum, enum.Kind() == value.String && name.MatchString(enum.Text()) && strings.Contains(w.resolver.source.Args.String(), "$enum")
}
