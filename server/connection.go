package server

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/internal/connlimit"
)

// connection is what the requests of one connection share.
type connection struct {
	// Conn is nil under another program's http.Server.
	*connlimit.Conn
	// subscriptions counts the open ones, which HTTP/2 lets exceed one.
	subscriptions atomic.Int64
}

type connectionKey struct{}

// withConnection is for [http.Server.ConnContext].
func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{Conn: connlimit.Of(conn)})
}

func connectionOf(ctx context.Context) *connection {
	if c, ok := ctx.Value(connectionKey{}).(*connection); ok {
		return c
	}
	return &connection{}
}

// trackState is for [http.Server.ConnState].
func trackState(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateActive:
		connlimit.Of(conn).Enter(connlimit.Reading, "")
	case http.StateIdle:
		connlimit.Of(conn).Enter(connlimit.Idle, "")
	default:
	}
}

func tooManyConnections() *requestError {
	return newError(http.StatusServiceUnavailable, resolvers.Overloaded, "The gateway has no room for more connections or subscriptions.").after(time.Second)
}
