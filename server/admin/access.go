package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/mainstay/mainstay/internal/config"
)

// authorized lets a request through when it has admin.token or, if there is none,
// when it comes straight from this machine. Another site's page never gets through.
func (h *Handler) authorized(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch token := h.project.Load().Config.Admin.Token.Value(); {
		case isCrossSite(r):
			writeError(w, http.StatusForbidden, "The admin port does not answer other sites' pages.")
		case token == "" && !isLocal(r):
			writeError(w, http.StatusForbidden, "Without admin.token, the admin port answers only this machine, at localhost or a loopback address, and not through a proxy.")
		case token != "" && !hasToken(r, token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeError(w, http.StatusUnauthorized, "The admin token is missing or wrong.")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isCrossSite judges by Sec-Fetch-Site and Origin. net/http would let any GET
// pass, but here even reads are private.
func isCrossSite(r *http.Request) bool {
	asWrite := *r
	asWrite.Method = http.MethodPost
	return new(http.CrossOriginProtection).Check(&asWrite) != nil
}

// isLocal checks Host as well as the peer, because a site can point its own
// name at 127.0.0.1 and so become its own origin on this port.
func isLocal(r *http.Request) bool {
	proxied := r.Header.Get("Forwarded") != "" || r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("X-Real-Ip") != ""
	return !proxied && isLoopback(r.RemoteAddr) && isLoopback(r.Host)
}

func isLoopback(hostPort string) bool {
	return config.IsLoopback((&url.URL{Host: hostPort}).Hostname())
}

func hasToken(r *http.Request, token string) bool {
	scheme, shown, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Hashes are compared, so that the time taken does not tell the token's length.
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(shown))
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(want[:], got[:]) == 1
}
