package openapi

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

const (
	jsonType  = "application/json"
	plainText = "text/plain"
)

// find returns the first of the content that passes a test, or nil.
func find(content []*spec.Media, passes func(*spec.Media) bool) *spec.Media {
	if i := slices.IndexFunc(content, passes); i >= 0 {
		return content[i]
	}
	return nil
}

func ofType(types ...string) func(*spec.Media) bool {
	return func(m *spec.Media) bool { return slices.Contains(types, m.BaseType()) }
}

func isBinary(m *spec.Media) bool { return m.Schema != nil && unwrap(m.Schema).Format == "binary" }

func hasType(m *spec.Media, name string) bool {
	return m.Schema != nil && slices.Equal(typesOf(unwrap(m.Schema)), []string{name})
}

// findJSON returns the content to exchange in JSON, or nil, and its media type if a header must name that.
func findJSON(content []*spec.Media) (media *spec.Media, header string) {
	content = slices.DeleteFunc(slices.Clone(content), isBinary)
	if media = find(content, ofType(jsonType, "*/*", "application/*")); media != nil {
		return media, ""
	}
	isJSON := func(m *spec.Media) bool {
		return strings.HasSuffix(m.BaseType(), "/json") || strings.HasSuffix(m.BaseType(), "+json")
	}
	// A JSON Patch is a list, so an object that may be either is a merge patch.
	if media = cmp.Or(find(content, func(m *spec.Media) bool {
		return isJSON(m) && (m.BaseType() != "application/json-patch+json" || hasType(m, "array"))
	}), find(content, isJSON)); media != nil {
		return media, media.Type
	}
	return nil, ""
}

var (
	textType   = regexp.MustCompile(`^text/|[/+-](xml|yaml|javascript|sdp|ndjson|jsonl|graphql|sql|jwt|pem-file|pem-certificate-chain)$`)
	binaryType = regexp.MustCompile(`^(image|audio|video|font|multipart)/|octet-stream|pdf|zip|tar|protobuf|cbor`)
)

// findText returns the content to exchange as text, or nil. It prefers plain text.
func findText(content []*spec.Media) *spec.Media {
	return cmp.Or(find(content, ofType(plainText)), find(content, func(m *spec.Media) bool {
		return textType.MatchString(m.BaseType()) || hasType(m, "string") && !isBinary(m) && !binaryType.MatchString(m.BaseType())
	}))
}

// exactType returns a media type that a header can name, or "" for a range such as image/*.
func exactType(m *spec.Media) string {
	if strings.Contains(m.Type, "*") || !httpguts.ValidHeaderFieldValue(m.Type) {
		return ""
	}
	return m.Type
}

func mediaTypes(content []*spec.Media) string {
	var types []string
	for _, m := range content {
		if isBinary(m) && !binaryType.MatchString(m.BaseType()) {
			types = append(types, "a file")
		} else {
			types = append(types, m.Type)
		}
	}
	return strings.Join(slices.Compact(types), " or ")
}
