package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/internal/value"
)

// The close codes of the graphql-transport-ws protocol.
const (
	closeBadRequest  websocket.StatusCode = 4400
	closeForbidden   websocket.StatusCode = 4403 // clients connect again, with a new token
	closeInitTimeout websocket.StatusCode = 4408
	closeDuplicateID websocket.StatusCode = 4409
)

const (
	currentProtocol = "graphql-transport-ws"
	pingEvery       = 15 * time.Second
	maxCloseReason  = 123
)

// socket is the connection beneath gqlgen's WebSocket transport. It adds what that
// lacks: timeouts on writes, and sight of whole messages, since gqlgen drops a
// request's documentId and does not show its id.
type socket struct {
	conn *websocket.Conn
	// limit is the size of the largest message.
	limit int64
	// message is the last one read. gqlgen deals with each before it reads the next.
	message value.Value
}

// Accept implements [transport.WebsocketImplementation] for a connection that is open already.
func (s *socket) Accept(http.ResponseWriter, *http.Request, transport.WebsocketAcceptOptions) (transport.WebsocketConn, error) {
	return s, nil
}

// NextReader implements [transport.WebsocketConn].
func (s *socket) NextReader() (int, io.Reader, error) {
	kind, reader, err := s.conn.Reader(context.Background())
	if err != nil {
		return 0, nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, s.limit+1))
	if err != nil {
		return 0, nil, err
	}
	if int64(len(text)) > s.limit {
		s.close(websocket.StatusMessageTooBig, fmt.Sprintf("The message is larger than %d bytes (limits.body).", s.limit))
		return 0, nil, transport.ErrWebsocketClosed
	}
	if s.message, err = value.Parse(text); err != nil {
		s.close(closeBadRequest, fmt.Sprintf("The message could not be read: %v.", err))
		return 0, nil, transport.ErrWebsocketClosed
	}
	return int(kind), bytes.NewReader(text), nil
}

// WriteJSON implements [transport.WebsocketConn].
func (s *socket) WriteJSON(message any) error {
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return s.write(text)
}

// next sends an operation's payload as the graph wrote it, and reports whether the client is still there.
func (s *socket) next(id string, payload []byte) bool {
	head := `{"type":"data","id":`
	if s.Subprotocol() == currentProtocol {
		head = `{"type":"next","id":`
	}
	text := value.AppendString(append(make([]byte, 0, len(payload)+len(id)+64), head...), id)
	return s.write(append(append(append(text, `,"payload":`...), payload...), '}')) == nil
}

// write queues nothing. The connection closes under a client that has stopped reading.
func (s *socket) write(text []byte) error {
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout*time.Duration(1+len(text)/writeChunk))
	defer cancel()
	return s.conn.Write(ctx, websocket.MessageText, text)
}

// watch pings until ctx ends, and drops a client that has vanished.
func (s *socket) watch(ctx context.Context) {
	for ticks := time.Tick(pingEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		reply, cancel := context.WithTimeout(ctx, writeTimeout)
		if s.conn.Ping(reply) != nil {
			_ = s.Close()
		}
		cancel()
	}
}

// WriteClose implements [transport.WebsocketConn].
func (s *socket) WriteClose(code int, reason string) error {
	if code == transport.WebsocketCloseProtocolError {
		code = int(closeBadRequest)
	}
	s.close(websocket.StatusCode(code), reason)
	return nil
}

func (s *socket) close(code websocket.StatusCode, reason string) {
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxCloseReason)], "")
	_ = s.conn.Close(code, reason) // it is closed, whether or not the client answers
}

// Close implements [transport.WebsocketConn].
func (s *socket) Close() error { return s.conn.CloseNow() }

// Subprotocol implements [transport.WebsocketConn].
func (s *socket) Subprotocol() string { return s.conn.Subprotocol() }
