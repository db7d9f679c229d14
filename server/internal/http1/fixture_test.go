package http1

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

const path = "/graphql"

// newServer returns a server that has yet to be started.
func newServer(handler http.HandlerFunc) *Server {
	return &Server{Path: path, Server: &http.Server{
		Handler:     handler,
		BaseContext: func(net.Listener) context.Context { return context.Background() },
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context { return ctx },
		ConnState:   func(net.Conn, http.ConnState) {},
		ReadTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: log.New(io.Discard, "", 0),
	}}
}

type server interface {
	Serve(net.Listener) error
	Close() error
}

// wrapping is a server whose connections are wrapped as they are accepted.
type wrapping struct {
	server
	wrap func(*net.TCPConn) net.Conn
}

func (s wrapping) Serve(listener net.Listener) error {
	return s.server.Serve(wrappingListener{listener, s.wrap})
}

type wrappingListener struct {
	net.Listener
	wrap func(*net.TCPConn) net.Conn
}

func (l wrappingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	tcp, _ := conn.(*net.TCPConn)
	return l.wrap(tcp), err
}

// start returns the server's address, and a function that makes Serve return.
func start(t *testing.T, s server) (address string, stopAccepting func()) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	done := make(chan struct{})
	go func() { _ = s.Serve(listener); close(done) }()
	stopAccepting = func() { _ = listener.Close(); <-done }
	t.Cleanup(func() { stopAccepting(); _ = s.Close() })
	return listener.Addr().String(), stopAccepting
}

// client writes requests byte for byte.
type client struct {
	*net.TCPConn
	t         *testing.T
	responses *bufio.Reader
}

func dial(t *testing.T, address string) *client {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	tcp, _ := conn.(*net.TCPConn)
	return &client{tcp, t, bufio.NewReader(conn)}
}

func (c *client) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c, text)
	must(c.t, err)
}

// expect reads one response for each ending, which its body must have.
func (c *client) expect(endings ...string) {
	c.t.Helper()
	for _, want := range endings {
		response, err := http.ReadResponse(c.responses, nil)
		must(c.t, err)
		body, err := io.ReadAll(response.Body)
		must(c.t, errors.Join(err, response.Body.Close()))
		if !strings.HasSuffix(string(body), want) {
			c.t.Fatalf("got %q, want %q", body, want)
		}
	}
}

func (c *client) expectClosed() {
	c.t.Helper()
	if next, err := c.responses.ReadByte(); !errors.Is(err, io.EOF) {
		c.t.Fatalf("got %q, %v; want the connection closed", next, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func get(target string) string { return "GET " + target + " HTTP/1.1\r\nHost: gateway\r\n\r\n" }

func servedHere(w http.ResponseWriter) bool {
	_, ok := w.(*response)
	return ok
}
