package server

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/auth"
)

var errStopping = errors.New("the gateway is shutting down")

// subscribe serves a subscription in one HTTP response, until it ends, the client
// goes, the client's token expires or the server stops.
func (x *exchange) subscribe(op operation) *refusal {
	events := x.accept.subscription()
	if events == nil {
		return notAcceptable(mediaEvents, mediaMultipart+";subscriptionSpec=1.0")
	}
	if open, ok := x.r.Context().Value(subscriptionsKey{}).(*atomic.Int64); ok {
		defer open.Add(-1)
		if open.Add(1) > int64(x.Config.Limits.Subscriptions) {
			return x.tooManySubscriptions()
		}
	}

	ctx, cancel := context.WithCancelCause(x.r.Context())
	defer cancel(nil)
	defer context.AfterFunc(x.stopping, func() { cancel(errStopping) })()
	defer x.client.identity.OnExpiry(func() { cancel(auth.ErrExpired) })()

	out := x.openStream(events, func() { cancel(nil) })
	defer out.end(events.closing)
	x.run(ctx, op, func(payload graph.Payload) bool { return ctx.Err() == nil && out.send(payload.JSON) })

	switch cause := context.Cause(ctx); {
	case errors.Is(cause, auth.ErrExpired):
		out.fail(unauthenticated(cause))
	case errors.Is(cause, errStopping) && events == &serverSentEvents:
		out.end("") // with no "complete" event, the client connects again by itself
	case errors.Is(cause, errStopping):
		out.fail(shuttingDown())
	}
	return nil
}

// subscriptionsKey finds a connection's count of subscriptions, which HTTP/2 lets exceed one.
type subscriptionsKey struct{}

func (v *version) tooManySubscriptions() *refusal {
	return refuse(http.StatusTooManyRequests, resolvers.LimitExceeded,
		"This connection has %d operations open already (limits.subscriptions).", v.Config.Limits.Subscriptions)
}

func shuttingDown() *refusal {
	return refuse(http.StatusServiceUnavailable, resolvers.Unavailable, "The gateway is shutting down. Connect again.")
}
