package rest

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// responseValue returns $response: {status, headers, links}.
func responseValue(response *transport.Response) value.Value {
	return value.NewObject(
		value.Pair{Name: "status", Value: value.NewInt(int64(response.Status))},
		value.Pair{Name: "headers", Value: resolvers.HeaderValue(response.Header)},
		value.Pair{Name: "links", Value: links(response.Header.Values("Link"))},
	)
}

// The grammar of RFC 8288, in which commas and semicolons may be inside a URL or a quoted string.
var (
	link      = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"(?:[^"\\]|\\.)*")*)`)
	linkParam = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^\s;]*)`)
)

// links returns an object that gives the URL of each relation, as in {"next": "/items?page=2"}.
func links(lines []string) value.Value {
	const most = 64
	var found []value.Pair
	for _, match := range link.FindAllStringSubmatch(strings.Join(lines, ","), most) {
		for _, param := range linkParam.FindAllStringSubmatch(match[2], most) {
			if !strings.EqualFold(param[1], "rel") {
				continue
			}
			for relation := range strings.FieldsSeq(strings.ToLower(strings.Trim(param[2], `"`))) {
				if len(found) < most && !slices.ContainsFunc(found, func(p value.Pair) bool { return p.Name == relation }) {
					found = append(found, value.Pair{Name: relation, Value: value.NewString(match[1])})
				}
			}
			break
		}
	}
	return value.NewObject(found...)
}
