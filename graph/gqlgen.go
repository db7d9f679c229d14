package graph

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

var _ graphql.ExecutableSchema = (*Engine)(nil)

// Schema returns the schema as clients see it.
func (e *Engine) Schema() *ast.Schema { return e.opts.Schema.AST }

// Complexity leaves every field at gqlgen's default cost.
func (*Engine) Complexity(context.Context, string, string, int, map[string]any) (int, bool) {
	return 0, false
}

// Exec runs the operation in ctx under gqlgen's own handler and its extensions.
// It gives whole answers, since gqlgen's responses cannot hold parts.
func (e *Engine) Exec(ctx context.Context) graphql.ResponseHandler {
	next := e.responses(ctx)
	return func(ctx context.Context) *graphql.Response {
		response := next(ctx)
		if response != nil {
			// That executor replaces a response's extensions with the registered ones.
			for key, extension := range response.Extensions {
				if graphql.GetExtension(ctx, key) == nil {
					graphql.RegisterExtension(ctx, key, extension)
				}
			}
		}
		return response
	}
}

func (e *Engine) responses(ctx context.Context) graphql.ResponseHandler {
	oc := graphql.GetOperationContext(ctx)
	op, errs := e.Prepare(Request{Query: oc.RawQuery, OperationName: oc.OperationName, Variables: value.Marshal(oc.Variables)})
	if errs != nil {
		return graphql.OneShot(&graphql.Response{Errors: errs})
	}
	if oc.DisableIntrospection && op.doc.Introspects {
		return graphql.OneShot(graphql.ErrorResponse(ctx, "Introspection is turned off."))
	}
	op.describe.Do(func() { op.described = oc })
	caller := &resolvers.Caller{Header: oc.Headers}
	// A transport may stop asking at any time, and then only ctx tells.
	responses := make(chan *graphql.Response)
	go forward(ctx, op.Run(ctx, caller), responses)
	return func(context.Context) *graphql.Response { return <-responses }
}

func forward(ctx context.Context, payloads iter.Seq[Payload], responses chan<- *graphql.Response) {
	defer close(responses)
	send := func(response *graphql.Response) bool {
		select {
		case responses <- response:
			return true
		case <-ctx.Done():
			return false
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			send(&graphql.Response{Errors: gqlerror.List{gqlerror.WrapIfUnwrapped(recovered(ctx, cause))}})
		}
	}()
	for payload := range payloads {
		if !send(payload.response()) {
			return
		}
	}
}

// response converts a whole payload, without decoding its data.
func (p Payload) response() *graphql.Response {
	response, rest := &graphql.Response{}, p.JSON
	if p.dataEnd > 0 {
		response.Data = bytes.Clone(p.JSON[len(dataPrefix):p.dataEnd])
		if p.JSON[p.dataEnd] == '}' {
			return response
		}
		rest = append([]byte("{"), p.JSON[p.dataEnd+1:]...)
	}
	decoder := json.NewDecoder(bytes.NewReader(rest))
	decoder.UseNumber()
	_ = decoder.Decode(response) // the renderer wrote it
	return response
}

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
