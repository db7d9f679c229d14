package socket

import (
	"cmp"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Direct returns a TCP connection that reads and writes without telling Go's scheduler, which must be told only of
// system calls that can block. That shows on the `nested` row of scripts/bench. Any other connection is returned as it is.
func Direct(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return conn
	}
	c := &directConn{TCPConn: tcp, raw: raw}
	c.receive, c.send, c.sendIfQuiet = c.in.receive, c.out.send, c.out.sendIfQuiet
	return c
}

type directConn struct {
	*net.TCPConn
	raw     syscall.RawConn
	in, out transfer
	// These are methods of in and out, bound once so that no call allocates.
	receive, send, sendIfQuiet func(fd uintptr) (done bool)
}

func (c *directConn) Read(p []byte) (int, error) {
	n, err := c.in.run(c.raw.Read, c.receive, p)
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, c.describe("read", err)
}

func (c *directConn) Write(p []byte) (int, error) {
	n, err := c.out.run(c.raw.Write, c.send, p)
	return n, c.describe("write", err)
}

// writeIfQuiet returns only once the answer has begun to arrive, which spares its reader a system call that finds nothing.
func (c *directConn) writeIfQuiet(request []byte) (int, error) {
	switch sent, err := c.out.run(c.raw.Read, c.sendIfQuiet, request); {
	case sent == len(request):
		return sent, nil // if the wait has failed, so does the read that follows
	case errors.Is(err, ErrNotQuiet):
		return 0, err
	case err != nil:
		return sent, c.describe("write", err)
	default:
		rest, err := c.Write(request[sent:])
		return sent + rest, err
	}
}

// describe returns an error as package net words it.
func (c *directConn) describe(op string, err error) error {
	switch cause := err.(type) { //nolint:errorlint // it is one of these itself
	case nil:
		return nil
	case syscall.Errno:
		err = os.NewSyscallError(op, cause)
	case *net.OpError:
		err = cause.Err
	}
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

// transfer is the read or the write that is under way.
type transfer struct {
	mu    sync.Mutex
	bytes []byte
	done  int
	err   error
}

// run has poll call step until that is done, and wait for the socket in between.
func (t *transfer) run(poll func(func(uintptr) bool) error, step func(uintptr) bool, p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes, t.done, t.err = p, 0, nil
	err := poll(step)
	t.bytes = nil
	return t.done, cmp.Or(t.err, err)
}

// call makes one system call on the bytes that are left, and reports whether it would have had to wait.
func (t *transfer) call(number, fd uintptr, flags uintptr) (wouldBlock bool) {
	left := t.bytes[t.done:]
	n, _, errno := syscall.RawSyscall6(number, fd, uintptr(unsafe.Pointer(unsafe.SliceData(left))), uintptr(len(left)), flags, 0, 0) //nolint:gosec // as the system call requires
	switch errno {                                                                                                                   //nolint:exhaustive // all others are failures
	case 0:
		t.done += int(n)
	case syscall.EINTR:
		return t.call(number, fd, flags)
	case syscall.EAGAIN:
		return true
	default:
		t.err = errno
	}
	return false
}

func (t *transfer) receive(fd uintptr) (done bool) {
	return len(t.bytes) == 0 || !t.call(unix.SYS_RECVFROM, fd, 0)
}

func (t *transfer) send(fd uintptr) (done bool) {
	for t.done < len(t.bytes) && t.err == nil {
		if t.call(unix.SYS_SENDTO, fd, unix.MSG_NOSIGNAL) {
			return false
		}
	}
	return true
}

// sendIfQuiet is polled for reading. If the socket has room for all the bytes, it has
// the poller wait once for an answer. Looking at the socket any earlier could miss a close.
func (t *transfer) sendIfQuiet(fd uintptr) (done bool) {
	switch {
	case t.done > 0:
		return true
	case peek(fd) != Quiet:
		t.err = ErrNotQuiet
		return true
	}
	return !t.send(fd) || t.err != nil || t.done == 0
}

func peek(fd uintptr) State {
	var first [1]byte
	switch t := (transfer{bytes: first[:]}); {
	case t.call(unix.SYS_RECVFROM, fd, unix.MSG_PEEK):
		return Quiet
	case t.done > 0:
		return Readable
	}
	return Closed
}
