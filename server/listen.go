package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/server/internal/connlimit"
	"github.com/mainstay/mainstay/server/internal/http1"
)

const (
	maxHeaderBytes = 64 << 10
	// idleTimeout is above that of common load balancers, which must be the side that closes.
	idleTimeout = 11 * time.Minute
	// lastRequestGrace is how long open connections may still bring a request once the listener has closed.
	lastRequestGrace = 250 * time.Millisecond
)

// Serve serves on listener. When ctx ends, it fails readiness, stops accepting,
// ends subscriptions, and returns once the running requests have been answered.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	cfg := s.current.Load().Config
	requests, cancelRequests := context.WithCancel(context.Background())
	defer cancelRequests()
	web := &http1.Server{Path: endpoint, Server: &http.Server{
		BaseContext:    func(net.Listener) context.Context { return requests },
		Handler:        s,
		ReadTimeout:    cfg.Limits.RequestTime,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: maxHeaderBytes,
		// Anyone on the internet can cause these lines, with a bad TLS handshake for one.
		ErrorLog:    slog.NewLogLogger(s.opts.Logger.Handler(), slog.LevelDebug),
		ConnContext: withConnection,
		ConnState:   trackState,
	}}
	defer web.Close()

	limited := connlimit.Listen(listener, func() int { return s.current.Load().maxConnections }, s.opts.Logger)
	failed := make(chan error, 1)
	go func() {
		if cfg.TLS == nil {
			failed <- web.Serve(limited)
			return
		}
		web.TLSConfig = &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.current.Load().certificate, nil },
		}
		failed <- web.ServeTLS(limited, "", "")
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	drain := s.current.Load().Config.Shutdown
	s.draining.Store(true)
	time.Sleep(drain.Delay)
	// Shutdown alone would close an idle connection under a request that is on its
	// way, so clients are first sent "Connection: close".
	_ = listener.Close()
	<-failed //nolint:errcheck // it says that the listener is closed
	s.stop()
	time.Sleep(lastRequestGrace)

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain.Timeout)
	defer cancel()
	if web.Shutdown(ctx) == nil {
		go func() { s.sockets.Wait(); cancel() }()
	}
	if <-ctx.Done(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
		// Each request then answers with an error, which for a mutation says that its outcome is unknown.
		cancelRequests()
		time.Sleep(lastRequestGrace)
		return fmt.Errorf("requests were still running after %v (shutdown.timeout)", drain.Timeout)
	}
	return nil
}

// maxConnections returns how many descriptors clients may hold. A service's reads and its writes keep connections apart.
func maxConnections(cfg *config.Config) int {
	forCalls := 0
	for _, service := range cfg.Services {
		forCalls += 2 * service.MaxConcurrent
	}
	return connlimit.ForProcess(forCalls)
}

func loadCertificate(files *config.ListenerTLS) (*tls.Certificate, error) {
	if files == nil {
		return nil, nil //nolint:nilnil // no TLS needs no certificate
	}
	certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("tls: %s and %s: %w", files.Cert, files.Key, err)
	}
	return &certificate, nil
}
