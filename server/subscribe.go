package server

import (
	"context"
	"net/http"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/server/internal/connlimit"
)

// subscribe serves a subscription in one HTTP response.
func (x *exchange) subscribe(op operation) *requestError {
	events := x.accept.subscription()
	if events == nil {
		return notAcceptable(mediaEvents, mediaMultipart+";subscriptionSpec=1.0")
	}
	defer x.connection.subscriptions.Add(-1)
	if x.connection.subscriptions.Add(1) > int64(x.Config.Limits.Subscriptions) {
		return x.tooManySubscriptions()
	}
	x.connection.Enter(connlimit.Streaming, "")

	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	out := x.openStream(events, cancel)
	defer out.end(events.closing)

	switch cut := x.runSubscription(ctx, op, out.send); {
	case cut == nil:
	case cut.code() == resolvers.Unavailable && events == &serverSentEvents:
		out.end("") // with no "complete" event, the client connects again by itself
	default:
		out.fail(cut)
	}
	return nil
}

func (h *handler) tooManySubscriptions() *requestError {
	return newError(http.StatusTooManyRequests, resolvers.LimitExceeded,
		"This connection has %d operations open already (limits.subscriptions).", h.Config.Limits.Subscriptions)
}

func shuttingDown() *requestError {
	return newError(http.StatusServiceUnavailable, resolvers.Unavailable, "The gateway is shutting down. Connect again.")
}
