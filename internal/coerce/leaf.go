package coerce

import (
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
)

// Serializer writes the values of one scalar or enum type. It never guesses: the
// only conversions are a whole number to an integer type or ID, any number to Float,
// and, as in graphql-js, a result's string that spells a number to that number.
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
	long
	unsignedLong
	float
	id
	enum
)

// A custom scalar that has one of these URLs in @specifiedBy is a checked integer of 64 bits.
const (
	LongURL         = "https://scalars.graphql.org/chillicream/long.html"
	UnsignedLongURL = "https://scalars.graphql.org/chillicream/unsigned-long.html"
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
	if specified := def.Directives.ForName("specifiedBy"); specified != nil && len(specified.Arguments) == 1 {
		switch strings.TrimSuffix(specified.Arguments[0].Value.Raw, ".html") + ".html" {
		case LongURL:
			return long
		case UnsignedLongURL:
			return unsignedLong
		}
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
	switch s.rule {
	case integer:
		return "Int (a whole number of 32 bits)"
	case long:
		return s.def.Name + " (a whole number of 64 bits)"
	case unsignedLong:
		return s.def.Name + " (a whole number of 64 bits, with no sign)"
	default:
		return s.def.Name
	}
}

func (r rule) isNumeric() bool { return integer <= r && r <= float }

// Append appends v as JSON. When v is null, failed or not of the type, it returns dst unchanged and false.
func (s *Serializer) Append(dst []byte, v value.Value) ([]byte, bool) {
	switch kind := v.Kind(); {
	case kind == value.String && (s.rule == text || s.rule == id),
		kind == value.Bool && s.rule == boolean,
		s.rule == anything && kind != value.Null && kind != value.Failed:
		return v.AppendJSON(dst), true
	case kind == value.Number:
		return s.number(dst, v)
	case kind == value.String && s.rule.isNumeric():
		if digits := v.AppendText(nil); jsonNumber.Match(digits) {
			return s.number(dst, value.FromJSON(digits))
		}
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
