package cases

import (
	"regexp"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mainstay/mainstay/internal/value"
)

// result is a response in short: its data, and a line for each error and each degraded field.
type result struct {
	data             value.Value
	errors, degraded []string
}

var entryLine = regexp.MustCompile(`(?i)^(error|degraded)\s*:(.*)`)

func (p *parser) result(s *section) (r result) {
	var data []line
	for _, l := range s.lines() {
		switch match := entryLine.FindStringSubmatch(l.text); {
		case match == nil:
			data = append(data, l)
		case strings.EqualFold(match[1], "error"):
			r.errors = append(r.errors, strings.Join(strings.Fields(match[2]), " "))
		default:
			r.degraded = append(r.degraded, strings.Join(strings.Fields(match[2]), " "))
		}
	}
	r.data = p.json(data)
	return r
}

func resultOf(payload value.Value) result {
	r := result{data: orNull(payload.Get("data"))}
	for _, entry := range payload.Get("errors").Items() {
		r.errors = append(r.errors, atPath(entry, entry.Get("extensions").Get("code").Text()))
	}
	for _, entry := range payload.Get("extensions").Get("degraded").Items() {
		r.degraded = append(r.degraded, atPath(entry, entry.Get("code").Text()+" "+entry.Get("served").Text()))
	}
	return r
}

// atPath returns text after an entry's path, as in "product.reviews.0 TIMEOUT".
func atPath(entry value.Value, text string) string {
	var path []string
	for _, step := range entry.Get("path").Items() {
		path = append(path, step.Text())
	}
	return strings.TrimSpace(strings.Join(path, ".") + " " + text)
}

// format writes the result as its section does.
func (r result) format(json func(value.Value) string) string {
	var text strings.Builder
	text.WriteString(json(r.data))
	for _, entry := range r.errors {
		text.WriteString("error: " + entry + "\n")
	}
	for _, entry := range r.degraded {
		text.WriteString("degraded: " + entry + "\n")
	}
	return text.String()
}

// expanded writes JSON with a line for each member, to be compared.
func expanded(v value.Value) string {
	if !v.Exists() {
		return ""
	}
	return reformat(v.String(), jsontext.WithIndent("  ")) + "\n"
}

// fitted writes JSON on one line if that is short, to be saved.
func fitted(v value.Value) string {
	const width = 120
	if text := reformat(v.String(), jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)); len(text) <= width {
		return text + "\n"
	}
	return expanded(v)
}

// canonical is equal for JSON texts that differ only in spaces, escapes and the order of members. It leaves other text as it is.
func canonical(text string) string {
	return reformat(text, jsontext.WithIndent("  "), jsontext.ReorderRawObjects(true)) + "\n"
}

// reformat keeps every digit of a number, and writes each string in one way.
func reformat(text string, opts ...jsontext.Options) string {
	formatted, err := jsontext.AppendFormat(nil, []byte(text), append(opts, jsontext.AllowDuplicateNames(true))...)
	if err != nil {
		return text
	}
	return string(formatted)
}

// difference returns a unified diff, to stand as a problem's hint.
func difference(want, got string) string { return indent(udiff.Unified("want", "got", want, got)) }
