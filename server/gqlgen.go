package server

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/graph/document"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/server/internal/auth"
)

// ExecutableSchema lets gqlgen's handler take the place of the server's transports.
// Each operation runs on the project loaded last.
func (s *Server) ExecutableSchema() graphql.ExecutableSchema { return executableSchema{s} }

type executableSchema struct{ server *Server }

func (e executableSchema) Schema() *ast.Schema { return e.server.current.Load().Schema.AST }

// Complexity leaves every field at gqlgen's default cost.
func (executableSchema) Complexity(context.Context, string, string, int, map[string]any) (int, bool) {
	return 0, false
}

// Exec gives whole responses, since gqlgen's cannot hold the parts of @defer and @stream.
func (e executableSchema) Exec(ctx context.Context) graphql.ResponseHandler {
	h := e.server.current.Load()
	oc := graphql.GetOperationContext(ctx)
	c := h.gqlgenClient(ctx, oc.Headers)
	op, err := h.prepareGqlgen(ctx, c, oc)
	if err != nil {
		return graphql.OneShot(&graphql.Response{Errors: h.refused(c, err).errors})
	}
	// A query or a mutation runs on gqlgen's goroutine, and leaves its one response in the buffer.
	responses := make(chan *graphql.Response, 1)
	send := func(payload []byte) bool {
		select {
		case responses <- gqlgenResponse(payload):
			return true
		case <-ctx.Done():
			return false
		}
	}
	start := sync.OnceFunc(func() {
		if op.Kind() == ast.Subscription {
			go func() {
				defer close(responses)
				if err := h.runSubscription(ctx, op, send); err != nil {
					send(err.json())
				}
			}()
			return
		}
		defer close(responses)
		if err := h.run(ctx, op, func(p graph.Payload) bool { responses <- gqlgenResponse(p.JSON); return false }); err != nil {
			responses <- &graphql.Response{Errors: err.errors}
		}
	})
	return func(ctx context.Context) *graphql.Response {
		start()
		response := <-responses
		if response != nil {
			// gqlgen replaces a response's extensions with the registered ones.
			for key, extension := range response.Extensions {
				if graphql.GetExtension(ctx, key) == nil {
					graphql.RegisterExtension(ctx, key, extension)
				}
			}
		}
		return response
	}
}

type requestKey struct{}

// WithClientAddress wraps gqlgen's handler, which tells a schema nothing of a request's sender.
func WithClientAddress(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, r)))
	})
}

// gqlgenClient returns an operation's sender. Without [WithClientAddress], the operation counts as a connection of its own.
func (h *handler) gqlgenClient(ctx context.Context, header http.Header) *client {
	c := &client{Request: auth.Request{Header: header, RequestID: newRequestID()}}
	c.Connection = c.RequestID
	if r, ok := ctx.Value(requestKey{}).(*http.Request); ok {
		c.Address, c.Connection = h.proxies.Client(r), r.RemoteAddr
	}
	return c
}

// prepareGqlgen applies the rules that need only a request's headers and parameters, which is all that gqlgen passes on.
func (h *handler) prepareGqlgen(ctx context.Context, c *client, oc *graphql.OperationContext) (op operation, err *requestError) {
	// gqlgen's transports may take a form from any site, so a foreign page's cookies sign nobody in, whatever the method.
	if r := (&http.Request{Header: oc.Headers}); h.origins.isForeign(r) {
		c.Header = withoutHeaders(r, "Cookie").Header
	}
	err = h.authenticate(ctx, c)
	if c.Header = oc.Headers; err != nil {
		return op, err
	}
	op, err = h.prepare(c, value.NewObject(
		value.Pair{Name: "query", Value: value.NewString(oc.RawQuery)},
		value.Pair{Name: "operationName", Value: value.NewString(oc.OperationName)},
		value.Pair{Name: "variables", Value: value.Marshal(oc.Variables)},
		value.Pair{Name: "extensions", Value: value.Marshal(oc.Extensions)},
	), graph.Whole)
	switch {
	case err != nil:
	case oc.DisableIntrospection && op.Introspects():
		err = newError(statusByMediaType, document.ValidationFailed, "Introspection is turned off.")
	case op.keyFromHeader && isWebSocket(oc.Headers):
		err = sharedKey()
	default:
		op.SetGqlgenContext(oc)
	}
	return op, err
}

func gqlgenResponse(payload []byte) *graphql.Response {
	response := &graphql.Response{}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	_ = decoder.Decode(response) // the gateway wrote it
	return response
}
