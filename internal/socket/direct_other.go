//go:build !linux

package socket

import "net"

// Direct returns conn. Only Linux has a cheaper way to read and write.
func Direct(conn net.Conn) net.Conn { return conn }

// WriteAndAwait writes a request whose answer is read next.
func WriteAndAwait(conn net.Conn, request []byte) (sent int, err error) { return conn.Write(request) }
