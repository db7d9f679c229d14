//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

// readable reports, without waiting, whether the peer has closed the socket or sent anything.
func readable(socket net.Conn) bool {
	tcp, ok := socket.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return true
	}
	var peeked error
	err = raw.Control(func(fd uintptr) {
		_, _, peeked = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	})
	return err != nil || !errors.Is(peeked, syscall.EAGAIN)
}
