// Package jq writes the expressions of an imported schema.
package jq

import (
	"slices"
	"strings"

	"github.com/mainstay/mainstay/cli/internal/importer/internal/naming"
	"github.com/mainstay/mainstay/internal/value"
)

// Quote writes a string as JSON, which jq, GraphQL and YAML all read.
func Quote(text string) string { return string(value.AppendString(nil, text)) }

// key writes the key of an object.
func key(name string) string {
	if naming.IsName(name) {
		return name
	}
	return Quote(name)
}

// Path writes the path to a key.
func Path(key string) string {
	if naming.IsName(key) {
		return "." + key
	}
	return ".[" + Quote(key) + "]"
}

// Object writes an object from alternating keys and expressions.
func Object(pairs []string) string {
	var members []string
	for pair := range slices.Chunk(pairs, 2) {
		members = append(members, key(pair[0])+": "+Grouped(pair[1]))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// Pipe joins the filters that are not empty. An empty filter changes nothing.
func Pipe(filters ...string) string {
	return strings.Join(slices.DeleteFunc(filters, func(f string) bool { return f == "" }), " | ")
}

// Grouped puts a filter in parentheses, if it needs them as an operand.
func Grouped(filter string) string {
	if strings.Contains(filter, " | ") || strings.Contains(filter, " // ") || strings.Contains(filter, " + ") {
		return "(" + filter + ")"
	}
	return filter
}

// Each applies filter through a function such as map, unless it is empty.
func Each(function, filter string) string {
	if filter == "" {
		return ""
	}
	return function + "(" + filter + ")"
}
