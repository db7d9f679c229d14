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

	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// Subscribe opens a stream of server-sent events or of JSON lines. Each event is
// judged and selected from as a whole reply would be.
func (q *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	service, message := q.resolver.service, q.message
	message.Stream, message.Accept = true, "text/event-stream, application/x-ndjson"
	response, failure := service.Do(ctx, &message)
	body := response.Stream
	if body == nil {
		if _, failure = q.judge(&response, failure); failure != nil {
			return nil, q.describe(failure)
		}
		return func(func(value.Value) bool) {}, nil // nullOn: there is nothing to follow
	}
	read := jsonLines
	switch mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType {
	case "text/event-stream":
		read = serverSentEvents
	case "text/html":
		_ = body.Close()
		return nil, q.describe(resolvers.Wrap(resolvers.BadUpstreamData, errors.New("the stream is an HTML page")))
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
	} else if err != nil {
		return value.Fail(q.describe(resolvers.Wrap(resolvers.Unavailable, fmt.Errorf("the stream broke: %w", err))))
	}
	response.Body = data
	reply, failure := q.judge(&response, nil)
	if failure != nil {
		return value.Fail(q.describe(failure))
	}
	return q.Read(reply)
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

// serverSentEvents yields the data of each event that has any, apart from the
// usual signs of life. An event that the stream's end cuts off is dropped, as the HTML standard says.
func serverSentEvents(body io.Reader, limit int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var data []byte
		var heartbeat bool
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
				kind := string(content)
				heartbeat = kind == "ping" || kind == "heartbeat" || kind == "keepalive" || kind == "keep-alive"
			case len(line) > 0:
			case string(data) == "[DONE]\n":
				return
			case !heartbeat && len(bytes.TrimSpace(data)) > 0 && !yield(data, nil):
				return
			default:
				data, heartbeat = nil, false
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
