package graphql

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// upgrade opens a WebSocket, and returns the headers that it sent. With no
// socket, the error is nil if the service simply does not speak graphql-transport-ws.
func (q *request) upgrade(ctx context.Context, message *upstream.Request) (*websocket.Conn, transport.Headers, *resolvers.Error) {
	ctx, cancel := context.WithTimeout(ctx, q.resolver.field.TimeoutFor(true)/2) // the rest is for SSE
	defer cancel()
	service, get := q.resolver.service, *message
	get.ContentType = ""
	socket, sent, failure := service.OpenWebSocket(ctx, &get, "graphql-transport-ws")
	if declined := socket.Declined; isRefusal(declined.Status) {
		failure = service.FromStatus(declined.Status, declined.Header)
		failure.Cause = fmt.Errorf("the WebSocket was refused with status %d", declined.Status)
	}
	return socket.Conn, sent, failure
}

// overWebSocket subscribes as graphql-transport-ws says. The socket carries nothing else, and closes when ctx ends.
func (q *request) overWebSocket(ctx context.Context, socket *websocket.Conn, sent transport.Headers, message *upstream.Request) (stream, *resolvers.Error) {
	if err := start(ctx, socket, sent, message.Body); err != nil {
		_ = socket.CloseNow()
		return nil, q.socketError(message, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close(websocket.StatusNormalClosure, "") })
	return func(yield func([]byte, *resolvers.Error) bool) {
		defer cancel()
		for {
			// A read whose context ends would drop the connection before the service is told.
			switch kind, payload, err := receive(context.WithoutCancel(ctx), socket); {
			case err != nil:
				yield(nil, q.socketError(message, err))
			case kind == "error":
				yield(value.NewObject(value.Pair{Name: "errors", Value: payload}).AppendJSON(nil), nil)
			case kind == "next" && yield(payload.AppendJSON(nil), nil), kind != "next" && kind != "complete":
				continue
			}
			return
		}
	}, nil
}

// start initialises the connection and sends the operation.
func start(ctx context.Context, socket *websocket.Conn, sent transport.Headers, operation string) error {
	if err := send(ctx, socket, `{"type":"connection_init","payload":`+initPayload(sent).String()+`}`); err != nil {
		return err
	}
	kind, _, err := receive(ctx, socket)
	if err != nil {
		return err
	} else if kind != "connection_ack" {
		return fmt.Errorf("the service answered connection_init with %.40q", kind)
	}
	return send(ctx, socket, `{"type":"subscribe","id":"1","payload":`+operation+`}`)
}

// initPayload repeats the headers. Browsers cannot set them on a WebSocket, so
// most servers read credentials from this payload, and Hasura from its `headers`.
func initPayload(sent transport.Headers) value.Value {
	header := http.Header{}
	for _, h := range sent {
		if h.Name != "Host" && h.Name != "Accept" && h.Name != "Accept-Encoding" {
			header.Add(h.Name, h.Value)
		}
	}
	headers := resolvers.HeaderValue(header)
	return headers.With(value.Pair{Name: "headers", Value: headers})
}

func send(ctx context.Context, socket *websocket.Conn, message string) error {
	return socket.Write(ctx, websocket.MessageText, []byte(message))
}

// receive returns the next message that is no ping or pong.
func receive(ctx context.Context, socket *websocket.Conn) (kind string, payload value.Value, _ error) {
	for {
		_, text, err := socket.Read(ctx)
		if err != nil {
			return "", payload, err
		}
		message, err := value.Parse(text)
		if kind = message.Get("type").Text(); kind == "ping" {
			err = send(ctx, socket, `{"type":"pong"}`)
		}
		if err != nil || kind != "ping" && kind != "pong" {
			return kind, message.Get("payload"), err
		}
	}
}

// socketError returns the error for a WebSocket that failed. The protocol's close codes are 4000 plus an HTTP status.
func (q *request) socketError(message *upstream.Request, err error) *resolvers.Error {
	service := q.resolver.service
	closed, ok := errors.AsType[websocket.CloseError](err)
	if !ok {
		return service.StreamBroke(err)
	}
	cause := fmt.Errorf("the service closed the WebSocket with %d %s", closed.Code, service.Excerpt(message, closed.Reason))
	if status := int(closed.Code) - 4000; status/100 == 4 && isRefusal(status) {
		failure := service.FromStatus(status, nil)
		failure.Cause = cause
		return failure
	}
	return service.StreamBroke(cause)
}
