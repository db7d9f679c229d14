package server

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/mainstay/mainstay/resolvers"
)

// subscribe serves a subscription in one HTTP response.
func (x *exchange) subscribe(op operation) *requestError {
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

	ctx, cancel := context.WithCancel(x.r.Context())
	defer cancel()
	out := x.openStream(events, cancel)
	defer out.end(events.closing)

	switch cut := x.runSubscription(ctx, op, x.client.identity, out.send); {
	case cut == nil:
	case cut.code() == resolvers.Unavailable && events == &serverSentEvents:
		out.end("") // with no "complete" event, the client connects again by itself
	default:
		out.fail(cut)
	}
	return nil
}

// subscriptionsKey finds a connection's count of subscriptions, which HTTP/2 lets exceed one.
type subscriptionsKey struct{}

func (h *handler) tooManySubscriptions() *requestError {
	return newError(http.StatusTooManyRequests, resolvers.LimitExceeded,
		"This connection has %d operations open already (limits.subscriptions).", h.Config.Limits.Subscriptions)
}

func shuttingDown() *requestError {
	return newError(http.StatusServiceUnavailable, resolvers.Unavailable, "The gateway is shutting down. Connect again.")
}
