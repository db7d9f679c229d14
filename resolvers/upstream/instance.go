package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// dialTimeout bounds a connection attempt that has no earlier deadline.
const dialTimeout = 10 * time.Second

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
	url  *url.URL
	base string

	failures atomic.Int32 // in a row
	ejected  atomic.Bool

	// Writes have connections of their own because they are choosier: see [conn.fresh].
	readers, writers idleConns
	channels         channels
}

func newInstance(c *cluster, base *url.URL, at endpoint) *Instance {
	return &Instance{endpoint: at, cluster: c, url: base, base: strings.TrimSuffix(base.EscapedPath(), "/")}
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

// dial opens a connection for HTTP/1.1.
func (in *Instance) dial(ctx context.Context) (net.Conn, *resolvers.Error) {
	patience := dialTimeout
	if deadline, ok := ctx.Deadline(); ok && len(in.cluster.all()) > 1 {
		// A host that is gone answers nothing, so keep time for the next one.
		patience = min(patience, time.Until(deadline)/2)
	}
	dialing, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := in.DialTCP(dialing)
	if settings := in.TLS(); err == nil && settings != nil {
		secured := tls.Client(conn, settings)
		if conn, err = secured, secured.HandshakeContext(dialing); err != nil {
			_ = secured.Close()
		}
	}
	if err == nil {
		return conn, nil
	}
	code := resolvers.Unavailable
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 0 {
		code = resolvers.Timeout
	}
	return nil, &resolvers.Error{Code: code, Delivery: resolvers.Unsent, Cause: err}
}

// retire closes the instance's connections as they fall idle.
func (in *Instance) retire() {
	in.readers.close()
	in.writers.close()
	in.channels.close()
}
