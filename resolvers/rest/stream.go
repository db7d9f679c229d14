package rest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// Subscribe opens a stream of server-sent events or of JSON lines. Each event goes
// through `status` and `select` as a whole reply would.
func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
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
	if errors.Is(err, bufio.ErrTooLong) {
		return value.Fail(transport.TooLarge(q.resolver.service.ReplyLimit))
	} else if err != nil && !errors.Is(err, errErrorEvent) {
		return value.Fail(q.withRoute(resolvers.Wrap(resolvers.Unavailable, fmt.Errorf("the stream broke: %w", err))))
	}
	response.Body = bytes.TrimSuffix(data, []byte("\n")) // which follows the last line of a server-sent event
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
	failure.ApplyErrorExpr(q.resolver.source.Error, data, q.env(&resolvers.Reply{Response: responseValue(event)}))
	return failure
}

// jsonLines yields each line that is not blank.
func jsonLines(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for line, err := range lines(body, limit) {
			if (err != nil || len(bytes.TrimSpace(line)) > 0) && !yield(bytes.Clone(line), err) {
				return
			}
		}
	}
}

// heartbeats names the events that only keep a connection open.
var heartbeats = []string{"ping", "heartbeat", "keepalive", "keep-alive"}

// serverSentEvents yields the data of each event that has any, apart from
// heartbeats. An event that the stream's end cuts off is dropped, as the HTML standard says.
func serverSentEvents(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var data []byte
		var kind string
		for line, err := range lines(body, limit) {
			if err == nil && len(data)+len(line) > limit {
				err = bufio.ErrTooLong
			}
			name, content, _ := bytes.Cut(line, []byte(":"))
			switch content = bytes.TrimPrefix(content, []byte(" ")); {
			case err != nil:
				yield(nil, err)
				return
			case string(name) == "data":
				data = append(append(data, content...), '\n')
			case string(name) == "event":
				kind = strings.ToLower(string(content))
			case len(line) > 0:
			case kind == "error":
				if !yield(data, errErrorEvent) {
					return
				}
				data, kind = nil, ""
			case string(data) == "[DONE]\n":
				return
			case !slices.Contains(heartbeats, kind) && len(bytes.TrimSpace(data)) > 0 && !yield(data, nil):
				return
			default:
				data, kind = nil, ""
			}
		}
	}
}

// lines yields lines that end in LF, CRLF or CR, each valid until the next. It
// never waits for the byte after a CR, which may be the next event's first.
func lines(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(body)
		scanner.Buffer(nil, limit)
		afterCR, searched := false, 0
		scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
			start := 0
			if afterCR && len(data) > 0 && data[0] == '\n' {
				start = 1
			}
			from := max(start, searched)
			if at := bytes.IndexAny(data[from:], "\r\n"); at >= 0 {
				afterCR, searched = data[from+at] == '\r', 0
				return from + at + 1, data[start : from+at], nil
			}
			if atEOF && len(data) > start {
				return len(data), data[start:], bufio.ErrFinalToken
			}
			searched = len(data)
			return 0, nil, nil
		})
		for prefix := "\uFEFF"; scanner.Scan(); prefix = "" {
			if scanner.Err() != nil {
				break // the line was cut off
			}
			if !yield(bytes.TrimPrefix(scanner.Bytes(), []byte(prefix)), nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(nil, err)
		}
	}
}
