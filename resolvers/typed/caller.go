package typed

import (
	"context"
	"net/http"

	"github.com/mainstay/mainstay/resolvers"
)

func inputOf(ctx context.Context) *resolvers.Input {
	if in := invocationOf(ctx); in != nil {
		return &in.input
	}
	return &resolvers.Input{Caller: &resolvers.Caller{}}
}

// Header returns the client's request headers, which must not be changed.
func Header(ctx context.Context) http.Header { return inputOf(ctx).Caller.Header }

// Claims returns the claims of the caller's verified token, or nil when there is
// none. Numbers are [encoding/json.Number]s.
func Claims(ctx context.Context) map[string]any {
	claims, _ := inputOf(ctx).Caller.Claims.Any().(map[string]any)
	return claims
}

// Subject returns the subject of the caller's verified token, or "". It is unique only within one issuer.
func Subject(ctx context.Context) string { return inputOf(ctx).Caller.Subject }

// Callback returns the URL that ends an @async(finish: CALLBACK) mutation, or "".
func Callback(ctx context.Context) string { return inputOf(ctx).Callback }

// ReturnHeader adds a header line, such as a Set-Cookie, to the response. It has
// no effect once the response has begun to leave.
func ReturnHeader(ctx context.Context, name, line string) {
	switch in, name := invocationOf(ctx), http.CanonicalHeaderKey(name); {
	case in == nil:
	case name == "Set-Cookie" && !in.def.IsWrite():
		in.input.Caller.Returned.Renew(name, line)
	default:
		in.input.Caller.Returned.Add(name, line)
	}
}
