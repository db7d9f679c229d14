package server

import (
	"net/http"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/resolvers/value"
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
func (x *exchange) serve() (wrong *refusal) {
	if x.r.Method != http.MethodPost && x.r.Method != http.MethodGet {
		x.w.Header().Set("Allow", "GET, POST")
		return refuse(http.StatusMethodNotAllowed, badRequest, "Send operations with POST or GET.")
	}
	if x.client, wrong = x.admit(x.r, x.lines.requestID[0]); wrong != nil {
		return wrong
	}
	params, wrong := readParams(x.r, &x.Config.Limits)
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
		x.w.Header().Set("Allow", "POST")
		return refuse(http.StatusMethodNotAllowed, badRequest, "Send mutations with POST.")
	case x.accept.plain == "" && parts == nil:
		return notAcceptable(mediaGraphQL, mediaJSON)
	}
	x.answer(op, parts)
	return nil
}

func notAcceptable(one, other string) *refusal {
	return refuse(http.StatusNotAcceptable, badRequest, "The Accept header must allow %s or %s.", one, other)
}

// answer runs a query or a mutation. One that turns out to have a single payload
// is answered plainly, if the client allows.
func (x *exchange) answer(op operation, parts *framing) {
	var out *stream
	x.run(x.r.Context(), op, func(payload graph.Payload) bool {
		if out == nil {
			x.returnHeaders(op.caller)
			if payload.Last && x.accept.plain != "" {
				x.respond(http.StatusOK, payload.JSON)
				return false
			}
			out = x.openStream(parts, nil)
		}
		return out.send(payload.JSON)
	})
	if out != nil {
		out.end(parts.closing)
	}
}
