package openapi

import (
	"cmp"
	"encoding/json"
	"net/url"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
)

// separatorExtension carries what goes between a list's items through the conversion
// from Swagger, which forgets it for forms, headers and tabs.
const separatorExtension = "x-mainstay-separator"

func fromSwagger(text []byte, loader *openapi3.Loader, location *url.URL) (*openapi3.T, error) {
	var doc openapi2.T
	if err := json.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	for _, parameter := range doc.Parameters {
		keepSeparator(parameter)
	}
	for _, item := range doc.Paths {
		if item == nil {
			continue
		}
		for _, parameter := range item.Parameters {
			keepSeparator(parameter)
		}
		for _, op := range item.Operations() {
			if len(op.Produces) == 0 {
				op.Produces = doc.Produces // the conversion assumes JSON instead
			}
			for _, parameter := range op.Parameters {
				keepSeparator(parameter)
			}
		}
	}
	return openapi2conv.ToV3WithLoader(&doc, loader, location)
}

func keepSeparator(p *openapi2.Parameter) {
	if p == nil || !p.Type.Is("array") {
		return
	}
	if p.Extensions == nil {
		p.Extensions = map[string]any{}
	}
	separators := map[string]string{"csv": ",", "ssv": " ", "tsv": "\t", "pipes": "|", "multi": ""}
	p.CollectionFormat = cmp.Or(p.CollectionFormat, "csv")
	p.Extensions[separatorExtension] = separators[p.CollectionFormat]
}

// separator returns what goes between a list's items, or "" when each item repeats the name.
func separator(style *openapi3.SerializationMethod, extensions map[string]any) string {
	if kept, ok := extensions[separatorExtension].(string); ok {
		return kept
	}
	switch {
	case style.Explode && style.Style != openapi3.SerializationSimple:
		return ""
	case style.Style == openapi3.SerializationSpaceDelimited:
		return " "
	case style.Style == openapi3.SerializationPipeDelimited:
		return "|"
	}
	return ","
}
