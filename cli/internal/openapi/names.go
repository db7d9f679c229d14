package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// names is a set of names that are in use.
type names map[string]bool

// claim takes the first of the choices that is free, or else the last with a number added.
func (n names) claim(choices ...string) string {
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

func isName(text string) bool { return validName.MatchString(text) && !isDigit(text[0]) }

func isDigit(c byte) bool { return c-'0' < 10 }

// words splits text into its ASCII words. A letter loses its accent.
func words(text string) []string {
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

// pascal joins the words of text as in PetOwner. It may start with a digit, or be empty.
func pascal(text string) string {
	var b strings.Builder
	shouting := text == strings.ToUpper(text)
	for _, w := range words(text) {
		if shouting && strings.ContainsAny(text, "_- ") {
			w = strings.ToLower(w)
		}
		b.WriteString(strings.ToUpper(w[:1]) + w[1:])
	}
	return b.String()
}

// camel joins the words of text as in petOwner. It is a valid name, or empty.
func camel(text string) string {
	joined := pascal(text)
	if joined == "" {
		return ""
	}
	first := len(words(text)[0])
	return noLeadingDigit(strings.ToLower(joined[:first]) + joined[first:])
}

func typeName(text string) string { return noLeadingDigit(cmp.Or(pascal(text), "Object")) }

func noLeadingDigit(name string) string {
	if name != "" && isDigit(name[0]) {
		return "_" + name
	}
	return name
}

var plurals = regexp.MustCompile(`(ie)s$|(ss|x|ch|sh|us)es$|([^sui])s$`)

// singular undoes a regular English plural, to name the items of a list.
func singular(name string) string {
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

// fieldName returns the GraphQL name for a property or a parameter.
func (a *analyser) fieldName(key string) string {
	if a.keepNames && isName(key) {
		return key
	}
	return cmp.Or(camel(key), "field")
}

// enumName keeps a value that GraphQL allows, and changes any other as little as it can.
func enumName(value string) string {
	if !isName(value) {
		name := strings.Join(words(value), "_")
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

// claimType names a type. One whose name GraphQL or the project has gets the service's in front.
func (im *importer) claimType(name string) string {
	if im.taken.Types[name] != nil || slices.Contains(builtInTypes, name) {
		return im.typeNames.claim(name, pascal(im.service.name)+name)
	}
	return im.typeNames.claim(name)
}

var builtInTypes = []string{"Query", "Mutation", "Subscription", "String", "Int", "Float", "Boolean", "ID"}

func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
