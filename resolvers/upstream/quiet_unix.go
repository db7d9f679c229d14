//go:build unix

package upstream

import (
	"errors"
	"net"
	"syscall"
)

// quiet reports, without waiting, that the peer has neither closed the socket nor sent anything.
func quiet(socket net.Conn) bool {
	tcp, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return false
	}
	var peeked error
	err = raw.Control(func(fd uintptr) {
		_, _, peeked = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	})
	return err == nil && errors.Is(peeked, syscall.EAGAIN)
}
