package http1

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/buffer"
)

const crlf = "\r\n"

// maxBuffered is the most that is copied, so as to leave in one system call.
const maxBuffered = 64 << 10

// chunked is the length of a body whose handler has stated none.
const chunked = -1

var errLastResponse = errors.New("the connection carries no further response")

// response is the [http.ResponseWriter] of each of a connection's requests in turn.
type response struct {
	conn    net.Conn
	onError func()
	// shuttingDown is the server's.
	shuttingDown *atomic.Bool
	header       http.Header
	date         date
	// deadline is the write deadline that is set on conn.
	deadline time.Time

	progress
}

// progress is how far one response has come.
type progress struct {
	// pending is what has yet to be sent, or nil. Its body begins at bodyStart.
	pending   *buffer.Buffer
	bodyStart int
	// left is how many bytes of the body are still to be written, or chunked.
	left            int64
	wroteHead, last bool
	wantedDeadline  time.Time
	err             error
}

// begin readies w for a request. last says that the client wants no other response after it.
func (w *response) begin(last bool) {
	clear(w.header)
	w.progress = progress{last: last}
}

func (w *response) Header() http.Header { return w.header }

// SetWriteDeadline is for [http.ResponseController].
func (w *response) SetWriteDeadline(at time.Time) error {
	w.wantedDeadline = at
	return nil
}

func (w *response) WriteHeader(status int) {
	if w.wroteHead {
		return
	}
	w.wroteHead, w.pending = true, buffer.Get()
	head := strconv.AppendInt(append(*w.pending, "HTTP/1.1 "...), int64(status), 10)
	head = append(append(append(head, ' '), http.StatusText(status)...), crlf...)
	if w.last = w.last || w.shuttingDown.Load() || httpguts.HeaderValuesContainsToken(w.header["Connection"], "close"); w.last {
		w.header.Set("Connection", "close")
	}
	if status == http.StatusNoContent || status == http.StatusNotModified {
		delete(w.header, "Content-Length")
	} else if stated := w.header["Content-Length"]; len(stated) > 0 {
		w.left, _ = strconv.ParseInt(stated[0], 10, 64) // if it is no number, no byte may be written
	} else {
		w.left, head = chunked, appendHeader(head, "Transfer-Encoding", "chunked")
	}
	if w.header["Date"] == nil {
		head = appendHeader(head, "Date", w.date.now())
	}
	for name, lines := range w.header {
		for _, line := range lines {
			head = appendHeader(head, name, line)
		}
	}
	head = append(head, crlf...)
	*w.pending, w.bodyStart = head, len(head)
}

// appendHeader leaves out a line that could end the head early. Some come from services.
func appendHeader(dst []byte, name, value string) []byte {
	if !httpguts.ValidHeaderFieldName(name) || strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0 {
		return dst
	}
	return append(append(append(append(dst, name...), ": "...), value...), crlf...)
}

func (w *response) Write(p []byte) (int, error) {
	if w.WriteHeader(http.StatusOK); w.left != chunked {
		if int64(len(p)) > w.left {
			return 0, http.ErrContentLength
		}
		if w.left -= int64(len(p)); len(p) > maxBuffered {
			_ = w.FlushError() // send returns the same error
			return len(p), w.send(p)
		}
	}
	if w.pending == nil {
		w.pending = buffer.Get()
	}
	if *w.pending = append(*w.pending, p...); len(*w.pending) > maxBuffered {
		return len(p), w.FlushError()
	}
	return len(p), w.err
}

// FlushError is for [http.ResponseController].
func (w *response) FlushError() error { return w.flush("") }

// Flush implements [http.Flusher].
func (w *response) Flush() { _ = w.FlushError() }

// end completes the response. It returns nil if the connection can carry another.
func (w *response) end() error {
	lastChunk := ""
	if w.WriteHeader(http.StatusOK); w.left == chunked {
		lastChunk = "0" + crlf + crlf
	}
	if err := w.flush(lastChunk); err != nil || !w.last && w.left <= 0 {
		return err
	}
	return errLastResponse
}

// flush sends what is pending, with the body in it as one chunk if that is its encoding, and then lastChunk.
func (w *response) flush(lastChunk string) error {
	if w.WriteHeader(http.StatusOK); w.pending == nil {
		w.pending = buffer.Get()
	}
	text := *w.pending
	if size := len(text) - w.bodyStart; w.left == chunked && size > 0 {
		text = append(slices.Insert(text, w.bodyStart, fmt.Appendf(nil, "%x\r\n", size)...), crlf...)
	}
	text = append(text, lastChunk...)
	err := w.send(text)
	*w.pending = text
	w.pending.Release()
	w.pending, w.bodyStart = nil, 0
	return err
}

func (w *response) send(p []byte) error {
	if w.err != nil || len(p) == 0 {
		return w.err
	}
	if !w.deadline.Equal(w.wantedDeadline) {
		w.deadline = w.wantedDeadline
		_ = w.conn.SetWriteDeadline(w.deadline) // it fails only on a closed connection, and then so does the write
	}
	if _, w.err = w.conn.Write(p); w.err != nil {
		w.onError()
	}
	return w.err
}

// date is the text of the Date header, which changes once a second.
type date struct {
	second int64
	text   string
}

func (d *date) now() string {
	if now := time.Now(); now.Unix() != d.second {
		d.second, d.text = now.Unix(), now.UTC().Format(http.TimeFormat)
	}
	return d.text
}
