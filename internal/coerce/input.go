// Package coerce applies GraphQL's coercion rules: to variables and arguments on
// the way in, and to scalars and enums on the way out.
//
// Inputs come out as canonical JSON, with members in the schema's order and
// defaults filled in, so equal inputs have equal text.
package coerce

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// Variables is the spec's CoerceVariableValues. On failure it also returns the variable at fault.
// Defaults can make a short list of {} very long, so it gives up with [ErrTooLarge] past limit bytes.
func Variables(s *ast.Schema, defs ast.VariableDefinitionList, given value.Value, limit int) (value.Value, *ast.VariableDefinition, error) {
	if len(defs) == 0 {
		return empty, nil, nil
	}
	c := coercer{schema: s, out: append(make([]byte, 0, 64), '{'), limit: limit}
	for _, def := range defs {
		if err := c.member(def.Variable, def.Type, def.DefaultValue, given.Get(def.Variable)); err != nil {
			return value.Value{}, def, fmt.Errorf("$%w", err)
		}
	}
	return value.FromJSON(append(c.out, '}')), nil, nil
}

// Arguments is the spec's CoerceArgumentValues, for a document that has been validated.
func Arguments(s *ast.Schema, defs ast.ArgumentDefinitionList, args ast.ArgumentList, variables value.Value) (value.Value, error) {
	if len(defs) == 0 {
		return empty, nil
	}
	c := coercer{schema: s, out: append(make([]byte, 0, 64), '{')}
	for _, def := range defs {
		var given value.Value
		if arg := args.ForName(def.Name); arg != nil {
			given = fromLiteral(arg.Value, variables.Get)
		}
		if err := c.member(def.Name, def.Type, def.DefaultValue, given); err != nil {
			return value.Value{}, err
		}
	}
	return value.FromJSON(append(c.out, '}')), nil
}

// Literal coerces a value written in a document or a schema.
func Literal(s *ast.Schema, t *ast.Type, v *ast.Value, variables value.Value) (value.Value, error) {
	return Value(s, t, fromLiteral(v, variables.Get))
}

// Value coerces JSON, as the value of a variable is.
func Value(s *ast.Schema, t *ast.Type, v value.Value) (value.Value, error) {
	c := coercer{schema: s}
	if err := c.value(t, v); err != nil {
		return value.Value{}, err
	}
	return value.FromJSON(c.out), nil
}

// Check reports whether a literal fits its type, whatever its variables turn out to be.
func Check(s *ast.Schema, t *ast.Type, v *ast.Value) error {
	c := coercer{schema: s}
	return c.value(t, fromLiteral(v, func(string) value.Value { return unknown }))
}

// ErrTooLarge is the error of [Variables] past its limit.
var ErrTooLarge = errors.New("the variables are too large with their defaults filled in")

var empty = value.FromJSON([]byte("{}"))

// maxDepth bounds input values, and with them a default that refers to itself.
const maxDepth = 100

type coercer struct {
	schema *ast.Schema
	out    []byte
	depth  int
	limit  int // or 0 for none
}

// member writes one member of the object being written, unless it is absent and may be.
func (c *coercer) member(name string, t *ast.Type, byDefault *ast.Value, given value.Value) error {
	if !given.Exists() {
		switch {
		case byDefault != nil:
			given = fromLiteral(byDefault, value.Value{}.Get)
		case t.NonNull:
			return within(name, fmt.Errorf("a value of type %s is required", t))
		default:
			return nil
		}
	}
	if c.out[len(c.out)-1] != '{' {
		c.out = append(c.out, ',')
	}
	c.out = append(value.AppendString(c.out, name), ':')
	return within(name, c.value(t, given))
}

func (c *coercer) value(t *ast.Type, v value.Value) error {
	if c.depth++; c.depth > maxDepth {
		return fmt.Errorf("the value nests deeper than %d levels", maxDepth)
	}
	defer func() { c.depth-- }()

	def := c.schema.Types[t.Name()]
	switch {
	case c.limit > 0 && len(c.out) > c.limit:
		return ErrTooLarge
	case def == nil:
		return fmt.Errorf("the type %s is unknown", t.Name())
	case v.IsNull() && t.NonNull:
		return mismatch(t.String(), v)
	case v.IsNull() || writtenAs(v, ast.Variable):
		c.out = append(c.out, "null"...)
		return nil
	case t.Elem != nil:
		return c.list(t.Elem, v)
	case def.Kind == ast.InputObject:
		return c.object(def, v)
	}
	return c.leaf(def, v)
}

func (c *coercer) list(elem *ast.Type, v value.Value) error {
	c.out = append(c.out, '[')
	if v.Kind() != value.List {
		if err := c.value(elem, v); err != nil {
			return err
		}
	}
	for i, item := range v.Items() {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		if err := c.value(elem, item); err != nil {
			return within("["+strconv.Itoa(i)+"]", err)
		}
	}
	c.out = append(c.out, ']')
	return nil
}

func (c *coercer) object(def *ast.Definition, v value.Value) error {
	if v.Kind() != value.Object {
		return mismatch(def.Name, v)
	}
	for name := range v.Members() {
		if def.Fields.ForName(name) == nil {
			return fmt.Errorf("%s has no field %s", def.Name, excerpt(value.NewString(name)))
		}
	}
	c.out = append(c.out, '{')
	given, null := 0, false
	for _, field := range def.Fields {
		member := v.Get(field.Name)
		if member.Exists() {
			given++
			null = null || member.IsNull()
		}
		if err := c.member(field.Name, field.Type, field.DefaultValue, member); err != nil {
			return err
		}
	}
	if (given != 1 || null) && def.Directives.ForName("oneOf") != nil {
		return fmt.Errorf("%s takes exactly one field, which must not be null", def.Name)
	}
	c.out = append(c.out, '}')
	return nil
}

// leaf takes what [Serializer] takes, except that a number is never a string, and a literal must be written as its type.
func (c *coercer) leaf(def *ast.Definition, v value.Value) error {
	s := Serializer{def: def, rule: ruleOf(def)}
	switch {
	case s.rule == anything:
	case s.rule == enum && writtenAs(v, ast.StringValue):
		return fmt.Errorf("expected %s, which is written without quotes, but got %s", def.Name, excerpt(v))
	case s.rule != enum && writtenAs(v, ast.EnumValue), s.rule != float && writtenAs(v, ast.FloatValue):
		return mismatch(def.Name, v)
	case s.rule.isNumeric() && v.Kind() == value.String:
		return mismatch(s.String(), v)
	}
	var ok bool
	if c.out, ok = s.Append(c.out, v); !ok {
		return mismatch(s.String(), v)
	}
	return nil
}

func mismatch(want string, got value.Value) error {
	return fmt.Errorf("expected %s but got %s", want, excerpt(got))
}

func excerpt(v value.Value) string {
	const longest = 40
	if kind := v.Kind(); kind == value.List || kind == value.Object {
		return kind.String()
	}
	text := v.String()
	if len(text) > longest {
		return fmt.Sprintf("%.*s…", longest, text)
	}
	return text
}

// pathError is an error at a position inside a value, such as input.items[2].
type pathError struct {
	path string
	err  error
}

func (e *pathError) Error() string { return e.path + ": " + e.err.Error() }

func (e *pathError) Unwrap() error { return e.err }

func within(segment string, err error) error {
	if err == nil {
		return nil
	}
	inner, ok := errors.AsType[*pathError](err)
	if !ok {
		return &pathError{segment, err}
	}
	if inner.path[0] != '[' {
		segment += "."
	}
	return &pathError{segment + inner.path, inner.err}
}
