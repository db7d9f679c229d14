package gateway

import "github.com/99designs/gqlgen/graphql"

// ExecutableSchema returns the gateway as a schema for gqlgen's own handler, transports
// and extensions. It follows reloads.
//
// Everything from the executor down applies, and so do `auth`, `documents.only` and
// idempotency keys. What needs the HTTP request itself does not: `rateLimit`, `origins`,
// the cross-site checks, `limits.body`, shedding under saturation and `returnHeaders`.
// gqlgen validates a query before the gateway's limits see it, and @defer and @stream are ignored.
func (g *Gateway) ExecutableSchema() graphql.ExecutableSchema { return g.server.ExecutableSchema() }
