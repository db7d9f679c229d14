package gateway

import (
	"net/http"

	"github.com/mainstay/mainstay/server"
)

// WithClientAddress wraps a gqlgen handler that serves [Gateway.ExecutableSchema], so that failures and
// calls are charged to the address and the connection that caused them. Without it, anonymous callers count as one.
func WithClientAddress(gqlgen http.Handler) http.Handler { return server.WithClientAddress(gqlgen) }
