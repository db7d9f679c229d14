package openapi_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"go.yaml.in/yaml/v4"

	"github.com/mainstay/mainstay/cli/internal/importer/openapi/internal/spec"
)

// mock is a service that has kin-openapi validate each request against a
// description, and answers with a value of the declared schema.
type mock struct {
	t   *testing.T
	doc *openapi3.T

	mu     sync.Mutex
	called map[*openapi3.Operation]bool
}

func newMock(t *testing.T, file string) *mock {
	openapi3filter.RegisterBodyDecoder("image/png", openapi3filter.FileBodyDecoder)
	m := &mock{t: t, doc: loadWithKin(t, file), called: map[*openapi3.Operation]bool{}}
	// The test makes up its values from the GraphQL types, which say nothing of formats and ranges.
	err := m.doc.WalkSchemas(func(_ string, ref *openapi3.SchemaRef) error {
		s := ref.Value
		s.Format, s.Pattern, s.MinLength, s.MaxLength, s.Min, s.Max, s.MinItems, s.UniqueItems = "", "", 0, nil, nil, nil, 0, false
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// loadWithKin reads a description with no help from the importer.
func loadWithKin(t *testing.T, file string) *openapi3.T {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	loader := openapi3.NewLoader()
	loader.IsExternalRefsAllowed = true
	doc, err := loader.LoadFromFile(file)
	if regexp.MustCompile(`(?m)^\s*"?swagger"?\s*:`).Match(text) {
		doc, err = convertSwagger(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

// swaggerAsJSON is for kin-openapi, which reads Swagger only from JSON, in which versions and statuses are strings.
func swaggerAsJSON(text []byte) ([]byte, error) {
	if json.Valid(text) {
		return text, nil
	}
	var tree map[string]any
	err := yaml.Unmarshal(regexp.MustCompile(`\b(\d\.0)\b([ }\n])|(?m)^( +)(\d{3}):`).ReplaceAllFunc(text, func(match []byte) []byte {
		return regexp.MustCompile(`[\d.]+`).ReplaceAll(match, []byte(`"$0"`))
	}), &tree)
	if err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}

func convertSwagger(text []byte) (*openapi3.T, error) {
	text, err := swaggerAsJSON(text)
	var doc openapi2.T
	if err := cmp.Or(err, json.Unmarshal(text, &doc)); err != nil {
		return nil, err
	}
	for _, item := range doc.Paths {
		for _, op := range item.Operations() {
			if op.Produces == nil {
				op.Produces = doc.Produces
			}
			for _, p := range op.Parameters {
				p.CollectionFormat = cmp.Or(p.CollectionFormat, "csv")
			}
		}
	}
	return openapi2conv.ToV3(&doc)
}

// Operations returns the number of different operations that were called.
func (m *mock) Operations() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.called)
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	input := m.route(r)
	if input == nil {
		m.t.Errorf("%s %s is no operation", r.Method, r.URL)
		http.NotFound(w, r)
		return
	}
	op := input.Route.Operation
	m.called[op] = true
	if err := openapi3filter.ValidateRequest(r.Context(), input); err != nil {
		m.t.Errorf("%s %s: %v", r.Method, r.URL, err)
	}
	for _, status := range slices.Sorted(maps.Keys(op.Responses.Map())) {
		content := op.Responses.Value(status).Value.Content
		for _, mediaType := range slices.Sorted(maps.Keys(content)) {
			if strings.HasPrefix(status, "2") && (strings.Contains(mediaType, "json") || mediaType == "*/*") {
				_ = json.NewEncoder(w).Encode(example(content[mediaType].Schema, 0))
				return
			}
		}
	}
}

// route finds the path with the fewest parameters that matches.
func (m *mock) route(r *http.Request) (best *openapi3filter.RequestValidationInput) {
	for path, item := range m.doc.Paths.Map() {
		literals := spec.Placeholder.Split(path, -1)
		for i := range literals {
			literals[i] = regexp.QuoteMeta(literals[i])
		}
		values := regexp.MustCompile("^" + strings.Join(literals, "([^/]+)") + "$").FindStringSubmatch(r.URL.Path)
		op := item.GetOperation(r.Method)
		if values == nil || op == nil || best != nil && len(best.PathParams) < len(values) {
			continue
		}
		best = &openapi3filter.RequestValidationInput{
			Request: r, PathParams: map[string]string{},
			Route:   &routers.Route{Spec: m.doc, Path: path, PathItem: item, Method: r.Method, Operation: op},
			Options: &openapi3filter.Options{AuthenticationFunc: hasCredential, SkipSettingDefaults: true},
		}
		for i, name := range spec.Placeholder.FindAllStringSubmatch(path, -1) {
			best.PathParams[name[1]] = values[i+1]
		}
	}
	return best
}

func hasCredential(_ context.Context, input *openapi3filter.AuthenticationInput) error {
	r, scheme := input.RequestValidationInput.Request, input.SecurityScheme
	sent := map[string]string{
		"header": r.Header.Get(scheme.Name), "query": r.URL.Query().Get(scheme.Name),
		"cookie": r.Header.Get("Cookie"), "": r.Header.Get("Authorization"),
	}[scheme.In]
	if sent == "" {
		return fmt.Errorf("no credential for %s", input.SecuritySchemeName)
	}
	return nil
}

// example returns a value of a schema. Deep down, it leaves out all that it may.
func example(ref *openapi3.SchemaRef, depth int) any {
	const deep, deepest = 4, 12
	if ref == nil || depth > deepest {
		return nil
	}
	s := ref.Value
	switch {
	case len(s.Enum) > 0:
		return s.Enum[len(s.Enum)-1]
	case s.Const != nil:
		return s.Const
	case s.Type.Includes("array") && depth < deep:
		return []any{example(s.Items, depth+1)}
	case s.Type.Includes("array"):
		return []any{}
	case s.Type.Includes("string"):
		return "text"
	case s.Type.Includes("integer"), s.Type.Includes("number"):
		return 1
	case s.Type.Includes("boolean"):
		return true
	}

	object := map[string]any{}
	choices := slices.Concat(s.OneOf, s.AnyOf)
	for _, part := range slices.Concat(s.AllOf, choices[:min(1, len(choices))]) {
		value := example(part, depth)
		members, isObject := value.(map[string]any)
		if !isObject {
			return value
		}
		maps.Copy(object, members)
	}
	for key, property := range s.Properties {
		if depth < deep || slices.Contains(s.Required, key) {
			object[key] = example(property, depth+1)
		}
	}
	if s.AdditionalProperties.Schema != nil && len(s.Properties) == 0 {
		object["key"] = example(s.AdditionalProperties.Schema, depth+1)
	}
	if d := s.Discriminator; d != nil && len(choices) > 0 {
		object[d.PropertyName] = path.Base(choices[0].Ref)
		for tag, target := range d.Mapping {
			if target.Ref == choices[0].Ref {
				object[d.PropertyName] = tag
			}
		}
	}
	return object
}
