package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/problem"
)

// Serve listens as the settings say, and reloads on SIGHUP. When ctx ends it fails
// readiness, lets the running requests finish, and returns. Call [Gateway.Close]
// afterwards, which waits for writes that no request is waiting for.
func (g *Gateway) Serve(ctx context.Context) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	cfg := g.settings()
	public, err := listen("listen", cfg.Listen)
	if err != nil {
		return err
	}
	defer public.Close()
	private, err := listen("admin.listen", cfg.Admin.Listen)
	if err != nil {
		return err
	}
	defer private.Close()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	log := g.telemetry.Logger()

	// The admin port stays open while the public one drains, for the last metrics.
	admin := &http.Server{Handler: g.Admin(), ReadTimeout: cfg.Limits.RequestTime, IdleTimeout: time.Minute}
	defer admin.Close()
	background.Go(func() { _ = admin.Serve(private) }) // it returns when it is closed
	saves := g.watch(ctx, &background)
	background.Go(func() {
		for {
			select {
			case <-hangups:
			case <-saves:
			case <-ctx.Done():
				log.Info("Shutting down")
				g.operations.Drain()
				return
			}
			if err := g.Reload(); err != nil {
				logReloadError(log, err)
			} else {
				log.Info("Reloaded the project")
			}
		}
	})

	scheme := "http"
	if cfg.TLS != nil {
		scheme = "https"
	}
	log.Info("Serving", "graphql", fmt.Sprintf("%s://%s/graphql", scheme, public.Addr()), "admin", fmt.Sprintf("http://%s", private.Addr()))
	if g.opts.listening != nil {
		g.opts.listening(public.Addr(), private.Addr())
	}
	return g.server.Serve(ctx, public)
}

// logReloadError logs each problem on a line of its own.
func logReloadError(log *slog.Logger, err error) {
	const refused = "The project was not reloaded, and the version before is still serving"
	mistakes, ok := errors.AsType[problem.List](err)
	if !ok {
		log.Error(refused, "error", err)
	}
	for _, mistake := range mistakes {
		what, hint, _ := strings.Cut(mistake.String(), "\n")
		log.Error(refused, "error", what, "hint", strings.TrimSpace(hint))
	}
}

func (g *Gateway) settings() *config.Config {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.current.config
}

func listen(setting, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; free the port, or change %s in the settings", err, setting)
	}
	return listener, nil
}
