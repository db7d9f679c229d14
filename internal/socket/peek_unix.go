//go:build unix && !linux

package socket

import (
	"errors"
	"syscall"
)

// peek does not wait, since Go's sockets are non-blocking.
func peek(fd uintptr) State {
	var first [1]byte
	switch n, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK); {
	case errors.Is(err, syscall.EAGAIN):
		return Quiet
	case n > 0:
		return Readable
	}
	return Closed
}
