package server

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/mainstay/mainstay/server/documents"
)

const (
	// A client that takes longer than writeTimeout over writeChunk bytes is dropped.
	writeTimeout = 30 * time.Second
	writeChunk   = 256 << 10
)

const inUTF8 = "; charset=utf-8"

// respond sends an answer in one piece.
func (x *exchange) respond(status int, body []byte) {
	header, lines := x.w.Header(), []string{mediaJSON + inUTF8, strconv.Itoa(len(body))}
	if x.accept.jsonType == mediaGraphQL {
		lines[0] = mediaGraphQL + inUTF8
	}
	header["Content-Type"], header["Content-Length"] = lines[:1:1], lines[1:]
	x.w.WriteHeader(status)
	_ = write(x.w, body) // an error means that the client has gone
}

// write sends bytes to a client that may be slow, but must keep reading.
func write(w http.ResponseWriter, pieces ...[]byte) error {
	written := writeChunk // since the deadline was set
	for _, piece := range pieces {
		for chunk := range slices.Chunk(piece, writeChunk) {
			if written >= writeChunk {
				written = 0
				_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // a writer without deadlines still writes
			}
			if _, err := w.Write(chunk); err != nil {
				return err
			}
			written += len(chunk)
		}
	}
	return nil
}

func (x *exchange) writeError(err *requestError) {
	status := x.refused(&x.client, err).status
	if status == statusByMediaType {
		switch {
		case x.accept.jsonType == mediaGraphQL && err.code() != documents.NotFound: // after a 400, Apollo iOS does not register the query
			status = http.StatusBadRequest
		case x.accept.jsonType == "" && x.accept.subscription() == &serverSentEvents:
			// EventSource shows its page nothing of a response that is not a stream.
			x.openStream(&serverSentEvents, nil).fail(err)
			return
		default:
			status = http.StatusOK
		}
	}
	if status == http.StatusUnauthorized {
		x.w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
	}
	if err.retryAfter > 0 {
		x.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(err.retryAfter.Seconds()))))
	}
	x.respond(status, err.json())
}
