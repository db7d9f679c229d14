package coerce

import (
	"bytes"
	"math"
	"strconv"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// Serializer writes the values of one scalar or enum type. It never guesses: the
// only conversions are a whole number to Int or ID, and any number to Float.
type Serializer struct {
	def    *ast.Definition
	rule   rule
	values map[string]bool // an enum's values, where scanning them would be slow
}

type rule uint8

const (
	anything rule = iota // a custom scalar
	text
	boolean
	integer
	float
	id
	enum
)

func ruleOf(def *ast.Definition) rule {
	if def.Kind == ast.Enum {
		return enum
	}
	switch def.Name {
	case "String":
		return text
	case "Boolean":
		return boolean
	case "Int":
		return integer
	case "Float":
		return float
	case "ID":
		return id
	}
	return anything
}

// Leaf returns the serializer of a scalar or enum type.
func Leaf(def *ast.Definition) *Serializer {
	s := &Serializer{def: def, rule: ruleOf(def)}
	if s.rule == enum {
		s.values = make(map[string]bool, len(def.EnumValues))
		for _, v := range def.EnumValues {
			s.values[v.Name] = true
		}
	}
	return s
}

// String names what the serializer takes, for error messages.
func (s *Serializer) String() string {
	if s.rule == integer {
		return "Int (a whole number of 32 bits)"
	}
	return s.def.Name
}

// Append appends v as JSON. When v is null, failed or not of the type, it returns dst unchanged and false.
func (s *Serializer) Append(dst []byte, v value.Value) ([]byte, bool) {
	switch kind := v.Kind(); {
	case kind == value.String && (s.rule == text || s.rule == id),
		kind == value.Bool && s.rule == boolean,
		s.rule == anything && kind != value.Null && kind != value.Failed:
		return v.AppendJSON(dst), true
	case kind == value.Number:
		return s.number(dst, v)
	case kind == value.String && s.rule == enum:
		out := v.AppendText(append(dst, '"'))
		if s.isValue(out[len(dst)+1:]) {
			return append(out, '"'), true
		}
	}
	return dst, false
}

func (s *Serializer) isValue(name []byte) bool {
	if s.values != nil {
		return s.values[string(name)]
	}
	return s.def.EnumValues.ForName(string(name)) != nil
}

// Below these lengths a number without an exponent is surely in range.
const (
	shortInteger = len("999999999")
	shortFloat   = 300
)

func (s *Serializer) number(dst []byte, v value.Value) ([]byte, bool) {
	switch s.rule {
	case integer:
		out := v.AppendJSON(dst)
		digits := out[len(dst):]
		if len(digits) <= shortInteger && isInteger(digits) {
			return out, true
		}
		if n, ok := whole(digits); ok && n >= math.MinInt32 && n <= math.MaxInt32 {
			return strconv.AppendInt(dst, n, 10), true
		}
	case id:
		out := v.AppendJSON(append(dst, '"'))
		digits := out[len(dst)+1:]
		if isInteger(digits) {
			return append(out, '"'), true
		}
		if n, ok := whole(digits); ok {
			return append(strconv.AppendInt(append(dst, '"'), n, 10), '"'), true
		}
	case float:
		out := v.AppendJSON(dst)
		digits := out[len(dst):]
		if len(digits) <= shortFloat && bytes.IndexByte(digits, 'e') < 0 && bytes.IndexByte(digits, 'E') < 0 {
			return out, true
		}
		if _, err := strconv.ParseFloat(string(digits), 64); err == nil {
			return out, true
		}
	default:
	}
	return dst, false
}

// isInteger reports whether a JSON number has neither a fraction nor an exponent.
func isInteger(number []byte) bool {
	for _, c := range number[1:] {
		if c-'0' > 9 {
			return false
		}
	}
	return true
}

// whole reads a number such as 1.0 or 1e3, if it is whole and a float64 holds it exactly.
func whole(number []byte) (int64, bool) {
	f, err := strconv.ParseFloat(string(number), 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53
}
