package openapi

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// maxRenamed bounds the enum values that need another name, since jq lists them wherever the enum is used.
const maxRenamed = 30

// plain reduces a schema that is not made of others.
func (a *analyser) plain(s *openapi3.Schema, at place) use {
	types := typesOf(s)
	switch {
	case len(types) == 0:
		return use{anything(""), true}
	case slices.Equal(types, []string{"integer", "number"}):
		return use{shape: &shape{name: "Float"}}
	case slices.Equal(types, []string{"integer", "string"}) && isID(at.key):
		return use{shape: &shape{name: "ID"}}
	case len(types) > 1:
		return use{shape: anything("it may be " + strings.Join(types, " or "))}
	}
	result := &shape{description: s.Description}
	switch types[0] {
	case "array":
		result.kind, result.item = listKind, a.use(s.Items, at.itemName(), "")
		if len(s.PrefixItems) > 0 {
			result.item = use{anything("it is a tuple"), true}
		} else if result.item.kind == scalarKind && result.item.name == "String" && isID(singular(at.key)) {
			result.item.shape = &shape{name: "ID"}
		}
	case "object":
		if values := a.use(s.AdditionalProperties.Schema, at.itemName(), ""); values.kind != scalarKind || values.name != jsonScalar {
			result.kind, result.name, result.item = mapKind, noLeadingDigit(at.name+"Entry"), values
		} else {
			result = values.shape
		}
	case "string":
		result = a.text(s, at)
	case "integer", "number":
		result.name, result.remark = numberScalar(types[0], s), oneOf(s.Enum)
	case "boolean":
		result.name = "Boolean"
	default:
		result = anything(fmt.Sprintf("%q is not a type", types[0]))
	}
	return use{shape: result}
}

// typesOf returns the types that a schema allows apart from null, whether or not it names them.
func typesOf(s *openapi3.Schema) []string {
	types := slices.DeleteFunc(slices.Sorted(slices.Values(s.Type.Slice())), func(t string) bool { return t == "null" })
	_, isText := textValues(s)
	switch {
	case len(types) > 0:
		return types
	case s.Items != nil:
		return []string{"array"}
	case len(s.Properties) > 0 || s.AdditionalProperties.Schema != nil:
		return []string{"object"}
	case isText:
		return []string{"string"}
	}
	return nil
}

// textValues returns the strings that a schema allows, if it allows only some strings.
func textValues(s *openapi3.Schema) (values []string, ok bool) {
	for _, v := range append(slices.Clip(s.Enum), s.Const) {
		text, isText := v.(string)
		if !isText && v != nil {
			return nil, false
		}
		if isText && !slices.Contains(values, text) {
			values = append(values, text)
		}
	}
	return values, len(values) > 0
}

func isID(key string) bool {
	parts := words(key)
	return len(parts) > 0 && strings.EqualFold(parts[len(parts)-1], "id")
}

func (a *analyser) text(s *openapi3.Schema, at place) *shape {
	values, isEnum := textValues(s)
	switch {
	case isEnum && (len(values) > 1 || at.named):
		return a.enum(values, s.Description, at)
	case isEnum:
		return &shape{name: "String", remark: "Always " + code(values[0]) + "."}
	case isID(at.key):
		return &shape{name: "ID"}
	}
	return &shape{name: "String", description: s.Description, remark: oneOf(s.Enum)}
}

func (a *analyser) enum(values []string, description string, at place) *shape {
	id := fmt.Sprintf("%s %q", cmp.Or(camel(at.key), at.name), values)
	if same := a.enums[id]; same != nil {
		return same
	}
	result, taken, renamed := &shape{kind: enumKind, name: typeName(at.name)}, names{}, 0
	if at.named {
		result.description = description
	}
	for _, value := range values {
		taken[value] = true
	}
	for _, value := range values {
		name := enumName(value)
		if name != value {
			name, renamed = taken.claim(name), renamed+1
		}
		result.values = append(result.values, enumValue{name, value})
	}
	if renamed > maxRenamed {
		return &shape{name: "String", loss: fmt.Sprintf("is a String, as %d of its values are not GraphQL names", renamed)}
	}
	a.enums[id] = result
	return result
}

// numberScalar keeps Int, which has 32 bits, for integers that show no sign of being larger.
func numberScalar(typ string, s *openapi3.Schema) string {
	if typ == "number" {
		return "Float"
	}
	example, _ := s.Example.(float64)
	wide := slices.ContainsFunc([]*float64{s.Min, s.Max, &example}, func(n *float64) bool {
		return n != nil && (*n > math.MaxInt32 || *n < math.MinInt32)
	})
	if wide || slices.Contains([]string{"int64", "uint64", "uint32", "long", "unix-time"}, s.Format) {
		return int64Scalar
	}
	return "Int"
}

func oneOf(values []any) string {
	var choices []string
	for _, v := range values {
		if v != nil {
			choices = append(choices, code(v))
		}
	}
	if choices == nil {
		return ""
	}
	return "One of " + strings.Join(choices, ", ") + "."
}

// code writes a value for a description, which is Markdown.
func code(v any) string {
	if text, ok := v.(string); ok && text != "" {
		return "`" + text + "`"
	}
	return "`" + quote(v) + "`"
}
