package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// JSONSchema returns a JSON Schema of the settings, for editors. It is in draft 7, which they all read.
// It checks names and the form of each value, and leaves the rules between settings to [Load].
func JSONSchema() ([]byte, error) {
	root := describeValue("", reflect.ValueOf(Default()))
	root.Draft, root.Title = "http://json-schema.org/draft-07/schema#", "Mainstay's settings"
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

type jsonSchema struct {
	Draft       string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Default     any                    `json:"default,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     *int                   `json:"minimum,omitempty"`
	Const       *int                   `json:"const,omitempty"`
	If          *jsonSchema            `json:"if,omitempty"`
	Else        *jsonSchema            `json:"else,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Others is a schema, or false.
	Others any `json:"additionalProperties,omitempty"`
	// These are what yaml-language-server shows for a wrong type, and for text that does not match.
	Hint        string `json:"errorMessage,omitempty"`
	PatternHint string `json:"patternErrorMessage,omitempty"`
}

// describeValue follows [loader.decode]: any value may be null, and a list of one may be written as its item.
// v holds the defaults. The path leaves out the keys of maps and the positions in lists.
func describeValue(path string, v reflect.Value) *jsonSchema {
	switch t := v.Type(); {
	case t.Kind() == reflect.Pointer && v.IsNil():
		return describeValue(path, newSection(t.Elem()))
	case t.Kind() == reflect.Pointer:
		return describeValue(path, v.Elem())
	case t.Kind() == reflect.Map:
		return &jsonSchema{Type: []string{"object", "null"}, Others: describeValue(path, reflect.Zero(t.Elem()))}
	case t.Kind() == reflect.Slice:
		item := describeValue(path, reflect.Zero(t.Elem()))
		return &jsonSchema{AnyOf: []*jsonSchema{{Type: []string{"array"}, Items: item}, item}}
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[Secret]():
		return describeSection(path, v)
	default:
		return describeScalar(path, v)
	}
}

func describeSection(path string, v reflect.Value) *jsonSchema {
	section := &jsonSchema{Type: []string{"object", "null"}, Properties: map[string]*jsonSchema{}, Others: false}
	for field, byDefault := range v.Fields() {
		if key := field.Tag.Get("yaml"); key != "" && key != "-" {
			setting := describeValue(join(path, key), byDefault)
			setting.Description, setting.Default = descriptions[join(path, key)], asWritten(byDefault)
			section.Properties[key] = setting
		}
	}
	return section
}

// describeScalar follows [loader.decodeScalar]: any value may be in quotes, or come from a reference.
func describeScalar(path string, v reflect.Value) *jsonSchema {
	const hasReference, decimal = `\$\{`, `(\d+\.?\d*|\.\d+)`
	matching := func(pattern string) string { return hasReference + "|^(" + pattern + ")$" }
	parsed := func(kind, pattern, hint string) *jsonSchema {
		return &jsonSchema{Type: []string{kind, "string", "null"}, Minimum: new(0), Pattern: matching(pattern), PatternHint: hint, Hint: hint}
	}
	switch v.Interface().(type) {
	case time.Duration:
		withUnit := &jsonSchema{Type: []string{"string", "null"}, Pattern: matching("0|(" + decimal + "(ns|us|µs|ms|s|m|h))+"), PatternHint: DurationHint, Hint: DurationHint}
		return &jsonSchema{If: &jsonSchema{Const: new(0)}, Else: withUnit}
	case Bytes:
		return parsed("number", decimal+" ?([kKmMgGtT][iI]?)?[bB]?", sizeHint)
	case int:
		return parsed("integer", `[\d_]+`, wholeNumberHint)
	case float64:
		return parsed("number", decimal, numberHint)
	case bool:
		return parsed("boolean", "true|false", booleanHint)
	}
	if words := choices[path]; words != nil {
		return &jsonSchema{AnyOf: []*jsonSchema{{Enum: words}, {Type: []string{"string", "null"}, Pattern: hasReference, PatternHint: "Choose from: " + strings.Join(words, ", ") + "."}}}
	}
	return &jsonSchema{Type: []string{"string", "number", "boolean", "null"}}
}

// asWritten returns a default as the settings would give it, or nil for a section and for a zero value.
func asWritten(v reflect.Value) any {
	if v.IsZero() || v.Kind() == reflect.Struct {
		return nil
	}
	switch byDefault := v.Interface().(type) {
	case time.Duration:
		return byDefault.String()
	case Bytes:
		return strings.ReplaceAll(humanize.IBytes(uint64(byDefault)), " ", "")
	default:
		return byDefault
	}
}
