// Package demo runs the storefront: its services, a gateway in front of them,
// and the shop's web page. It uses the gateway as any Go program would.
package demo

import (
	"context"
	"crypto/rand"
	_ "embed" // for OpeningQuery
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mainstay/mainstay/cli/demo/services"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/resolvers/storefront"
)

// OpeningQuery is what GraphiQL opens on: a page that is always degraded.
//
//go:embed opening.graphql
var OpeningQuery string

const settingsFile = "mainstay.yaml"

// Options are what a [Demo] is made from.
type Options struct {
	// Project holds the storefront's mainstay.yaml and schema.graphqls.
	Project fs.FS
	// Public and Admin become the demo's to close, even when it fails to start.
	Public, Admin net.Listener
	Logger        *slog.Logger
}

// Demo is a running storefront.
type Demo struct {
	// Origin serves GraphiQL and /graphql. It is as in http://127.0.0.1:8080.
	Origin          string
	Shop, Dashboard string
	Backend         *services.Backend

	// guestSecret signs the visitors' tokens. It lasts as long as their orders do.
	guestSecret string
	// undo holds what Close must do, in the order in which it was set up.
	undo []func() error
}

// Start runs the storefront until [Demo.Close]. Its only files are in a temporary folder.
func Start(opts Options) (*Demo, error) {
	d := &Demo{Origin: origin(opts.Public), Shop: origin(opts.Public) + shopPath, Dashboard: origin(opts.Admin) + "/"}
	if err := d.start(opts); err != nil {
		return nil, errors.Join(err, d.Close(), opts.Public.Close(), opts.Admin.Close())
	}
	return d, nil
}

func (d *Demo) start(opts Options) error {
	dir, err := os.MkdirTemp("", "mainstay-demo-")
	if err != nil {
		return err
	}
	d.undo = append(d.undo, func() error { return os.RemoveAll(dir) })
	if err := copyProject(dir, opts.Project); err != nil {
		return err
	}

	if d.Backend, err = services.Start(); err != nil {
		return err
	}
	d.undo = append(d.undo, func() error { d.Backend.Close(); return nil })

	env := d.Backend.Env()
	d.guestSecret = rand.Text() + rand.Text()
	env["PUBLIC_URL"], env["GUEST_SECRET"] = d.Origin, d.guestSecret
	gw, err := gateway.New(filepath.Join(dir, settingsFile),
		gateway.WithResolvers(storefront.Bindings()),
		gateway.WithEnv(func(name string) (string, bool) { text, ok := env[name]; return text, ok }),
		gateway.WithOpeningQuery(OpeningQuery),
		gateway.WithLogger(opts.Logger),
		gateway.Dev(),
	)
	if err != nil {
		return err
	}
	d.undo = append(d.undo, gw.Close)

	public := http.NewServeMux()
	public.Handle("/", gw)
	public.Handle(shopPath, d.shop())
	d.serve(opts.Public, public)
	d.serve(opts.Admin, gw.Admin())
	return nil
}

func (d *Demo) serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // ends with Close
	d.undo = append(d.undo, server.Close)
}

// Close stops everything and removes the demo's files.
func (d *Demo) Close() (err error) {
	for _, undo := range slices.Backward(d.undo) {
		err = errors.Join(err, undo())
	}
	d.undo = nil
	return err
}

func copyProject(dir string, project fs.FS) error {
	for _, name := range []string{settingsFile, "schema.graphqls"} {
		text, err := fs.ReadFile(project, name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, name), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// Listen listens on address or, when that fails and move is set, on any free port of loopback.
func Listen(ctx context.Context, address string, move bool) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil && move {
		return Listen(ctx, "127.0.0.1:0", false)
	}
	return listener, err
}

// origin returns where this machine reaches a listener.
func origin(listener net.Listener) string {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", address.Port)
	}
	return "http://" + listener.Addr().String()
}
