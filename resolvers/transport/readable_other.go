//go:build !unix

package transport

import "net"

// readable cannot look into a socket here, so every write takes a new connection.
func readable(net.Conn) bool { return true }
