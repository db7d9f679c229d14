package upstream

import (
	"cmp"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/resolvers/transport"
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
	in.transport = in.newTransport()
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

// close closes the instance's connections as they fall idle.
func (in *Instance) close() {
	in.transport.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.closed = true; in.channel != nil {
		in.channel.timer.Reset(0)
	}
}
