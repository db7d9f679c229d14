package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/cli/internal/importer/internal/shape"
	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
	"github.com/mainstay/mainstay/internal/value"
)

// maxRenamed bounds the enum values that need another name, since jq lists them wherever the enum is used.
const maxRenamed = 30

// binary is the shape of every string of bytes. In JSON it is a string like any other, and in a form it is a file.
var binary = shape.Named("String")

// plain reduces a schema that is not made of others.
func (a *analyser) plain(s *spec.Schema, at place) shape.Use {
	types := typesOf(s)
	switch {
	case len(types) == 0:
		return anything("")
	case slices.Equal(types, []string{"integer", "number"}):
		return shape.Use{Shape: shape.Named("Float")}
	case slices.Equal(types, []string{"integer", "string"}) && isID(at.key):
		return shape.Use{Shape: shape.Named("ID")}
	case len(types) > 1:
		return shape.Use{Shape: shape.Anything("it may be " + strings.Join(types, " or "))}
	case s.Types == nil && (s.IsTuple || s.Items != nil && s.Items.Choices != nil):
		// With no `type`, some descriptions list under `items` what the value itself may be.
		return anything("it has items, but is not said to be an array")
	}
	result := &shape.Shape{Description: s.Description}
	switch types[0] {
	case "array":
		result.Kind, result.Item = shape.List, a.use(s.Items, at.itemName(), "")
		if s.IsTuple {
			result.Item = anything("it is a tuple")
		} else if result.Item.Shape != binary && result.Item.Kind == shape.Scalar && result.Item.Name == "String" && isID(naming.Singular(at.key)) {
			result.Item.Shape = shape.Named("ID")
		}
	case "object":
		if values := a.use(s.Additional, at.itemName(), ""); isJSON(values.Shape) {
			result = values.Shape
		} else {
			result.Kind, result.Name, result.Item = shape.Map, naming.Type(at.name+"Entry"), values
		}
	case "string":
		result = a.text(s, at)
	case "integer":
		result.Name, result.Remark = integerScalar(s), oneOf(s.Enum)
	case "number":
		result.Name, result.Remark = "Float", oneOf(s.Enum)
	case "boolean":
		result.Name = "Boolean"
	default:
		result = shape.Anything(fmt.Sprintf("%q is not a type", types[0]))
	}
	return shape.Use{Shape: result}
}

func isJSON(s *shape.Shape) bool { return s.Kind == shape.Scalar && s.Name == shape.JSON }

// typesOf returns the types that a schema allows apart from null, whether or not it names them.
func typesOf(s *spec.Schema) []string {
	switch {
	case s.Types != nil:
		return s.Types
	case s.Items != nil || s.IsTuple:
		return []string{"array"}
	case hasProperties(s) || s.Additional != nil:
		return []string{"object"}
	case texts(s.Enum) != nil:
		return []string{"string"}
	}
	return nil
}

// texts returns the distinct values, if they are all strings.
func texts(values []value.Value) (all []string) {
	seen := map[string]bool{}
	for _, v := range values {
		if v.Kind() != value.String {
			return nil
		} else if !seen[v.Text()] {
			seen[v.Text()], all = true, append(all, v.Text())
		}
	}
	return all
}

func isID(key string) bool {
	words := naming.Words(key)
	return len(words) > 0 && strings.EqualFold(words[len(words)-1], "id")
}

func (a *analyser) text(s *spec.Schema, at place) *shape.Shape {
	switch values := texts(s.Enum); {
	case len(values) > 1 || len(values) == 1 && at.named:
		return a.enum(values, s.Description, at)
	case len(values) == 1:
		return &shape.Shape{Name: "String", Remark: "Always " + shape.Code(s.Enum[0]) + "."}
	case s.Format == "binary":
		return binary
	case isID(at.key):
		return shape.Named("ID")
	}
	return &shape.Shape{Name: "String", Description: s.Description, Remark: oneOf(s.Enum)}
}

func (a *analyser) enum(values []string, description string, at place) *shape.Shape {
	id := fmt.Sprintf("%s %q", cmp.Or(naming.Camel(at.key), at.name), values)
	if same := a.enums[id]; same != nil {
		return same
	}
	result := shape.NewEnum(naming.Type(at.name), values)
	if at.named {
		result.Description = description
	}
	if renamed := slices.DeleteFunc(slices.Clone(result.Values), func(v shape.EnumValue) bool { return v.Name == v.Wire }); len(renamed) > maxRenamed {
		return &shape.Shape{Name: "String", Loss: fmt.Sprintf("is a String, as %d of its values are not GraphQL names", len(renamed))}
	}
	a.enums[id] = result
	return result
}

// integerScalar gives Int, which has 32 bits, only to integers that are said to fit in it. JSON Schema sets no limit.
func integerScalar(s *spec.Schema) string {
	isLarge := func(v value.Value) bool {
		n, _ := v.Float()
		return n > math.MaxInt32 || n < math.MinInt32
	}
	isSmall := s.Enum != nil || s.Minimum.Exists() && s.Maximum.Exists() || slices.Contains([]string{"int32", "int16", "int8", "uint16", "uint8"}, s.Format)
	isPastInt64 := func(v value.Value) bool {
		_, err := strconv.ParseInt(v.String(), 10, 64)
		return errors.Is(err, strconv.ErrRange)
	}
	least, hasLeast := s.Minimum.Float()
	switch {
	case s.Format == "uint64" || hasLeast && least >= 0 && isPastInt64(s.Maximum):
		return shape.UInt64
	case isPastInt64(s.Example) || isPastInt64(s.Default):
		return "Float" // it passes on every digit
	case isSmall && s.Format != "int64" && !slices.ContainsFunc(append([]value.Value{s.Minimum, s.Maximum, s.Example}, s.Enum...), isLarge):
		return "Int"
	}
	return shape.Int64
}

func oneOf(values []value.Value) string {
	var choices []string
	for _, v := range values {
		choices = append(choices, shape.Code(v))
	}
	if choices == nil {
		return ""
	}
	return "One of " + strings.Join(choices, ", ") + "."
}
