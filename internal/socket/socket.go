// Package socket does two things that package net cannot: it looks at a
// connection without reading from it, and it reads and writes at less cost.
package socket

import (
	"errors"
	"net"
	"syscall"
)

// State is what a read from a connection would find.
type State uint8

// The states.
const (
	// Quiet means that a read would wait.
	Quiet State = iota
	// Readable means that bytes have arrived.
	Readable
	// Closed means that either side has closed the connection, or that it has failed.
	Closed
)

// Peeker returns a function that tells a connection's state without waiting or allocating, or nil if no socket is beneath it.
// It sees through wrappers with a NetConn method, as [crypto/tls.Conn] has, but not into their buffers. Calls must not overlap.
func Peeker(conn net.Conn) func() State {
	tcp, ok := unwrap(conn).(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return nil
	}
	var state State
	look := func(fd uintptr) { state = peek(fd) }
	return func() State {
		if raw.Control(look) != nil {
			return Closed
		}
		return state
	}
}

// ErrNotQuiet says that nothing was written, because the peer may have closed the connection or sent something.
var ErrNotQuiet = errors.New("the connection is not quiet")

// QuietWriter returns a function that writes a request if the connection is [Quiet]. The answer must be read next.
func QuietWriter(conn net.Conn) func(request []byte) (sent int, err error) {
	if direct, ok := conn.(interface{ writeIfQuiet([]byte) (int, error) }); ok {
		return direct.writeIfQuiet
	}
	peek := Peeker(conn)
	return func(request []byte) (int, error) {
		if peek == nil || peek() != Quiet {
			return 0, ErrNotQuiet
		}
		return conn.Write(request)
	}
}

// unwrap returns the connection beneath all wrappers that have a NetConn method.
func unwrap(conn net.Conn) net.Conn {
	for {
		wrapper, ok := conn.(interface{ NetConn() net.Conn })
		if !ok {
			return conn
		}
		conn = wrapper.NetConn()
	}
}
