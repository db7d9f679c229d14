package server

import (
	"net/http"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// exchange is one HTTP request and its response.
//
// It stands in for gqlgen's POST, GET, SSE and multipart transports, which encode
// each payload a second time and cannot give the statuses and formats that clients expect.
type exchange struct {
	*version
	w      http.ResponseWriter
	r      *http.Request
	accept accept
	client client
	// answered is set with the first payload, and parts if more may follow.
	answered bool
	parts    *stream
	// lines backs the response's own header lines, which saves an allocation for each.
	lines struct{ requestID, contentType, contentLength [1]string }
}

func (v *version) newExchange(w http.ResponseWriter, r *http.Request) *exchange {
	x := &exchange{version: v, w: w, r: r, accept: parseAccept(r.Header["Accept"])}
	x.lines.requestID[0] = v.requestID(r)
	w.Header()[requestIDHeader] = x.lines.requestID[:]
	if r.Method == http.MethodGet {
		// The answer may be personal or degraded, and some CDNs keep whatever does not forbid it.
		w.Header().Set("Cache-Control", "no-store")
	}
	return x
}

func (v *version) serveOperations(w http.ResponseWriter, r *http.Request) {
	x := v.newExchange(w, r)
	if wrong := x.serve(); wrong != nil {
		x.refuse(wrong)
	}
}

// serve writes the response, or returns a refusal and writes nothing.
func (x *exchange) serve() *refusal {
	params, wrong := x.read()
	if wrong != nil {
		return wrong
	}
	if params.Kind() == value.List {
		return x.serveBatch(params)
	}

	delivery, parts := x.accept.parts()
	op, wrong := x.prepare(&x.client, params, delivery)
	switch {
	case wrong != nil:
		return wrong
	case op.Kind() == ast.Subscription:
		return x.subscribe(op)
	case op.Kind() == ast.Mutation && x.r.Method == http.MethodGet:
		return x.wrongMethod("POST", "Send mutations with POST.")
	case x.accept.plain == "" && parts == nil:
		return notAcceptable(mediaGraphQL, mediaJSON)
	}
	x.answer(op, parts)
	return nil
}

// read admits the request, and returns its parameters.
func (x *exchange) read() (params value.Value, wrong *refusal) {
	if x.r.Method != http.MethodPost && x.r.Method != http.MethodGet {
		return params, x.wrongMethod("GET, POST", "Send operations with POST or GET.")
	}
	if x.client, wrong = x.admit(x.r, x.lines.requestID[0]); wrong != nil {
		return params, wrong
	}
	return readParams(x.r, &x.Config.Limits)
}

func (x *exchange) wrongMethod(allowed, hint string) *refusal {
	x.w.Header().Set("Allow", allowed)
	return refuse(http.StatusMethodNotAllowed, badRequest, "%s", hint)
}

func notAcceptable(one, other string) *refusal {
	return refuse(http.StatusNotAcceptable, badRequest, "The Accept header must allow %s or %s.", one, other)
}

// answer runs a query or a mutation. One that turns out to have a single payload
// is answered plainly, if the client allows.
func (x *exchange) answer(op operation, parts *framing) {
	defer func() {
		// After a panic the heartbeat would write to a finished response, which ends the process.
		if x.parts != nil {
			x.parts.end("")
		}
	}()
	x.run(x.r.Context(), op, func(payload graph.Payload) bool {
		if !x.answered {
			x.answered = true
			x.returnHeaders(op.caller)
			if payload.Last && x.accept.plain != "" {
				x.respond(http.StatusOK, payload.JSON)
				return false
			}
			x.parts = x.openStream(parts, nil)
		}
		return x.parts.send(payload.JSON)
	})
	switch {
	case x.parts != nil:
		x.parts.end(parts.closing)
	case !x.answered:
		x.respond(http.StatusGatewayTimeout, unanswered(op).json())
	}
}

// unanswered stands in for the answer of an operation whose context ended first.
// Mostly the client has gone, but a program that embeds the gateway may have set a deadline.
func unanswered(op operation) *refusal {
	code := resolvers.Timeout
	if op.Kind() == ast.Mutation {
		code = resolvers.OutcomeUnknown
	}
	return refuse(http.StatusGatewayTimeout, code, "The request was cancelled before it had an answer.")
}
