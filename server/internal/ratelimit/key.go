package ratelimit

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"

	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// Account returns the account that rateLimit.key gives a caller, or "" if it gives none.
func (l *Limiter) Account(header http.Header, claims value.Value, issuer string) string {
	if l.key == nil {
		return ""
	}
	key, err := l.key.Eval(claims, expr.Env{Claims: claims, Headers: resolvers.HeaderValue(header)})
	if err != nil && !errors.Is(err, expr.ErrMissingClaim) {
		l.warnings.Do(func() { // the error may quote a header
			l.logger.Warn("rateLimit.key failed, so a caller is counted by its subject or address", "hint", "Make it give one value, or null.")
		})
	}
	if !key.Truthy() || key.Text() == "" {
		return ""
	}
	if l.key.Uses()&(expr.Claims|expr.Dot) == 0 {
		issuer = ""
	}
	// A key may be long, or a secret that does not belong in Redis.
	sum := sha256.Sum256([]byte(resolvers.Qualify(issuer, key.Text())))
	return "key:" + hex.EncodeToString(sum[:])
}
