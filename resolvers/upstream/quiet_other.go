//go:build !unix

package upstream

import "net"

// quiet cannot look into a socket here, so every write takes a new connection.
func quiet(net.Conn) bool { return false }
