package server

import (
	"net/http"
	"sync"
	"time"
)

const (
	// heartbeatInterval keeps proxies from closing a quiet stream, and finds clients that have vanished.
	heartbeatInterval = 5 * time.Second
	// An event that follows another within flushInterval waits for so long at most, and leaves with
	// those behind it. That shows on the `subscription` row of scripts/bench.
	flushInterval = time.Millisecond
)

// framing is a way to put several payloads in one HTTP response.
type framing struct {
	contentType string
	// opening and closing begin and end the response; before and after enclose each payload.
	opening, before, after, closing string
	heartbeat                       string
	// beforeErrors and afterErrors enclose the list of errors that ends a stream early.
	beforeErrors, afterErrors string
	// inBursts lets several payloads leave together. Multipart cannot: its boundaries would then
	// straddle HTTP chunks, and meros, the parser of GraphiQL and Relay, loses the parts at those.
	inBursts bool
}

// A part is sent with the boundary that follows it, because a client cannot act on it before.
const (
	multipartType  = mediaMultipart + `; boundary="graphql"`
	boundary       = "\r\n--graphql"
	partHeader     = "\r\nContent-Type: application/json; charset=utf-8\r\n\r\n"
	lastBoundary   = "--\r\n"
	lastPartErrors = partHeader + `{"hasNext":false,"errors":`
	nextEvent      = "event: next\ndata: "
)

var (
	multipart2022 = framing{
		contentType: multipartType + "; deferSpec=20220824",
		opening:     boundary, before: partHeader, after: boundary, closing: lastBoundary,
		beforeErrors: lastPartErrors, afterErrors: "}" + boundary,
	}
	multipartV02 = framing{
		contentType: multipartType + "; incrementalSpec=v0.2",
		opening:     boundary, before: partHeader, after: boundary, closing: lastBoundary,
		beforeErrors: lastPartErrors, afterErrors: "}" + boundary,
	}
	apolloSubscription = framing{
		contentType: multipartType + "; subscriptionSpec=1.0",
		opening:     boundary, before: partHeader + `{"payload":`, after: "}" + boundary, closing: lastBoundary,
		heartbeat:    partHeader + "{}" + boundary,
		beforeErrors: partHeader + `{"payload":null,"errors":`, afterErrors: "}" + boundary,
	}
	// serverSentEvents is the "distinct connections" mode of graphql-sse.
	serverSentEvents = framing{
		contentType: mediaEvents + "; charset=utf-8",
		opening:     ":\n\n", before: nextEvent, after: "\n\n", closing: "event: complete\ndata:\n\n",
		heartbeat:    ":\n\n",
		beforeErrors: nextEvent + `{"errors":`, afterErrors: "}\n\n",
		inBursts: true,
	}
)

// stream writes payloads as they come. It queues nothing: a slow client holds up
// its own operation, and one that has stopped reading is dropped.
type stream struct {
	framing *framing
	// onWriteError may be nil.
	onWriteError func()

	mu        sync.Mutex
	w         http.ResponseWriter // nil once the stream has ended
	heartbeat *time.Timer
	// flushed is when a payload last left at once, and flushDue is set while others wait to leave.
	flushed  time.Time
	flushDue bool
}

// openStream sends the response's header. The stream must be ended before the handler returns.
func (x *exchange) openStream(f *framing, onWriteError func()) *stream {
	header := x.w.Header()
	header.Set("Content-Type", f.contentType)
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no") // or nginx holds the parts back
	s := &stream{framing: f, onWriteError: onWriteError, w: x.w}
	s.write(f.opening, nil, "")
	if f.heartbeat != "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.heartbeat = time.AfterFunc(heartbeatInterval, s.beat)
	}
	return s
}

func (s *stream) beat() {
	if s.write(s.framing.heartbeat, nil, "") {
		s.heartbeat.Reset(heartbeatInterval)
	}
}

// send writes one payload, and reports whether the client is still there.
func (s *stream) send(payload []byte) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.buffer(s.framing.before, payload, s.framing.after) {
		return false
	}
	switch {
	case s.flushDue:
	case s.framing.inBursts && time.Since(s.flushed) < flushInterval:
		s.flushDue = true
		time.AfterFunc(flushInterval, s.flushWaiting)
	default:
		s.flushed = time.Now()
		return s.flush()
	}
	return true
}

func (s *stream) flushWaiting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flushDue = false
	s.flush()
}

// fail ends the stream with errors.
func (s *stream) fail(err *requestError) {
	s.write(s.framing.beforeErrors, err.errorsJSON(), s.framing.afterErrors)
	s.end(s.framing.closing)
}

// end writes the stream's last bytes. Further calls do nothing.
func (s *stream) end(closing string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w != nil {
		_ = write(s.w, []byte(closing)) // an error means that the client has gone
		s.w = nil
	}
	if s.heartbeat != nil {
		s.heartbeat.Stop()
	}
}

// write sends bytes at once, and reports whether the client is still there.
func (s *stream) write(before string, body []byte, after string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.buffer(before, body, after) && s.flush()
}

// buffer, flush and survives need the lock.

func (s *stream) buffer(before string, body []byte, after string) bool {
	return s.w != nil && s.survives(write(s.w, []byte(before), body, []byte(after)))
}

func (s *stream) flush() bool {
	control := http.NewResponseController(s.w)
	if s.w == nil || !s.survives(control.Flush()) {
		return false
	}
	_ = control.SetWriteDeadline(time.Time{}) // under HTTP/2 it would fire on a quiet stream too
	return true
}

// survives ends the stream if a write has failed.
func (s *stream) survives(err error) bool {
	if err != nil {
		if s.w = nil; s.onWriteError != nil {
			s.onWriteError()
		}
	}
	return err == nil
}
