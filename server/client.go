package server

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"net/http"
	"regexp"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/admission"
	"github.com/mainstay/mainstay/server/internal/auth"
)

const requestIDHeader = "X-Request-Id"

// client is the sender of one HTTP request or one WebSocket message.
type client struct {
	auth.Request
	// returned is nil where no header can be sent back.
	returned *resolvers.Returned
	// budget is set when several operations share one.
	budget *budget.Budget
	// messageSize is the memory of a WebSocket message, which its operation holds on to.
	messageSize int

	// The rest is set once it has been admitted.
	identity auth.Identity
	drills   []resolvers.Drill
	shed     bool
	// rateLimitAccount is "" when there is no limit.
	rateLimitAccount string
}

func (h *handler) newClient(r *http.Request) client {
	return client{Request: auth.Request{Header: r.Header, RequestID: h.requestID(r), Address: h.proxies.Client(r), Connection: r.RemoteAddr}}
}

// admit decides whether to take a request, from its headers alone.
func (h *handler) admit(ctx context.Context, c *client) *requestError {
	verdict := h.opts.Admit()
	if verdict == admission.Refuse {
		return newError(http.StatusServiceUnavailable, resolvers.Overloaded, "The gateway is too busy.").after(admission.RetryAfter)
	}
	c.shed = verdict == admission.Shed
	err := h.authenticate(ctx, c)
	if h.limiter != nil {
		c.rateLimitAccount = h.rateLimitAccount(c, err != nil)
		if limited := h.charge(ctx, c, 1); limited != nil {
			return limited
		}
	}
	if err == nil && h.opts.Drills {
		c.drills, err = h.parseDrills(c.Header[drillHeader])
	}
	return err
}

// account is [resolvers.Caller.Account].
func (c *client) account() string {
	return cmp.Or(resolvers.Qualify(c.identity.Issuer, c.identity.Subject), c.Address)
}

// caller returns the client as one operation's resolvers see it.
func (c *client) caller() *resolvers.Caller {
	return &resolvers.Caller{
		Header:     c.Header,
		Claims:     c.identity.Claims,
		Issuer:     c.identity.Issuer,
		Subject:    c.identity.Subject,
		Scopes:     c.identity.Scopes,
		Address:    c.Address,
		Connection: c.Connection,
		RequestID:  c.RequestID,
		Shed:       c.shed,
		Drills:     c.drills,
		Returned:   c.returned,
	}
}

var validRequestID = regexp.MustCompile(`^[\w.:=-]+$`)

const maxRequestID = 128

// requestID keeps the id that a trusted proxy gave the request, or makes one. It is no secret.
func (h *handler) requestID(r *http.Request) string {
	if given := headerValue(r.Header, requestIDHeader); given != "" && len(given) <= maxRequestID && h.proxies.Sent(r) && validRequestID.MatchString(given) {
		return given
	}
	return newRequestID()
}

func newRequestID() string {
	var random [8]byte
	var id [16]byte
	binary.BigEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id[:], random[:])
	return string(id[:])
}
