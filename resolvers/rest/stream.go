package rest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"slices"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/internal/eventstream"
	"github.com/mainstay/mainstay/resolvers/transport"
	"github.com/mainstay/mainstay/resolvers/upstream"
)

// Subscribe opens a stream of server-sent events or of JSON lines. Each event goes
// through `status` and `select` as a whole reply would.
func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	return upstream.RenewingToken(ctx, q.resolver.service.Service, q.subscribe)
}

func (q *request) subscribe(ctx context.Context) (resolvers.Events, error) {
	service, message := q.resolver.service, q.message
	message.Stream, message.Accept = true, "text/event-stream, application/x-ndjson"
	response, failure := service.Do(ctx, &message)
	body := response.Stream
	if body == nil {
		if _, failure = q.toReply(&response, failure); failure != nil {
			return nil, q.withRoute(failure)
		}
		return func(func(value.Value) bool) {}, nil // nullOn: there is nothing to follow
	}
	read := jsonLines
	switch mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType {
	case "text/event-stream":
		read = serverSentEvents
	case "text/html":
		_ = body.Close()
		return nil, q.withRoute(resolvers.Wrap(resolvers.BadUpstreamData, errors.New("the stream is an HTML page")))
	}
	return func(yield func(value.Value) bool) {
		defer func() { _ = body.Close() }()
		for data, err := range read(body, service.ReplyLimit) {
			if ctx.Err() != nil || !yield(q.event(response, data, err)) {
				return
			}
		}
	}, nil
}

func (q *request) event(response transport.Response, data []byte, err error) value.Value {
	if err != nil && !errors.Is(err, errErrorEvent) {
		return value.Fail(q.withRoute(q.resolver.service.StreamBroke(err)))
	}
	response.Body = data
	reply, failure := q.toReply(&response, nil)
	if err != nil && (failure == nil && reply.NullCause == nil || failure != nil && failure.Code == resolvers.BadUpstreamData) {
		failure = q.errorEvent(&response) // `status` did not say what the error means
	}
	if failure != nil {
		return value.Fail(q.withRoute(failure))
	}
	return q.Read(reply)
}

// errErrorEvent comes with the data of a server-sent event that is named "error". The stream goes on after it.
var errErrorEvent = errors.New("the service sent an error event")

// errorEvent returns the failure for such an event. To `error`, data that is not JSON is a string.
func (q *request) errorEvent(event *transport.Response) *resolvers.Error {
	failure := resolvers.Wrap(resolvers.UpstreamError, fmt.Errorf("%w: %s", errErrorEvent, q.excerpt(event)))
	data, err := value.Parse(event.Body)
	if err != nil {
		data = value.NewString(string(bytes.TrimSpace(event.Body)))
	}
	q.resolver.service.ApplyErrorExpr(failure, q.resolver.source.Error, data, q.env(&resolvers.Reply{Response: responseValue(event)}))
	return failure
}

// jsonLines yields each line that is not blank.
func jsonLines(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for line, err := range eventstream.Lines(body, limit) {
			if (err != nil || len(bytes.TrimSpace(line)) > 0) && !yield(bytes.Clone(line), err) {
				return
			}
		}
	}
}

// heartbeats names the events that only keep a connection open.
var heartbeats = []string{"ping", "heartbeat", "keepalive", "keep-alive"}

// serverSentEvents yields the data of each event that has any, apart from heartbeats.
func serverSentEvents(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for event, err := range eventstream.Events(body, limit) {
			switch {
			case err != nil:
			case event.Name == "error":
				err = errErrorEvent
			case string(event.Data) == "[DONE]":
				return
			case slices.Contains(heartbeats, event.Name) || len(bytes.TrimSpace(event.Data)) == 0:
				continue
			}
			if !yield(event.Data, err) {
				return
			}
		}
	}
}
