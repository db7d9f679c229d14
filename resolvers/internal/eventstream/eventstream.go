// Package eventstream reads a service's stream of lines or of server-sent events.
// A line or an event that is past the limit ends it with [bufio.ErrTooLong].
package eventstream

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"strings"
)

// Event is one server-sent event.
type Event struct {
	// Name is in lower case, or "".
	Name string
	Data []byte
}

// Events yields each event that has a name or data. One that the stream's end cuts off is dropped, as the HTML standard says.
func Events(body io.Reader, limit int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		var event Event
		for line, err := range Lines(body, limit) {
			if err == nil && len(event.Data)+len(line) > limit {
				err = bufio.ErrTooLong
			}
			field, content, _ := bytes.Cut(line, []byte(":"))
			switch content = bytes.TrimPrefix(content, []byte(" ")); {
			case err != nil:
				yield(Event{}, err)
				return
			case string(field) == "data":
				event.Data = append(append(event.Data, content...), '\n')
			case string(field) == "event":
				event.Name = strings.ToLower(string(content))
			case len(line) == 0 && (event.Name != "" || event.Data != nil):
				if event.Data = bytes.TrimSuffix(event.Data, []byte("\n")); !yield(event, nil) {
					return
				}
				event = Event{}
			}
		}
	}
}

// Lines yields lines that end in LF, CRLF or CR, each valid until the next. It
// never waits for the byte after a CR, which may be the next event's first.
func Lines(body io.Reader, limit int) iter.Seq2[[]byte, error] {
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
