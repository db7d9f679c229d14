// Package storetest runs real PostgreSQL and Redis servers as throw-away processes on loopback.
package storetest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// ErrMissing means that a server's program is not installed.
var ErrMissing = errors.New("not installed")

// Server is a server with a directory and a port of its own.
type Server struct {
	// URL is the value for the `store` or `redis` setting, and Addr its host and port.
	URL, Addr string

	dir     string
	command func() *exec.Cmd
	ping    func(context.Context) error
	// halt is the signal that ends the server at once, with no chance to save anything.
	halt    syscall.Signal
	process *os.Process
	exited  chan struct{}
}

func newServer(kind string) (*Server, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "mainstay-"+kind)
	return &Server{Addr: address, dir: dir}, err
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

func (s *Server) port() string {
	_, port, _ := net.SplitHostPort(s.Addr)
	return port
}

// Start starts a stopped server again, on the same port and files, and waits until it answers.
func (s *Server) Start() error {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	go func() {
		_ = cmd.Wait() // the log says why it ended
		cancel()
		close(exited)
	}()
	for s.ping(ctx) != nil {
		if ctx.Err() != nil {
			output, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

// Stop ends the server as a crash would.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Signal(s.halt) // it may have ended already
		<-s.exited
	}
}

// Close stops the server and deletes its files.
func (s *Server) Close() {
	s.Stop()
	_ = os.RemoveAll(s.dir) // a temporary directory
}

// started starts a new server, unless setting it up failed.
func (s *Server) started(err error) (*Server, error) {
	if err == nil {
		err = s.Start()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// forTest ties a server to a test. A missing program skips the test, but fails it in CI.
func forTest(t testing.TB, start func() (*Server, error)) *Server {
	t.Helper()
	s, err := start()
	if errors.Is(err, ErrMissing) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}
