package graphql

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// argumentTypes holds the types of the root field's arguments, as the service's introspection gave them. They
// are asked for only when a value must travel as a variable, and `types` does not name its argument.
type argumentTypes struct {
	known atomic.Pointer[map[string]string]
	// asking is a lock for which a call can stop waiting.
	asking chan struct{}
}

// lacksType reports whether one of the root's variables has no type that the gateway knows.
func (q *request) lacksType(r root) bool {
	return slices.ContainsFunc(r.bindings, func(b binding) bool { return q.typeOf(b) == "" })
}

func (q *request) typeOf(b binding) string {
	if known := q.resolver.types.known.Load(); b.typeName == "" && known != nil {
		return (*known)[b.argument]
	}
	return b.typeName
}

// learnTypes asks the service for the types that the request lacks. Its error is for the roots that still lack one, which are not sent.
func (q *request) learnTypes(ctx context.Context) *resolvers.Error {
	if !slices.ContainsFunc(q.roots, q.lacksType) {
		return nil
	}
	var failure *resolvers.Error
	types := &q.resolver.types
	select {
	case types.asking <- struct{}{}:
		if types.known.Load() == nil {
			failure = q.introspect(ctx)
		}
		<-types.asking
	case <-ctx.Done():
		failure = resolvers.Wrap(resolvers.Timeout, ctx.Err())
	}
	if at := slices.IndexFunc(q.roots, q.lacksType); failure == nil && at >= 0 {
		bindings := q.roots[at].bindings
		argument := bindings[slices.IndexFunc(bindings, func(b binding) bool { return q.typeOf(b) == "" })].argument
		failure = resolvers.Wrap(resolvers.BadUpstreamData, fmt.Errorf("args: %s has a key that is no GraphQL name, so it must go as a variable, "+
			`but the service's introspection does not give its type; name that, as in @graphql(types: "%[1]s: JSON")`, argument))
	}
	if failure != nil {
		failure.Delivery = resolvers.Unsent
	}
	return failure
}

// introspect fails only when the service is down. What it refuses one caller is not remembered, since it may tell another.
func (q *request) introspect(ctx context.Context) *resolvers.Error {
	rootType := string(cmp.Or(q.resolver.field.Root, ast.Query)) + "Type"
	const wrappers = 5 // as in [[JSON!]!]!
	query := "{__schema{" + rootType + "{fields(includeDeprecated:true){name args{name type" +
		strings.Repeat("{kind name ofType", wrappers) + "{name}" + strings.Repeat("}", wrappers) + "}}}}}"
	service := q.resolver.service
	response, failure := service.Do(ctx, &upstream.Request{
		Method: http.MethodPost, ContentType: "application/json", Body: `{"query":"` + query + `"}`, Caller: q.caller, Meter: q.meter,
	})
	if failure != nil {
		return failure
	}
	if isRefusal(response.Status) && response.Status != http.StatusForbidden {
		failure = service.FromStatus(response.Status, response.Header)
		failure.Cause = fmt.Errorf("introspection: status %d", response.Status)
		return failure
	}
	for _, field := range upstream.At(value.FromJSON(response.Body), []string{"data", "__schema", rootType, "fields"}).Items() {
		if field.Get("name").Text() == q.resolver.source.Field {
			known := map[string]string{}
			for _, argument := range field.Get("args").Items() {
				known[argument.Get("name").Text()] = typeName(argument.Get("type"))
			}
			q.resolver.types.known.Store(&known)
		}
	}
	return nil
}

// typeName writes a type of introspection as a document does, or returns "" if it is not whole.
func typeName(t value.Value) string {
	if named := t.Get("name"); named.Kind() == value.String && name.MatchString(named.Text()) {
		return named.Text()
	} else if t.IsNull() {
		return ""
	}
	switch inner := typeName(t.Get("ofType")); {
	case inner == "":
		return ""
	case t.Get("kind").Text() == "LIST":
		return "[" + inner + "]"
	default:
		return inner + "!"
	}
}
