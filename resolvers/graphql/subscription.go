package graphql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/internal/eventstream"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// stream yields a subscription's GraphQL responses, and last an error if the service did not complete it.
type stream = iter.Seq2[[]byte, *resolvers.Error]

var errNoSubscriptions = errors.New("the service takes no subscriptions over graphql-transport-ws or SSE there; " +
	"if it has another path for them, set the service's `subscriptions`")

// Subscribe implements [resolvers.Subscriber].
func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	return upstream.RenewingToken(ctx, q.resolver.service.Service, q.subscribe)
}

func (q *request) subscribe(ctx context.Context) (resolvers.Events, error) {
	if failure := q.learnTypes(ctx); failure != nil {
		return nil, failure
	}
	message := q.message([]int{0})
	message.Target, message.Rooted, message.Stream = q.resolver.service.Settings.Subscriptions, true, true
	responses, failure := q.open(ctx, message)
	if failure != nil {
		return nil, failure
	}
	return func(yield func(value.Value) bool) {
		for body, failure := range responses {
			event := value.Fail(failure)
			if failure == nil {
				event = q.event(message, body)
			}
			if ctx.Err() != nil || !yield(event) {
				return
			}
		}
	}, nil
}

// open tries a WebSocket first. Declining one is harmless, whereas some servers without SSE run a posted subscription as a query.
func (q *request) open(ctx context.Context, message *upstream.Request) (stream, *resolvers.Error) {
	usesSSE := &q.resolver.usesSSE
	var declined *resolvers.Error
	if !usesSSE.Load() {
		socket, sent, failure := q.upgrade(ctx, message)
		if socket != nil {
			return q.overWebSocket(ctx, socket, sent, message)
		}
		declined = failure
	}
	responses, failure := q.overSSE(ctx, message)
	if failure == nil {
		usesSSE.Store(true)
	} else if errors.Is(failure, errNoSubscriptions) {
		if usesSSE.Swap(false) && declined == nil {
			return q.open(ctx, message) // the service has changed
		}
		failure = cmp.Or(declined, failure)
	}
	return responses, failure
}

// event reads one response of a subscription.
func (q *request) event(message *upstream.Request, body []byte) value.Value {
	r := response{request: q, message: message, Response: transport.Response{Status: http.StatusOK, Body: body}}
	results := make([]result, 1)
	if failure := r.read([]int{0}, results); failure != nil {
		return value.Fail(failure)
	}
	reply, err := q.reply(results)
	if err != nil {
		return value.Fail(err)
	}
	return q.Read(reply)
}

// overSSE subscribes as graphql-sse's "distinct connections mode" says, which Yoga, Spring, gqlgen and Hot Chocolate follow too.
func (q *request) overSSE(ctx context.Context, message *upstream.Request) (stream, *resolvers.Error) {
	service, post := q.resolver.service, *message
	post.Accept = "text/event-stream"
	answer, failure := service.Do(ctx, &post)
	if failure != nil {
		return nil, failure
	}
	body := answer.Stream
	if mediaType, _, _ := mime.ParseMediaType(answer.Header.Get("Content-Type")); body == nil || mediaType != post.Accept {
		return nil, (&response{request: q, message: message, Response: answer}).noStream()
	}
	return func(yield func([]byte, *resolvers.Error) bool) {
		defer func() { _ = body.Close() }()
		cause := io.ErrUnexpectedEOF
		for event, err := range eventstream.Events(body, service.ReplyLimit) {
			switch {
			case err != nil:
				cause = err
			case event.Name == "complete":
				return
			case (event.Name == "next" || event.Name == "" && len(event.Data) > 0) && !yield(event.Data, nil):
				return
			}
		}
		yield(nil, service.StreamBroke(cause))
	}, nil
}

// noStream returns the error for a response that is not the stream of events that was asked for.
func (r *response) noStream() *resolvers.Error {
	if r.Stream != nil {
		r.Body, _ = io.ReadAll(io.LimitReader(r.Stream, int64(r.resolver.service.ReplyLimit))) // what cannot be read holds no errors
		_ = r.Stream.Close()
	}
	entries := value.FromJSON(r.Body).Get("errors")
	understood := false
	if entries.Len() > 0 && (transport.OK(r.Status) || r.refusesDocument()) {
		_, known := r.resolver.service.FromGraphQL(entries.Index(0), r.Header)
		understood = known || isInvalid(entries.Index(0))
	}
	if understood || isRefusal(r.Status) {
		return r.statusFailure(entries)
	}
	return resolvers.Wrap(resolvers.UpstreamError, fmt.Errorf("%w (status %d: %s)", errNoSubscriptions, r.Status, r.excerpt(string(r.Body))))
}

// isRefusal reports whether a status is about the caller or the service's health, and not about the protocol that was tried.
func isRefusal(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}
