package transport

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

var wsaPoll = windows.NewLazySystemDLL("ws2_32.dll").NewProc("WSAPoll")

// socketReadable reports, without waiting, whether the peer has closed a socket or sent anything.
func socketReadable(socket uintptr) bool {
	const pollReadNormal = 0x0100
	// This is WSAPOLLFD. WSAPoll returns 0 when nothing has happened, and counts a hang-up or an error as an event.
	request := struct {
		socket         uintptr
		events, result int16
	}{socket: socket, events: pollReadNormal}
	ready, _, _ := wsaPoll.Call(uintptr(unsafe.Pointer(&request)), 1, 0) //nolint:gosec // as the system call requires
	return int32(ready) != 0
}
