package server

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
)

const (
	idempotencyHeader = "Idempotency-Key"
	maxKeyLength      = 255
)

// idempotencyKey returns a mutation's key: its own, else the request's, else "".
// A key that cannot be read is refused, since its sender counts on it.
func idempotencyKey(req *request, header http.Header) (string, *requestError) {
	var key string
	switch own, lines := req.ownKey(), header[idempotencyHeader]; {
	case own.Kind() == value.String:
		key = own.Text()
	case !own.IsNull():
		return "", invalidRequest("extensions.idempotencyKey must be a string, not %s.", own.Kind())
	case len(lines) == 0:
		return "", nil
	case len(lines) > 1:
		return "", invalidRequest("The request has more than one Idempotency-Key header.")
	case strings.HasPrefix(lines[0], `"`):
		var err error
		if key, err = strconv.Unquote(lines[0]); err != nil {
			return "", invalidRequest("The Idempotency-Key header's quotes do not match.")
		}
	default:
		key = lines[0]
	}
	if key == "" || len(key) > maxKeyLength || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", invalidRequest("An idempotency key must be 1 to %d printable ASCII characters.", maxKeyLength)
	}
	return key, nil
}

func (r *request) ownKey() value.Value { return r.Extensions.Get("idempotencyKey") }

// sharedKey refuses a mutation under a header that covers others too. To honour
// the header would replay one write's result for another, and to ignore it would
// let a retry write twice.
func sharedKey() *requestError {
	return invalidRequest("One Idempotency-Key header cannot cover several mutations. Give each its own extensions.idempotencyKey.")
}
