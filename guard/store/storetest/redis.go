package storetest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Redis starts a Redis server that lasts as long as the test. It forgets everything when it stops.
// config holds more lines for its redis.conf.
func Redis(t testing.TB, config ...string) *Server {
	t.Helper()
	return forTest(t, func() (*Server, error) { return startRedis(config) })
}

// StartRedis starts a Redis server, which the caller must close.
func StartRedis() (*Server, error) { return startRedis(nil) }

func startRedis(config []string, flags ...string) (*Server, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, fmt.Errorf("redis-server is %w", ErrMissing)
	}
	s, err := newServer("redis")
	if err != nil {
		return nil, err
	}
	s.URL, s.halt = "redis://"+s.Addr, syscall.SIGKILL
	file := filepath.Join(s.dir, "redis.conf")
	config = append([]string{"bind 127.0.0.1", "port " + s.port(), "dir " + strconv.Quote(s.dir), `save ""`, "repl-diskless-sync-delay 0"}, config...)
	s.command = func() *exec.Cmd { return Command(program, append([]string{file}, flags...)...) }
	s.ping = func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Addr)
		if err != nil {
			return err
		}
		defer conn.Close()
		// It listens before it has bound a Cluster's second port, and answers only afterwards.
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		if _, err = conn.Write([]byte("PING\r\n")); err == nil {
			_, err = conn.Read(make([]byte, 64))
		}
		return err
	}
	return s.started(os.WriteFile(file, []byte(strings.Join(config, "\n")), 0o600))
}
