package transport

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	"github.com/mainstay/mainstay/internal/socket"
)

// conn is an HTTP/1.1 connection. One exchange uses it at a time.
type conn struct {
	net.Conn
	// tcp is the connection beneath any TLS. The watch closes it, which never blocks.
	tcp   net.Conn
	watch watch
	// peek is nil for a connection that is no socket.
	peek func() socket.State
	// writeIfQuiet sends every request but the first.
	writeIfQuiet func([]byte) (int, error)

	timer *time.Timer
	// expired is guarded by the lock of the idleConns that the connection returns to.
	expired bool
	// lastWrite is when its last write was answered.
	lastWrite time.Time
	// echoed is the id of its last request if the response repeated that, and otherwise "".
	echoed string
}

// newConn makes the connection's functions once, so that calls allocate none.
func newConn(dialed net.Conn) *conn {
	c := &conn{Conn: dialed, tcp: dialed, peek: socket.Peeker(dialed), writeIfQuiet: socket.QuietWriter(dialed)}
	if secured, ok := dialed.(*tls.Conn); ok {
		c.tcp = secured.NetConn()
	}
	c.watch.interrupt = func() { _ = c.tcp.Close() }
	return c
}

// readable reports, without waiting, whether the service may have closed the connection or sent anything.
func (c *conn) readable() bool { return c.peek == nil || c.peek() != socket.Quiet }

// unsolicited returns the bytes that reader gets from the connection within wait, when no
// response is due. silent is set when there are none, and the connection is still open.
func (c *conn) unsolicited(reader *bufio.Reader, wait time.Duration) (text []byte, silent bool) {
	_ = c.SetReadDeadline(time.Now().Add(wait)) // it fails only on a closed connection, and then so does the read
	_, err := reader.Peek(1)
	_ = c.SetReadDeadline(time.Time{})
	text, _ = reader.Peek(reader.Buffered())
	return text, errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *conn) discard() {
	c.timer.Stop()
	_ = c.Close()
}

// The TLS alerts with which a server refuses a client's certificate (RFC 8446, section 6.2).
var certificateAlerts = []tls.AlertError{40, 42, 43, 44, 45, 46, 48, 49, 51, 116}

// refusedCertificate reports whether a read failed because the service refused the gateway's
// certificate. Under TLS 1.3 a client learns that only after it has sent its first request,
// which the service's TLS layer then never passes on.
func refusedCertificate(err error) bool {
	remote, ok := errors.AsType[*net.OpError](err)
	// crypto/tls does not export the type of an alert that it received, but the texts are the same.
	return ok && remote.Op == "remote error" &&
		slices.ContainsFunc(certificateAlerts, func(alert tls.AlertError) bool { return alert.Error() == remote.Err.Error() })
}
