package introspection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// query takes the fields that later editions of the specification added: to a type, to a list of arguments, and to an argument.
const query = `query IntrospectionQuery {
  __schema {
    queryType { name } mutationType { name } subscriptionType { name }
    types {
      kind name description %[1]s
      fields(includeDeprecated: true) { name description isDeprecated deprecationReason type { ...Type } args%[2]s { ...Input } }
      inputFields%[2]s { ...Input }
      enumValues(includeDeprecated: true) { name description isDeprecated deprecationReason }
      interfaces { name }
      possibleTypes { name }
    }
  }
}
fragment Input on __InputValue { name description defaultValue type { ...Type } %[3]s }
fragment Type on __Type {
  kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } }
}`

// queries has the newest first, since a server refuses a field that it does not know.
var queries = []string{
	fmt.Sprintf(query, "specifiedByURL isOneOf", "(includeDeprecated: true)", "isDeprecated deprecationReason"),
	fmt.Sprintf(query, "specifiedByURL", "(includeDeprecated: true)", "isDeprecated deprecationReason"),
	fmt.Sprintf(query, "", "", ""),
}

// Fetch asks a service for its schema.
func Fetch(ctx context.Context, service *upstream.Service) (s *Schema, err error) {
	for _, query := range queries {
		if s, err = ask(ctx, service, query); !errors.Is(err, ErrRefused) {
			break
		}
	}
	return s, err
}

func ask(ctx context.Context, service *upstream.Service, query string) (*Schema, error) {
	request := &upstream.Request{
		Method: http.MethodPost, ContentType: "application/json",
		Body: value.NewObject(value.Pair{Name: "query", Value: value.NewString(query)}).String(),
	}
	response, failure := service.Do(ctx, request)
	if failure != nil {
		return nil, cmp.Or[error](failure.Cause, failure)
	}
	s, err := FromJSON(response.Body)
	isDenied := response.Status == http.StatusUnauthorized || response.Status == http.StatusForbidden
	if err == nil || errors.Is(err, ErrRefused) && !isDenied && response.Status < http.StatusInternalServerError {
		return s, err
	}
	request.Body = "" // its words are no secret
	return nil, fmt.Errorf("it answered with status %d and no schema: %s", response.Status, service.Excerpt(request, string(response.Body)))
}
