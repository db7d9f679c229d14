package storetest

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"syscall"
	"testing"
)

// Redis starts a Redis server that lasts as long as the test. It forgets everything when it stops.
func Redis(t testing.TB) *Server {
	t.Helper()
	return forTest(t, StartRedis)
}

// StartRedis starts a Redis server, which the caller must close.
func StartRedis() (*Server, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, fmt.Errorf("redis-server is %w", ErrMissing)
	}
	s, err := newServer("redis")
	if err != nil {
		return nil, err
	}
	s.URL, s.halt = "redis://"+s.Addr, syscall.SIGKILL
	s.command = func() *exec.Cmd {
		return Command(program, "--bind", "127.0.0.1", "--port", s.port(), "--dir", s.dir, "--save", "")
	}
	s.ping = func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return s.started(nil)
}
