package socket

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

func peek(fd uintptr) State {
	const pollError, pollHangUp, pollReadNormal = 0x0001, 0x0002, 0x0100
	// This is WSAPOLLFD. WSAPoll returns the number of sockets with an event, or -1.
	request := struct {
		socket         uintptr
		events, result int16
	}{socket: fd, events: pollReadNormal}
	switch ready, _, _ := wsaPoll.Call(uintptr(unsafe.Pointer(&request)), 1, 0); { //nolint:gosec // as the system call requires
	case int32(ready) == 0:
		return Quiet
	case int32(ready) < 0 || request.result&(pollError|pollHangUp) != 0:
		return Closed
	}
	return Readable
}
