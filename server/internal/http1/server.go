// Package http1 serves the ordinary requests of cleartext HTTP/1.1 connections, and leaves all others to net/http.
//
// For each request net/http starts a goroutine, sets five deadlines, and writes more than 4 kB
// in two system calls. Doing without those shows on the `smallest` and `list` rows of scripts/bench.
//
// This package refuses nothing and interprets nothing doubtful. At the first request that is not
// ordinary (see request.go), the connection goes to net/http for good, with every unanswered byte.
package http1

import (
	"context"
	"errors"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// acceptPause is the wait after an Accept that may succeed later, as when no descriptor is free.
const acceptPause = 50 * time.Millisecond

// Server is an [http.Server] that answers the ordinary requests for one path itself. For those it uses
// Handler, BaseContext, ConnContext, ConnState, ReadTimeout, IdleTimeout and ErrorLog, all of which must be set.
type Server struct {
	*http.Server
	// Path's handler must set a Content-Type, and can send neither trailers nor a 1xx status.
	// Its request's context ends with the connection, not when it returns.
	Path string

	shuttingDown atomic.Bool
	mu           sync.Mutex
	conns        map[*conn]struct{}
	serving      sync.WaitGroup
}

// Serve accepts connections until the listener is closed.
func (s *Server) Serve(listener net.Listener) error {
	ctx := s.BaseContext(listener)
	for {
		accepted, err := listener.Accept()
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Temporary() {
			s.ErrorLog.Printf("accepting a connection: %v", err)
			time.Sleep(acceptPause)
			continue
		} else if err != nil {
			return err
		}
		c := newConn(ctx, s, accepted)
		s.track(c)
		s.serving.Go(func() {
			defer s.forget(c)
			c.serve()
		})
	}
}

// Shutdown closes each connection once it has no request, and waits for that until ctx ends. Serve must have returned.
func (s *Server) Shutdown(ctx context.Context) error {
	s.shuttingDown.Store(true)
	s.each((*conn).closeIfIdle)
	done := make(chan struct{})
	go func() { s.serving.Wait(); close(done) }()
	if err := s.Server.Shutdown(ctx); err != nil {
		return err
	}
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close closes all connections at once.
func (s *Server) Close() error {
	s.shuttingDown.Store(true)
	s.each(func(c *conn) { _ = c.Close() })
	return s.Server.Close()
}

func (s *Server) track(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conns == nil {
		s.conns = map[*conn]struct{}{}
	}
	s.conns[c] = struct{}{}
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, c)
}

func (s *Server) each(do func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		do(c)
	}
}
