package server

import (
	"context"
	"crypto/tls"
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
	// coalescing is nil then too, and under TLS.
	coalescing *coalescingConn
	// subscriptions counts the open ones, which HTTP/2 lets exceed one.
	subscriptions atomic.Int64
}

type connectionKey struct{}

// withConnection is for [http.Server.ConnContext].
func withConnection(ctx context.Context, conn net.Conn) context.Context {
	c := &connection{Conn: limitedConn(conn)}
	if plain, ok := conn.(*connlimit.Conn); ok {
		c.coalescing, _ = plain.Conn.(*coalescingConn)
	}
	return context.WithValue(ctx, connectionKey{}, c)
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
		limitedConn(conn).Enter(connlimit.Reading, "")
	case http.StateIdle:
		limitedConn(conn).Enter(connlimit.Idle, "")
	default:
	}
}

func limitedConn(conn net.Conn) *connlimit.Conn {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	limited, _ := conn.(*connlimit.Conn)
	return limited
}

// expectBytes says that at least n bytes are about to be written to the connection.
func (c *connection) expectBytes(n int) {
	if c.coalescing != nil {
		c.coalescing.expected = n
	}
}

func tooManyConnections() *requestError {
	return newError(http.StatusServiceUnavailable, resolvers.Overloaded, "The gateway has no room for more connections or subscriptions.").after(time.Second)
}
