package server

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/auth"
)

// session is one WebSocket. gqlgen's transport speaks the protocol, in both its
// versions, and the session is the executor that it calls. Each operation is
// admitted afresh by the project loaded last, so an old connection escapes no new rule.
type session struct {
	*Server
	socket *socket
	// handshake is the upgrade request, with the credentials of connection_init.
	handshake *http.Request

	mu      sync.Mutex
	running map[string]bool // by id
	leaving bool
	// answering counts the queries and mutations, which a closing session waits for.
	answering sync.WaitGroup
}

func (h *handler) serveSocket(w http.ResponseWriter, r *http.Request) {
	r, err := h.origins.checkHandshake(r)
	if err != nil {
		h.newExchange(w, r).writeError(err)
		return
	}
	h.sockets.Add(1)
	defer h.sockets.Done()
	conn, acceptErr := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{currentProtocol, "graphql-ws"},
		InsecureSkipVerify: true, // checkHandshake has checked the origin
	})
	if acceptErr != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(-1) // the socket has its own
	s := &session{
		Server: h.Server, handshake: r, running: map[string]bool{},
		socket: &socket{conn: conn, limit: int64(h.Config.Limits.Body)},
	}
	defer s.socket.Close()
	go s.socket.watch(r.Context())
	defer context.AfterFunc(s.stopping, func() { s.leave(shuttingDown()) })()
	late := time.AfterFunc(h.Config.Limits.RequestTime, func() {
		s.socket.close(closeInitTimeout, "No connection_init came in time (limits.requestTime).")
	})
	defer late.Stop()

	transport.Websocket{
		Implementation:        s.socket,
		KeepAlivePingInterval: pingEvery,
		ErrorFunc: func(context.Context, error) {
			// Unless the connection is gone already, gqlgen has met a message that it does not know.
			s.socket.close(closeBadRequest, "The message is not part of the protocol.")
		},
		InitFunc: func(ctx context.Context, _ transport.InitPayload) (context.Context, *transport.InitPayload, error) {
			late.Stop()
			return ctx, nil, s.open()
		},
	}.Do(w, r, s)
}

// open takes the credentials in connection_init, where a browser has to put them.
// It takes no other header from there: a proxy that vouches for one never sees the message.
func (s *session) open() error {
	s.handshake = s.handshake.Clone(s.handshake.Context())
	payload := s.socket.message.Get("payload")
	for _, headers := range [...]value.Value{payload, payload.Get("headers")} {
		for name, line := range headers.Members() {
			if name = http.CanonicalHeaderKey(name); line.IsNull() || name != "Authorization" && name != drillHeader {
				continue
			}
			text := strings.TrimSpace(line.Text())
			if line.Kind() != value.String || len(text) > maxHeaderBytes || !httpguts.ValidHeaderFieldValue(text) {
				return s.reject(invalidRequest("%s in connection_init is not a valid header line.", name))
			}
			s.handshake.Header.Set(name, text)
		}
	}
	if _, err := s.current.Load().admit(s.handshake, ""); err != nil {
		return s.reject(err)
	}
	return nil
}

func (s *session) reject(err *requestError) error {
	s.opts.Observer.Refused(err.code())
	s.leave(err)
	return err.errors
}

// leave closes the connection once its queries and mutations have their answers.
// A client would send the unanswered ones again.
func (s *session) leave(why *requestError) {
	s.mu.Lock()
	s.leaving = true
	s.mu.Unlock()
	s.answering.Wait()

	code := websocket.StatusServiceRestart
	switch {
	case why.status == http.StatusUnauthorized:
		code = closeForbidden
	case why.status == http.StatusBadRequest:
		code = closeBadRequest
	case why.retryAfter > 0:
		code = websocket.StatusTryAgainLater
	}
	s.socket.close(code, why.errors[0].Message)
}

// message is an operation that came over the socket.
type message struct {
	operation
	id       string
	identity auth.Identity
}

const messageKey = "mainstay"

// CreateOperationContext implements [graphql.GraphExecutor] for the message just read.
func (s *session) CreateOperationContext(context.Context, *graphql.RawParams) (*graphql.OperationContext, gqlerror.List) {
	m, err := s.begin(s.socket.message.Get("id").Text(), s.socket.message.Get("payload"))
	if err != nil {
		s.opts.Observer.Refused(err.code())
		return nil, err.errors
	}
	opCtx := &graphql.OperationContext{
		RecoverFunc: func(_ context.Context, recovered any) error { return s.panicked(m.operation, recovered).errors[0] },
	}
	opCtx.Stats.SetExtension(messageKey, m)
	return opCtx, nil
}

func (s *session) begin(id string, params value.Value) (*message, *requestError) {
	h := s.current.Load()
	c, err := h.admit(s.handshake, h.requestID(s.handshake))
	if err != nil {
		if err.status == http.StatusUnauthorized {
			s.leave(err) // the client then sends the operation again, with a new token
		}
		return nil, err
	}
	op, err := h.prepare(&c, params, graph.Whole)
	if err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.running[id]:
		s.socket.close(closeDuplicateID, "Subscriber for "+id+" already exists")
		return nil, invalidRequest("The id is in use.")
	case s.leaving:
		return nil, newError(http.StatusServiceUnavailable, resolvers.Unavailable, "The connection is closing. Connect again.")
	case op.keyFromHeader:
		return nil, sharedKey()
	case len(s.running) >= h.Config.Limits.Subscriptions:
		return nil, h.tooManySubscriptions()
	}
	s.running[id] = true
	if op.Kind() != ast.Subscription {
		s.answering.Add(1)
	}
	return &message{operation: op, id: id, identity: c.identity}, nil
}

// DispatchOperation implements [graphql.GraphExecutor]. It sends the payloads
// itself, so that they are not encoded again, and leaves gqlgen the "complete".
func (s *session) DispatchOperation(ctx context.Context, opCtx *graphql.OperationContext) (graphql.ResponseHandler, context.Context) {
	m, _ := opCtx.Stats.GetExtension(messageKey).(*message)
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, m.id)
	}()
	send := func(payload []byte) bool { return s.socket.next(m.id, payload) }

	if m.Kind() != ast.Subscription {
		defer func() { context.AfterFunc(ctx, s.answering.Done) }() // ctx ends once "complete" is sent
		s.run(ctx, m.operation, func(payload graph.Payload) bool { return send(payload.JSON) })
	} else if cut := s.runSubscription(ctx, m.operation, m.identity, send); cut != nil {
		s.leave(cut) // before the "complete", after which a client would not subscribe again
	}
	return graphql.OneShot(nil), ctx
}

// DispatchError implements [graphql.GraphExecutor].
func (*session) DispatchError(_ context.Context, errs gqlerror.List) *graphql.Response {
	return &graphql.Response{Errors: errs}
}
