package upstream

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// OpenWebSocket upgrades a connection of its own to one of the service's instances. The results are those of
// [transport.OpenWebSocket], and the request's headers. A refusal counts against no instance, since the service may have no WebSockets.
func (s *Service) OpenWebSocket(ctx context.Context, r *Request, subprotocol string) (socket transport.WebSocket, sent transport.Headers, _ *resolvers.Error) {
	err := s.Try(ctx, func(in *Instance) (failed bool, err *resolvers.Error) {
		sent = s.appendHeaders(ctx, nil, r, in)
		socket, err = transport.OpenWebSocket(ctx, in.dialHTTP1, transport.Request{Target: in.target(r), Headers: sent, Limit: s.ReplyLimit}, subprotocol)
		return unreachable(err), err
	})
	return socket, sent, err
}

// StreamBroke returns the error for a stream of events that could not be read on.
func (s *Service) StreamBroke(cause error) *resolvers.Error {
	if errors.Is(cause, bufio.ErrTooLong) || errors.Is(cause, websocket.ErrMessageTooBig) {
		return transport.TooLarge(s.ReplyLimit)
	}
	return resolvers.Wrap(resolvers.Unavailable, fmt.Errorf("the stream broke: %w", cause))
}
