// Package naming turns a service's names into GraphQL's.
package naming

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Set holds the names that are in use.
type Set map[string]bool

// Claim takes the first of the choices that is free, or else the last with a number added.
func (n Set) Claim(choices ...string) string {
	last := choices[len(choices)-1]
	for i := 0; ; i++ {
		name := last + strconv.Itoa(i-len(choices)+2)
		if i < len(choices) {
			name = choices[i]
		}
		if !n[name] {
			n[name] = true
			return name
		}
	}
}

var (
	validName = regexp.MustCompile(`^(_?[A-Za-z0-9]|[A-Za-z])\w*$`)
	// word finds the words of camelCase, snake_case and prose. An acronym is one word.
	word        = regexp.MustCompile(`[A-Z]{2,}s\b|[A-Z]+[a-z0-9]*|[a-z0-9]+`)
	acronymEnd  = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2,}|[A-Z][a-rt-z])`)
	leadingSign = strings.NewReplacer("+", "plus ", "-", "minus ")
)

// IsName reports whether text is a name that a schema may define.
func IsName(text string) bool { return validName.MatchString(text) && !isDigit(text[0]) }

func isDigit(c byte) bool { return c-'0' < 10 }

// Words splits text into its ASCII words. A letter loses its accent.
func Words(text string) []string {
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(text))
	if len(text) > 1 && isDigit(text[1]) { // "+1" and "-1" are different names
		text = leadingSign.Replace(text[:1]) + text[1:]
	}
	return word.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1)
}

// Pascal joins the words of text as in PetOwner. It may start with a digit, or be empty.
func Pascal(text string) string {
	var b strings.Builder
	shouting := text == strings.ToUpper(text)
	for _, w := range Words(text) {
		if shouting && strings.ContainsAny(text, "_- ") {
			w = strings.ToLower(w)
		}
		b.WriteString(strings.ToUpper(w[:1]) + w[1:])
	}
	return b.String()
}

// Camel joins the words of text as in petOwner. It is a valid name, or empty.
func Camel(text string) string {
	joined := Pascal(text)
	if joined == "" {
		return ""
	}
	first := len(Words(text)[0])
	return noLeadingDigit(strings.ToLower(joined[:first]) + joined[first:])
}

// Type is [Pascal], and always a valid name.
func Type(text string) string { return noLeadingDigit(cmp.Or(Pascal(text), "Object")) }

func noLeadingDigit(name string) string {
	if name != "" && isDigit(name[0]) {
		return "_" + name
	}
	return name
}

var plurals = regexp.MustCompile(`(ie)s$|(ss|x|ch|sh|us)es$|([^sui])s$`)

// Singular undoes a regular English plural, to name the items of a list.
func Singular(name string) string {
	match := plurals.FindStringSubmatch(name)
	switch {
	case match == nil || strings.HasSuffix(strings.ToLower(name), "species") || strings.HasSuffix(strings.ToLower(name), "series"):
		return name
	case strings.HasSuffix(name, "lves") && !strings.HasSuffix(strings.ToLower(name), "valves"):
		return strings.TrimSuffix(name, "ves") + "f"
	case match[1] != "":
		return strings.TrimSuffix(name, "ies") + "y"
	}
	return strings.TrimSuffix(name, match[0]) + match[2] + match[3]
}

// EnumValue keeps a value that GraphQL allows, and changes any other as little as it can.
func EnumValue(value string) string {
	if !IsName(value) {
		name := strings.Join(Words(value), "_")
		if name != "" && strings.HasPrefix(value, "-") && !isDigit(value[1]) {
			name = "minus_" + name // as in sort=-name
		}
		value = noLeadingDigit(cmp.Or(name, symbols[value], "value"))
	}
	if value == "true" || value == "false" || value == "null" {
		return strings.ToUpper(value)
	}
	return value
}

var symbols = map[string]string{
	"": "empty", "*": "all", "+": "plus", "-": "minus",
	"=": "eq", "==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
}

// OneLine replaces each run of spaces and control characters with one space.
func OneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}

// Service makes a short name of the first title that has one, as "petstore" of "Swagger Petstore - OpenAPI 3.0".
func Service(titles ...string) string {
	filler := []string{"api", "apis", "rest", "restful", "http", "swagger", "openapi", "open", "oas", "service", "the", "v",
		"definition", "documentation", "docs", "reference", "spec", "specification", "schema", "graphql", "introspection"}
	for _, title := range titles {
		kept := slices.DeleteFunc(Words(possessive.ReplaceAllString(strings.ToLower(title), "")), func(word string) bool {
			return isDigit(word[0]) || slices.Contains(filler, strings.TrimRight(word, "0123456789"))
		})
		if len(kept) > 0 {
			return strings.Join(kept[:min(len(kept), 2)], "-")
		}
	}
	return "api"
}

var possessive = regexp.MustCompile(`['’]s\b`)

// readVerb matches a verb that only says that something is read.
var readVerb = regexp.MustCompile(`^(?:get|retrieve|fetch|read)([A-Z][a-z].*)$|^(.+)(?:Retrieve|Read)$`)

// Query names a query after its subject, as "order" for getOrder.
func Query(name string) string {
	if match := readVerb.FindStringSubmatch(name); match != nil && !strings.HasPrefix(match[1], "By") {
		return Camel(match[1] + match[2])
	}
	return name
}
