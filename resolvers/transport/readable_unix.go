//go:build unix

package transport

import (
	"errors"
	"syscall"
)

// socketReadable reports whether the peer has closed a socket or sent anything. It
// does not wait, since Go's sockets are non-blocking.
func socketReadable(socket uintptr) bool {
	var first [1]byte
	_, _, err := syscall.Recvfrom(int(socket), first[:], syscall.MSG_PEEK)
	return !errors.Is(err, syscall.EAGAIN)
}
