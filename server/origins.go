package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/rs/cors"

	"github.com/mainstay/mainstay/resolvers"
)

// origins says which other sites' pages may call the gateway.
//
// No page outside it can mutate: a POST must be JSON, which a browser sends across
// sites only after a preflight; a GET runs no mutation; and a WebSocket's origin is checked.
type origins struct {
	// named allows the listed origins, with the visitor's cookies. It is nil when there are none.
	named *cors.Cors
	// public allows any origin, without them. It is nil unless "*" is listed.
	public *cors.Cors
}

func newOrigins(list []string) origins {
	allow := func(list []string, credentials bool) *cors.Cors {
		return cors.New(cors.Options{
			AllowedOrigins:   list,
			AllowCredentials: credentials,
			AllowedMethods:   []string{http.MethodGet, http.MethodPost},
			AllowedHeaders:   []string{"*"},
			ExposedHeaders:   []string{requestIDHeader, "Retry-After"},
			MaxAge:           600,
		})
	}
	var o origins
	named := slices.DeleteFunc(slices.Clone(list), func(origin string) bool { return origin == "*" })
	if len(named) > 0 {
		o.named = allow(named, true)
	}
	if len(named) < len(list) {
		o.public = allow([]string{"*"}, false)
	}
	return o
}

func (o origins) lists(r *http.Request) bool { return o.named != nil && o.named.OriginAllowed(r) }

// isForeign reports whether the browser says that a request comes from another origin's page, which is not listed.
func (o origins) isForeign(r *http.Request) bool {
	site := headerValue(r.Header, "Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && !o.lists(r)
}

// isForeignGet reports whether a request may neither use the visitor's cookies nor set them. Any page can send
// a GET. It could learn from its timing what the visitor's query found, or have the visitor's session replaced.
func (o origins) isForeignGet(r *http.Request) bool {
	return r.Method == http.MethodGet && o.isForeign(r)
}

// withCORS answers preflights, and marks responses for the origins that may read them.
func (h *handler) withCORS(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fromPage := headerValue(r.Header, "Origin") != ""
		if fromPage && h.origins.lists(r) {
			h.origins.named.ServeHTTP(w, r, next)
			return
		}
		if h.origins.isForeignGet(r) {
			r = withoutHeaders(r, "Cookie")
		}
		switch {
		case fromPage && h.origins.public != nil:
			h.origins.public.ServeHTTP(w, r, next)
		case fromPage && r.Method == http.MethodOptions:
			h.newExchange(w, r).writeError(foreignOrigin())
		default:
			next(w, r)
		}
	}
}

// checkHandshake applies the same rules to a WebSocket, for which browsers apply none.
func (o origins) checkHandshake(r *http.Request) (*http.Request, *requestError) {
	origin := headerValue(r.Header, "Origin")
	page, err := url.Parse(origin)
	switch {
	case origin == "", err == nil && strings.EqualFold(page.Host, r.Host), o.lists(r):
		return r, nil
	case o.public != nil:
		return withoutHeaders(r, "Cookie", "Authorization"), nil
	default:
		return r, foreignOrigin()
	}
}

func foreignOrigin() *requestError {
	return newError(http.StatusForbidden, resolvers.Forbidden, "This page's origin is not listed in the gateway's `origins` setting.")
}

func withoutHeaders(r *http.Request, headers ...string) *http.Request {
	r = r.Clone(r.Context())
	for _, name := range headers {
		r.Header.Del(name)
	}
	return r
}
