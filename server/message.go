package server

import (
	"bytes"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/resolvers"
)

const (
	// A message is held as it was read, as variables, as arguments and in a call. All but the last have an index of its values.
	messageCopies, bytesPerValue = 4, 3 * 16
	// A message is read in pieces that grow from minPiece to maxPiece.
	minPiece, maxPiece = 512, 32 << 10
	// heavyMessage is the size from which even reading a message takes turns with other heavy work.
	heavyMessage = 256 << 10
)

// message reads a request's body or a WebSocket message, which takes up to thirty times its size once it is parsed.
// limits.body bounds one. This charges it to the memory that all requests share, which bounds many.
type message struct {
	budget  budget.Budget
	account budget.Account
	text    []byte
	// size counts what has been read, even if it was not kept.
	size, reserved int
	refusal        error
}

// newMessage returns an empty message, which must be released.
func newMessage(pool *budget.Pool) *message {
	m := &message{}
	m.budget.Init(pool, budget.Limits{Memory: math.MaxInt64})
	m.account.Open(&m.budget)
	return m
}

// release may be called on nil.
func (m *message) release() {
	if m != nil {
		m.account.Meter(true).Release(m.reserved)
		m.text, m.reserved = nil, 0
	}
}

// read reads to the end, or to just past limit. After a refusal it still does, so that the client gets to hear why.
func (m *message) read(from io.Reader, limit int64) error {
	piece, meter := make([]byte, minPiece), m.account.Meter(true)
	for from = io.LimitReader(from, limit+1); ; {
		n, err := from.Read(piece)
		if m.size += n; m.size > heavyMessage {
			meter.Throttle()
			meter.Received(2 * n)
		}
		m.keep(piece[:n])
		switch {
		case err == io.EOF:
			return nil
		case err != nil:
			return err
		case n == len(piece) && n < maxPiece:
			piece = make([]byte, 4*n)
		}
	}
}

func (m *message) keep(piece []byte) {
	if m.refusal != nil {
		return
	}
	values := bytes.Count(piece, []byte(",")) + bytes.Count(piece, []byte("[")) + bytes.Count(piece, []byte("{"))
	need := messageCopies*len(piece) + bytesPerValue*values
	if m.refusal = m.account.Meter(true).Reserve(need); m.refusal != nil {
		m.release()
		return
	}
	m.text, m.reserved = append(m.text, piece...), m.reserved+need
}

// refused returns why the message was not kept, or nil.
func (m *message) refused() *requestError {
	if m.refusal == nil {
		return nil
	}
	return newError(http.StatusServiceUnavailable, resolvers.Overloaded, "%v", m.refusal).after(time.Second)
}
