package openapi

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// Mock is a service that has kin-openapi validate each request against a
// description, and answers with a value of the declared schema.
type Mock struct {
	t   *testing.T
	doc *openapi3.T

	mu     sync.Mutex
	called map[*openapi3.Operation]bool
}

func NewMock(t *testing.T, file string) *Mock {
	description, err := load(t.Context(), file, false)
	if err != nil {
		t.Fatal(err)
	}
	m := &Mock{t: t, doc: description.T, called: map[*openapi3.Operation]bool{}}
	// The test makes up its values from the GraphQL types, which say nothing of formats and ranges.
	err = m.doc.WalkSchemas(func(_ string, ref *openapi3.SchemaRef) error {
		s := ref.Value
		s.Format, s.Pattern, s.MinLength, s.MaxLength, s.Min, s.Max, s.MinItems, s.UniqueItems = "", "", 0, nil, nil, nil, 0, false
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Operations returns the number of different operations that were called.
func (m *Mock) Operations() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.called)
}

func (m *Mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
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
	for _, status := range sortedKeys(op.Responses.Map()) {
		content := op.Responses.Value(status).Value.Content
		for _, mediaType := range sortedKeys(content) {
			if strings.HasPrefix(status, "2") && isJSON(mediaType) {
				_ = json.NewEncoder(w).Encode(example(content[mediaType].Schema, 0))
				return
			}
		}
	}
}

// route finds the path with the fewest parameters that matches.
func (m *Mock) route(r *http.Request) (best *openapi3filter.RequestValidationInput) {
	for path, item := range m.doc.Paths.Map() {
		literals := placeholder.Split(path, -1)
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
		for i, name := range placeholder.FindAllStringSubmatch(path, -1) {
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
