package transport

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"

	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/resolvers"
)

// WebSocket is what came of an upgrade: a connection, or else the head of the response that declined it.
type WebSocket struct {
	Conn     *websocket.Conn
	Declined Response
}

// OpenWebSocket asks for an upgrade to a subprotocol, on a new connection. ctx bounds only that. Limit bounds each message.
func OpenWebSocket(ctx context.Context, dial func(context.Context) (net.Conn, error), r Request, subprotocol string) (WebSocket, *resolvers.Error) {
	socket, err := dial(ctx)
	if err != nil {
		return WebSocket{}, connError(ctx, resolvers.Unsent, err)
	}
	// To net/http the connection is in the clear, since dial has seen to any TLS.
	client := &http.Client{
		Transport: &http.Transport{
			DialContext:       func(context.Context, string, string) (net.Conn, error) { return socket, nil },
			DisableKeepAlives: true, MaxResponseHeaderBytes: maxHead,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	conn, response, err := websocket.Dial(ctx, "ws://service"+r.Target, &websocket.DialOptions{ //nolint:bodyclose // Dial closes it
		HTTPClient: client, Host: r.Headers.Get("Host"), HTTPHeader: r.Headers.withoutHost(), Subprotocols: []string{subprotocol},
	})
	if err == nil && conn.Subprotocol() == subprotocol {
		conn.SetReadLimit(int64(r.Limit))
		return WebSocket{Conn: conn}, nil
	}
	if conn != nil {
		_ = conn.CloseNow()
	}
	if _ = socket.Close(); response == nil {
		return WebSocket{}, connError(ctx, resolvers.Unclear, WithoutURL(err))
	}
	return WebSocket{Declined: Response{Status: response.StatusCode, Header: response.Header}}, nil
}

func (h Headers) withoutHost() http.Header {
	header := make(http.Header, len(h))
	for _, line := range h {
		if line.Name != "Host" {
			header[line.Name] = append(header[line.Name], line.Value)
		}
	}
	return header
}

// WithoutURL takes the URL, which may hold a secret, out of an error of net/http's client.
func WithoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
