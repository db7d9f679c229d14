package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/internal/wait"
	"github.com/mainstay/mainstay/server/internal/connlimit"
)

// protocol is a WebSocket subprotocol, with its names for three types of message.
type protocol struct{ name, subscribe, stop, next string }

var (
	currentProtocol = protocol{"graphql-transport-ws", "subscribe", "complete", "next"}
	legacyProtocol  = protocol{"graphql-ws", "start", "stop", "data"}
)

// The close codes of the graphql-transport-ws protocol.
const (
	closeBadRequest     websocket.StatusCode = 4400
	closeNotInitialised websocket.StatusCode = 4401
	closeForbidden      websocket.StatusCode = 4403 // clients connect again, with a new token
	closeInitTimeout    websocket.StatusCode = 4408
	closeDuplicateID    websocket.StatusCode = 4409
	closeSecondInit     websocket.StatusCode = 4429
)

const pingInterval = 15 * time.Second

// serveSocket upgrades a request, and reads messages until the connection closes.
func (h *handler) serveSocket(w http.ResponseWriter, r *http.Request) {
	r, refused := h.origins.checkHandshake(r)
	if refused != nil {
		h.newExchange(w, r).writeError(refused)
		return
	}
	h.sockets.Add(1)
	defer h.sockets.Done()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{
		Subprotocols:       []string{currentProtocol.name, legacyProtocol.name},
		InsecureSkipVerify: true, // checkHandshake has checked the origin
	})
	if err != nil {
		return // Accept has answered
	}
	conn.SetReadLimit(-1) // read has its own, whose error names the setting
	s := &session{Server: h.Server, conn: conn, protocol: legacyProtocol, handshake: r.Clone(r.Context()), running: map[string]*socketOperation{}}
	s.budget = h.Engine.NewBudget()
	s.budget.Renew()
	if conn.Subprotocol() == currentProtocol.name {
		s.protocol = currentProtocol
	}
	defer s.closeNow(websocket.StatusInternalError, "The connection failed.")
	go wait.Every(r.Context(), pingInterval, s.ping)
	for _, ctx := range [...]context.Context{s.stopping, r.Context()} {
		defer context.AfterFunc(ctx, func() { s.closeWhenAnswered(shuttingDown()) })()
	}
	s.initTimer = time.AfterFunc(h.Config.Limits.RequestTime, func() {
		s.closeNow(closeInitTimeout, "No connection_init came in time (limits.requestTime).")
	})
	defer s.initTimer.Stop()
	for s.read(h.pool, int64(h.Config.Limits.Body)) == nil { //nolint:revive // read handles each message
	}
}

// read reads and handles one message. It returns an error once the connection is closed.
func (s *session) read(pool *budget.Pool, limit int64) error {
	_, reader, err := s.conn.Reader(context.Background())
	if err != nil {
		return err
	}
	m := newMessage(pool)
	defer m.release() // An operation is charged for what it keeps.
	if err := m.read(reader, limit); err != nil {
		return err
	}
	if int64(m.size) > limit {
		s.closeNow(websocket.StatusMessageTooBig, "The message is larger than %d bytes (limits.body).", limit)
	} else if refusal := m.refused(); refusal != nil {
		s.closeWhenAnswered(refusal)
	} else if message, err := value.Parse(m.text); err != nil {
		s.closeNow(closeBadRequest, "The message could not be read: %v.", err)
	} else {
		s.handle(message.Get("type").Text(), message.Get("id"), message.Get("payload"))
	}
	return nil
}

func (s *session) handle(messageType string, id, payload value.Value) {
	hasID, hasPayload := id.Kind() == value.String && id.Text() != "", payload.Kind() == value.Object
	switch {
	case messageType == "connection_init" && (hasPayload || payload.IsNull()):
		s.initialise(payload)
	case messageType == s.protocol.subscribe && hasID && hasPayload:
		s.subscribe(id.Text(), payload)
	case messageType == s.protocol.stop && hasID:
		s.stopOperation(id.Text())
	case messageType == "ping" && hasPayload:
		s.write("pong", "", payload.AppendJSON(nil))
	case messageType == "ping":
		s.write("pong", "", nil)
	case messageType == "connection_terminate" && s.protocol == legacyProtocol:
		s.closeNow(websocket.StatusNormalClosure, "")
	case messageType != "pong":
		s.closeNow(closeBadRequest, "The message is not part of the protocol.")
	}
}

// initialise takes the credentials in connection_init, where a browser has to put them. It takes
// no other header from there, since a proxy that sets or removes one never sees the message.
func (s *session) initialise(payload value.Value) {
	if s.initialised {
		s.closeNow(closeSecondInit, "Too many initialisation requests")
		return
	}
	s.initTimer.Stop()
	h := s.current.Load()
	c := h.newClient(s.handshake)
	for _, headers := range [...]value.Value{payload, payload.Get("headers")} {
		for name, line := range headers.Members() {
			if name = http.CanonicalHeaderKey(name); line.IsNull() || name != "Authorization" && name != drillHeader {
				continue
			}
			text := strings.TrimSpace(line.Text())
			if line.Kind() != value.String || len(text) > maxHeaderBytes || !httpguts.ValidHeaderFieldValue(text) {
				s.closeFor(s.refused(&c, invalidRequest("%s in connection_init is not a valid header line.", name)))
				return
			}
			s.handshake.Header.Set(name, text)
		}
	}
	if err := h.admit(s.handshake.Context(), &c); err != nil {
		s.closeFor(s.refused(&c, err))
		return
	}
	s.signedIn = !c.identity.Claims.IsNull()
	connectionOf(s.handshake.Context()).Enter(connlimit.Streaming, c.account())
	s.initialised = s.write("connection_ack", "", nil)
	if s.protocol == legacyProtocol && s.write("ka", "", nil) {
		go wait.Every(s.handshake.Context(), pingInterval, func() { s.write("ka", "", nil) })
	}
}

// write sends a message, whose id and payload may be empty, and reports whether the client is
// still there. Nothing is queued: a client that has stopped reading blocks the write, and is dropped.
func (s *session) write(messageType, id string, payload []byte) bool {
	s.writing.Lock()
	defer s.writing.Unlock()
	text := value.AppendString(append(make([]byte, 0, len(id)+len(payload)+64), `{"type":`...), messageType)
	if id != "" {
		text = value.AppendString(append(text, `,"id":`...), id)
	}
	if payload != nil {
		text = append(append(text, `,"payload":`...), payload...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout*time.Duration(1+len(text)/writeChunk))
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageText, append(text, '}')) == nil
}

// ping drops a client that does not answer.
func (s *session) ping() {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	if s.conn.Ping(ctx) != nil {
		_ = s.conn.CloseNow()
	}
}
