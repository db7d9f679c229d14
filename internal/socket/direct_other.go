//go:build !linux

package socket

import "net"

// Direct returns conn. Only Linux has a cheaper way to read and write.
func Direct(conn net.Conn) net.Conn { return conn }
