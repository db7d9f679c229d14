package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/documents"
	"github.com/mainstay/mainstay/server/internal/auth"
	"github.com/mainstay/mainstay/server/internal/connlimit"
)

// session is one WebSocket and its operations. Each is admitted by the
// project loaded last, so a reload's rules apply to open connections too.
type session struct {
	*Server
	conn     *websocket.Conn
	protocol protocol
	// handshake is the upgrade request, with the credentials of connection_init.
	handshake   *http.Request
	initTimer   *time.Timer
	initialised bool
	// signedIn is set if the client was signed in at connection_init.
	signedIn bool

	// mu is also held while an operation's message is written. So nothing is sent under an id
	// that has been freed, and a client that has stopped reading can start nothing more.
	mu         sync.Mutex
	running    map[string]*socketOperation // by id
	closing    bool
	unanswered sync.WaitGroup // the running queries and mutations
	// budget is shared by all its operations.
	budget *budget.Budget
	// writing is held while a message is copied and sent, so a client that stops reading has one copy waiting.
	writing sync.Mutex
}

type socketOperation struct {
	operation
	cancel context.CancelFunc
}

// subscribe starts an operation of any kind.
func (s *session) subscribe(id string, params value.Value) {
	s.mu.Lock()
	inUse, open := s.running[id] != nil, len(s.running)
	s.mu.Unlock()
	if !s.initialised {
		s.closeNow(closeNotInitialised, "Unauthorized")
		return
	} else if inUse {
		s.closeNow(closeDuplicateID, "Subscriber for %s already exists", id)
		return
	}
	h, op := s.current.Load(), &socketOperation{}
	c := h.newClient(s.handshake)
	err := h.admit(s.handshake.Context(), &c)
	if err == nil && s.signedIn && c.identity.Claims.IsNull() {
		err = unauthenticated(auth.ErrExpired) // The handshake's cookie is old. The browser may have a newer one.
	}
	if err == nil {
		c.budget, c.messageSize = s.budget, params.Retained()
		op.operation, err = h.prepare(&c, params, graph.Whole)
	}
	switch {
	case err == nil && op.keyFromHeader:
		s.write("error", id, s.refused(&c, sharedKey()).errorsJSON())
	case err == nil && open >= h.Config.Limits.Subscriptions:
		s.write("error", id, s.refused(&c, h.tooManySubscriptions()).errorsJSON())
	case err == nil:
		s.start(h, id, op)
	case err.status == http.StatusUnauthorized:
		s.closeWhenAnswered(s.refused(&c, err)) // the client then sends the operation again, with a new token
	case err.code() == documents.NotFound: // clients look for this one in a result
		s.write(s.protocol.next, id, s.refused(&c, err).json())
		s.write("complete", id, nil)
	default:
		s.write("error", id, s.refused(&c, err).errorsJSON())
	}
}

// start ignores an operation while the connection is closing. Its client sends it again on the next one.
func (s *session) start(h *handler, id string, op *socketOperation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || op.Kind() == ast.Mutation && !connectionOf(s.handshake.Context()).Enter(connlimit.Running, "") {
		return
	}
	ctx, cancel := context.WithCancel(s.handshake.Context())
	s.running[id], op.cancel = op, cancel
	send := func(payload []byte) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.running[id] == op && s.write(s.protocol.next, id, payload)
	}
	if op.Kind() != ast.Subscription {
		s.unanswered.Go(func() { s.finish(id, op, s.run(ctx, op.operation, func(p graph.Payload) bool { return send(p.JSON) })) })
		return
	}
	go func() {
		if err := h.runSubscription(ctx, op.operation, send); err != nil && err.code() != resolvers.Internal {
			s.closeWhenAnswered(err) // after a "complete" or an "error", the client would not subscribe again
		} else if s.handshake.Context().Err() == nil {
			s.finish(id, op, err)
		}
	}()
}

// finish sends an operation's last message, unless the operation has been stopped.
func (s *session) finish(id string, op *socketOperation, err *requestError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running[id] != op {
		return
	}
	if s.remove(id); err != nil {
		s.write("error", id, err.errorsJSON())
	} else {
		s.write("complete", id, nil)
	}
}

// stopOperation stops an operation at its client's request. Its id is free at once.
func (s *session) stopOperation(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remove(id) && s.protocol == legacyProtocol {
		s.write("complete", id, nil)
	}
}

func (s *session) remove(id string) bool {
	op, ok := s.running[id]
	if ok {
		delete(s.running, id)
		op.cancel()
	}
	return ok
}

// closeWhenAnswered closes the connection once its queries and mutations have
// their answers, because a client that connects again resends the unanswered ones.
func (s *session) closeWhenAnswered(why *requestError) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.closing = true
		go func() { s.unanswered.Wait(); s.closeFor(why) }()
	}
}

func (s *session) closeFor(why *requestError) {
	code := websocket.StatusServiceRestart
	switch {
	case why.status == http.StatusUnauthorized:
		code = closeForbidden
	case why.status == http.StatusBadRequest:
		code = closeBadRequest
	case why.retryAfter > 0:
		code = websocket.StatusTryAgainLater
	}
	s.closeNow(code, "%s", why.errors[0].Message)
}

// closeNow stops all operations and closes the connection. Each running mutation
// first gets an error, so that its client neither resends it nor takes it for not done.
func (s *session) closeNow(code websocket.StatusCode, format string, args ...any) {
	s.mu.Lock()
	s.closing = true
	for id, op := range s.running {
		if s.remove(id); op.Kind() == ast.Mutation {
			s.write("error", id, op.cancelled().errorsJSON())
		}
	}
	s.mu.Unlock()
	reason := fmt.Sprintf(format, args...)
	_ = s.conn.Close(code, strings.ToValidUTF8(reason[:min(len(reason), 123)], "")) // a close frame holds no more
}
