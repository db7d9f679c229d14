package server

import (
	"net/http"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/internal/connlimit"
)

// exchange is one HTTP request and its response.
//
// It replaces gqlgen's POST, GET, SSE and multipart transports, which encode
// each payload a second time and cannot give the statuses and formats that clients expect.
type exchange struct {
	*handler
	w          http.ResponseWriter
	r          *http.Request
	accept     accept
	client     client
	connection *connection
	returned   resolvers.Returned
	// message is set for a body that is large, or of unknown size.
	message *message
	// parts is set when the response is a stream of payloads.
	parts *stream
}

func (h *handler) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{handler: h, w: w, r: r, accept: parseAccept(r.Header["Accept"]), connection: connectionOf(r.Context())}
	if x.client = h.newClient(r); !h.origins.isForeignGet(r) {
		x.client.returned = &x.returned
	}
	w.Header()[requestIDHeader] = []string{x.client.RequestID}
	if r.Method == http.MethodGet {
		// The answer may be personal or degraded, and some CDNs keep whatever does not forbid it.
		w.Header().Set("Cache-Control", "no-store")
	}
	return x
}

func (h *handler) serveOperations(w http.ResponseWriter, r *http.Request) {
	x := h.newExchange(w, r)
	defer func() { x.message.release() }()
	if err := x.serve(); err != nil {
		x.writeError(err)
	}
}

// serve writes the response, or returns an error and writes nothing.
func (x *exchange) serve() *requestError {
	params, err := x.read()
	if err != nil {
		return err
	}
	if !x.connection.Enter(connlimit.Running, x.client.account()) {
		return tooManyConnections()
	}
	if params.Kind() == value.List {
		return x.serveBatch(params)
	}

	delivery, parts := x.accept.parts()
	op, err := x.prepare(&x.client, params, delivery)
	switch {
	case err != nil:
		return err
	case op.Kind() == ast.Subscription:
		return x.subscribe(op)
	case op.Kind() == ast.Mutation && x.r.Method == http.MethodGet:
		return x.methodNotAllowed("POST", "Send mutations with POST.")
	case x.accept.jsonType == "" && parts == nil:
		return notAcceptable(mediaGraphQL, mediaJSON)
	}
	x.answer(op, parts)
	return nil
}

// read admits the request, and returns its parameters.
func (x *exchange) read() (params value.Value, err *requestError) {
	if x.r.Method != http.MethodPost && x.r.Method != http.MethodGet {
		return params, x.methodNotAllowed("GET, POST", "Send operations with POST or GET.")
	}
	if err = x.admit(x.r.Context(), &x.client); err != nil {
		return params, err
	}
	return x.readParams()
}

func (x *exchange) methodNotAllowed(allowed, hint string) *requestError {
	x.w.Header().Set("Allow", allowed)
	return newError(http.StatusMethodNotAllowed, badRequest, "%s", hint)
}

func notAcceptable(one, other string) *requestError {
	return newError(http.StatusNotAcceptable, badRequest, "The Accept header must allow %s or %s.", one, other)
}

// answer runs a query or a mutation. One that turns out to have a single payload
// is answered as plain JSON, if the client allows.
func (x *exchange) answer(op operation, parts *framing) {
	defer func() {
		// After a panic the heartbeat would write to a finished response, which ends the process.
		if x.parts != nil {
			x.parts.end("")
		}
	}()
	err := x.run(x.r.Context(), op, func(payload graph.Payload) bool {
		if x.parts == nil {
			x.returned.MoveTo(x.w.Header())
			if payload.Last && x.accept.jsonType != "" {
				x.respondWhole(payload, op.caller)
				return false
			}
			x.parts = x.openStream(parts, nil)
		}
		return x.parts.send(payload.JSON)
	})
	switch {
	case x.parts != nil && err != nil:
		x.parts.fail(err)
	case x.parts != nil:
		x.parts.end(parts.closing)
	case err != nil:
		x.returned.MoveTo(x.w.Header())
		x.respond(err.status, err.json())
	}
}
