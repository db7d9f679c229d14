package openapi

import (
	"encoding/json"
	"slices"
	"strings"
)

// quote writes a value as JSON, which jq, GraphQL and YAML all read.
func quote(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(v) != nil {
		return "null" // infinity, which YAML has
	}
	return strings.TrimSpace(b.String())
}

// jqKey writes the key of an object.
func jqKey(key string) string {
	if isName(key) {
		return key
	}
	return quote(key)
}

// jqPath writes the path to a key.
func jqPath(key string) string {
	if isName(key) {
		return "." + key
	}
	return ".[" + quote(key) + "]"
}

// jqObject writes an object from alternating keys and expressions.
func jqObject(pairs []string) string {
	var members []string
	for pair := range slices.Chunk(pairs, 2) {
		members = append(members, jqKey(pair[0])+": "+grouped(pair[1]))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// pipe joins the filters that are not empty. An empty filter changes nothing.
func pipe(filters ...string) string {
	return strings.Join(slices.DeleteFunc(filters, func(f string) bool { return f == "" }), " | ")
}

func grouped(filter string) string {
	if strings.Contains(filter, " | ") || strings.Contains(filter, " // ") || strings.Contains(filter, " + ") {
		return "(" + filter + ")"
	}
	return filter
}

// each applies filter through a function such as map, unless it is empty.
func each(function, filter string) string {
	if filter == "" {
		return ""
	}
	return function + "(" + filter + ")"
}

// nullSafe skips the filter for null, on which it would fail.
func (u use) nullSafe(filter string) string {
	if filter == "" || !u.nullable || u.kind == enumKind {
		return filter
	}
	return "if . then " + filter + " end"
}

// translation returns a filter that replaces the enum values that have two names, and lets all else pass.
func (s *shape) translation(pair func(enumValue) (from, to string)) string {
	var pairs []string
	for _, v := range s.values {
		if from, to := pair(v); from != to {
			pairs = append(pairs, from, quote(to))
		}
	}
	if pairs == nil {
		return ""
	}
	return jqObject(pairs) + "[strings] // ."
}
