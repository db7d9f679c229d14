package graph

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/resolvers"
)

// Introspects reports whether the operation's document selects __schema or __type.
func (op *Operation) Introspects() bool { return op.doc.Introspects }

// SetGqlgenContext gives Go resolvers the context that gqlgen's handler made, in place of one made here.
func (op *Operation) SetGqlgenContext(oc *graphql.OperationContext) {
	op.describe.Do(func() { op.described = oc })
}

// context describes the operation as gqlgen does, for Go resolvers.
func (op *Operation) context(caller *resolvers.Caller) *graphql.OperationContext {
	op.describe.Do(func() {
		oc := &graphql.OperationContext{
			RawQuery:             op.request.Query,
			OperationName:        op.request.OperationName,
			Doc:                  op.doc.QueryDocument,
			Operation:            op.def,
			Headers:              caller.Header,
			DisableIntrospection: !op.engine.opts.Introspection,
			RecoverFunc:          recovered,
			Stats:                graphql.Stats{OperationStart: graphql.Now()},
		}
		oc.Variables, _ = op.variables.Any().(map[string]any)
		oc.Extensions, _ = op.request.Extensions.Any().(map[string]any)
		op.described = oc
	})
	return op.described
}

// recovered keeps a panic's text from the client.
func recovered(_ context.Context, cause any) error {
	err := resolvers.Panicked(cause)
	return &gqlerror.Error{Err: err, Message: err.Public(), Extensions: map[string]any{"code": string(err.Code)}}
}
