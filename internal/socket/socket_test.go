package socket_test

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"golang.org/x/net/nettest"

	"github.com/mainstay/mainstay/internal/socket"
)

// connect returns both ends of a TCP connection.
func connect(t *testing.T) (near, far net.Conn) {
	t.Helper()
	listener, err := nettest.NewLocalListener("tcp")
	must(t, err)
	defer listener.Close()
	near, err = new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	must(t, err)
	far, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return socket.Direct(near), socket.Direct(far)
}

func TestDirectKeepsTheContractOfNetConn(t *testing.T) {
	nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
		near, far = connect(t)
		return near, far, func() { _, _ = near.Close(), far.Close() }, nil
	})
}

func TestPeekerTakesNothing(t *testing.T) {
	near, far := connect(t)
	peek := socket.Peeker(near)
	becomes := func(want socket.State) {
		for limit := time.Now().Add(time.Minute); peek() != want; time.Sleep(time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatalf("got state %d, want %d", peek(), want)
			}
		}
	}
	becomes(socket.Quiet)
	_, err := far.Write([]byte("a"))
	must(t, err)
	becomes(socket.Readable)
	must(t, far.Close())
	if all, err := io.ReadAll(near); err != nil || string(all) != "a" {
		t.Fatalf("read %q, %v", all, err)
	}
	becomes(socket.Closed)

	if pipe, _ := net.Pipe(); socket.Peeker(pipe) != nil {
		t.Error("a pipe has a Peeker")
	}
}

func TestAQuietWriterSendsEachByteOnce(t *testing.T) {
	near, far := connect(t)
	for _, size := range []int{1, 100, 16 << 20} { // the last is more than the socket has room for
		request := bytes.Repeat([]byte("abcdefg"), size)[:size]
		go func() {
			received := make([]byte, size)
			if _, err := io.ReadFull(far, received); err != nil || !bytes.Equal(request, received) {
				t.Errorf("%d bytes arrived changed: %v", size, err)
			}
			_, _ = far.Write([]byte("!"))
		}()
		sent, err := socket.QuietWriter(near)(request)
		must(t, err)
		answer := make([]byte, 2)
		if n, err := near.Read(answer); sent != size || string(answer[:n]) != "!" {
			t.Fatalf("sent %d of %d bytes, and read %q, %v", sent, size, answer[:n], err)
		}
	}
}

func TestAQuietWriterSendsNothingAfterThePeerHas(t *testing.T) {
	for name, act := range map[string]func(net.Conn){
		"bytes": func(far net.Conn) { _, _ = far.Write([]byte("ab")) },
		"close": func(far net.Conn) { _ = far.Close() },
	} {
		near, far := connect(t)
		act(far)
		_, _ = near.Read(make([]byte, 1)) // so that it has arrived
		for _, conn := range []net.Conn{near, tls.Client(near, &tls.Config{MinVersion: tls.VersionTLS13})} {
			if sent, err := socket.QuietWriter(conn)([]byte("pay")); sent != 0 || !errors.Is(err, socket.ErrNotQuiet) {
				t.Errorf("%s on a %T: sent %d, %v", name, conn, sent, err)
			}
		}
	}
}

// A write that was sent must never look unsent, or it would be repeated.
func TestAQuietWriterCountsWhatWasSentBeforeAClose(t *testing.T) {
	near, far := connect(t)
	go func() {
		_, _ = far.Read(make([]byte, 1))
		_ = near.Close()
	}()
	if sent, err := socket.QuietWriter(near)([]byte("pay")); sent != 3 {
		t.Errorf("closed afterwards: sent %d, %v", sent, err)
	}

	must(t, far.Close())
	if sent, err := socket.QuietWriter(far)([]byte("pay")); sent != 0 || err == nil {
		t.Errorf("closed before: sent %d, %v", sent, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
