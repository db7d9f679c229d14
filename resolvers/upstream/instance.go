package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers/transport"
)

const (
	// dialTimeout bounds a connection attempt that has no earlier deadline.
	dialTimeout = 10 * time.Second
	// maxAge is how long a connection is used. The next one looks its host up
	// again, which is how traffic follows a DNS record.
	maxAge = 45 * time.Second
)

// endpoint is where an instance listens.
type endpoint struct {
	address  string
	priority uint16 // lower is preferred
}

// Instance is one running copy of a service.
type Instance struct {
	endpoint
	cluster *cluster
	// url gives the scheme, the base path, and the host that requests and certificates name.
	url             *url.URL
	base, basicAuth string

	failures atomic.Int32 // in a row
	ejected  atomic.Bool

	transport transport.Transport

	mu      sync.Mutex
	channel *Channel
	closed  bool
}

func newInstance(c *cluster, base *url.URL, at endpoint) *Instance {
	in := &Instance{endpoint: at, cluster: c, url: base, base: strings.TrimSuffix(base.EscapedPath(), "/"), basicAuth: basicAuth(base.User)}
	in.transport = &transport.HTTP1{Dial: in.dial, MaxAge: maxAge, Logger: c.logger.With("instance", at.address)}
	return in
}

// address returns a URL's host with its port.
func address(u *url.URL) string {
	port := "80"
	if u.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

// Host returns the host that requests to the instance name.
func (in *Instance) Host() string { return in.url.Host }

// TLS returns the settings of a connection to the instance, or nil when it is in the clear.
func (in *Instance) TLS() *tls.Config {
	if in.url.Scheme != "https" {
		return nil
	}
	settings := in.cluster.tls.Clone()
	settings.ServerName = in.url.Hostname()
	return settings
}

// DialTCP opens a connection without TLS.
func (in *Instance) DialTCP(ctx context.Context) (net.Conn, error) {
	return in.cluster.dialer.DialContext(ctx, "tcp", in.address)
}

// dial opens a connection, with TLS if the url says so.
func (in *Instance) dial(ctx context.Context) (net.Conn, error) {
	timeout := dialTimeout
	if deadline, ok := ctx.Deadline(); ok && len(in.cluster.all()) > 1 {
		// A host that is gone answers nothing, so keep time for the next one.
		timeout = min(timeout, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if settings := in.TLS(); settings != nil {
		return (&tls.Dialer{NetDialer: in.cluster.dialer, Config: settings}).DialContext(ctx, "tcp", in.address)
	}
	return in.DialTCP(ctx)
}

// close closes the instance's connections as they fall idle.
func (in *Instance) close() {
	in.transport.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed = true; in.channel != nil {
		in.channel.timer.Reset(0)
	}
}
