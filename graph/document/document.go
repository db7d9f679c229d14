// Package document turns a client's query text into a valid document, at a cost
// that the limits bound: it is measured before any costly rule looks at it.
package document

import (
	"fmt"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

// The codes of a request that cannot run.
const (
	ParseFailed      resolvers.Code = "GRAPHQL_PARSE_FAILED"
	ValidationFailed resolvers.Code = "GRAPHQL_VALIDATION_FAILED"
)

// Document is a valid document. It is shared between requests and never changes.
type Document struct {
	*ast.QueryDocument
	// Conditions names the variables that decide a @skip, @include, @defer or @stream.
	Conditions []string
	// Incremental is set when it uses @defer or @stream.
	Incremental bool
	// Introspects is set when it selects __schema or __type.
	Introspects bool

	// With fragments expanded, no operation has more bytes of arguments, or more uses of variables in them.
	arguments, variableUses int
}

// Reader reads the documents of one schema.
type Reader struct {
	Schema *ast.Schema
	Limits config.Limits
	// Introspection allows __schema, __type and _service, and "did you mean" in errors.
	Introspection bool
	// Pace is called often during validation, and may pause. It may be nil.
	Pace func()
}

func (r *Reader) pace() {
	if r.Pace != nil {
		r.Pace()
	}
}

// Read parses, measures and validates a document.
func (r *Reader) Read(query string) (*Document, gqlerror.List) {
	// gqlparser counts the LF of a CRLF as a column. GraphQL treats both line ends alike.
	source := &ast.Source{Input: strings.ReplaceAll(query, "\r\n", "\n")}
	parsed, err := parser.ParseQueryWithTokenLimit(source, r.Limits.Tokens)
	if err != nil {
		syntax := gqlerror.WrapIfUnwrapped(err)
		if strings.HasPrefix(syntax.Message, "exceeded token limit") {
			return nil, exceeded("tokens", r.Limits.Tokens, "The document has too many tokens")
		}
		return nil, gqlerror.List{coded(ParseFailed, syntax)}
	}
	if len(parsed.Operations) == 0 {
		return nil, Refuse(ValidationFailed, nil, "The document has no operation.")
	}
	doc := &Document{QueryDocument: parsed}
	if errs := measure(doc, r.Limits); errs != nil {
		return nil, errs
	}
	if errs := r.validate(doc); errs != nil {
		return nil, errs
	}
	if errs := r.fieldsCanMerge(doc); errs != nil {
		return nil, errs
	}
	return doc, nil
}

// Operation is the spec's GetOperation.
func (d *Document) Operation(name string) (*ast.OperationDefinition, gqlerror.List) {
	if op := d.Operations.ForName(name); op != nil {
		return op, nil
	}
	if name == "" {
		return nil, Refuse(ValidationFailed, nil, "The document has several operations, so operationName is required.")
	}
	return nil, Refuse(ValidationFailed, nil, "The document has no operation named %.100q.", name)
}

// Refuse returns the one error of a request that cannot run. at may be nil.
func Refuse(code resolvers.Code, at *ast.Position, format string, args ...any) gqlerror.List {
	err := &gqlerror.Error{Message: fmt.Sprintf(format, args...)}
	if at != nil {
		err.Locations = []gqlerror.Location{{Line: at.Line, Column: at.Column}}
	}
	return gqlerror.List{coded(code, err)}
}

func exceeded(limit string, allowed int, what string) gqlerror.List {
	return Refuse(resolvers.LimitExceeded, nil, "%s: limits.%s is %d.", what, limit, allowed)
}

func coded(code resolvers.Code, err *gqlerror.Error) *gqlerror.Error {
	err.Extensions = map[string]any{"code": string(code)}
	return err
}
