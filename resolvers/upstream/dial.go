package upstream

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/mainstay/mainstay/internal/socket"
	"github.com/mainstay/mainstay/resolvers/transport"
)

const (
	// dialTimeout bounds a connection attempt that has no earlier deadline.
	dialTimeout = 10 * time.Second
	// maxAge is how long a connection is used. The next one looks its host up
	// again, which is how traffic follows a DNS record.
	maxAge = 45 * time.Second
)

// newTransport returns the client for the instance's HTTP requests.
func (in *Instance) newTransport() transport.Transport {
	c := in.cluster
	if c.http2 {
		dial := func(ctx context.Context) (net.Conn, error) { return in.dial(ctx, "h2") }
		return &transport.HTTP2{Dial: dial, Scheme: in.url.Scheme, MaxAge: maxAge}
	}
	client := &transport.HTTP1{Dial: in.dialHTTP1, MaxAge: maxAge, Logger: c.logger.With("instance", in.address)}
	// Proxies often allow tunnels only to port 443. But one that forwards a request goes where its Host says.
	if c.proxy != nil && in.url.Scheme == "http" && c.hostIsAddress {
		client.Dial = c.proxy.Dial
		return c.proxy.Forward(client)
	}
	return client
}

// TLS returns the settings of a connection to the instance, or nil when it is in the clear.
func (in *Instance) TLS() *tls.Config {
	if in.url.Scheme != "https" || in.cluster.standIn != nil {
		return nil
	}
	settings := in.cluster.tls.Clone()
	settings.ServerName = in.url.Hostname()
	return settings
}

// DialTCP opens a connection without TLS, through the service's proxy if it has one.
func (in *Instance) DialTCP(ctx context.Context) (net.Conn, error) {
	if dial := in.cluster.standIn; dial != nil {
		return dial(ctx)
	}
	if proxy := in.cluster.proxy; proxy != nil {
		return proxy.Tunnel(ctx, in.address)
	}
	return in.cluster.dialer.DialContext(ctx, "tcp", in.address)
}

func (in *Instance) dialHTTP1(ctx context.Context) (net.Conn, error) { return in.dial(ctx) }

// dial opens a connection. If the url says so, that is with TLS, which offers the given protocols.
func (in *Instance) dial(ctx context.Context, protocols ...string) (net.Conn, error) {
	timeout := dialTimeout
	if deadline, ok := ctx.Deadline(); ok && len(in.cluster.all()) > 1 {
		// A host that is gone answers nothing, so keep time for the next one.
		timeout = min(timeout, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := in.DialTCP(ctx)
	settings := in.TLS()
	if conn = socket.Direct(conn); err != nil || settings == nil {
		return conn, err
	}
	settings.NextProtos = protocols
	secured := tls.Client(conn, settings)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

// newProxy returns the proxy at a URL, which may be nil.
func (c *cluster) newProxy(at *url.URL) *transport.Proxy {
	if at == nil {
		return nil
	}
	proxy := &transport.Proxy{Address: address(at), Authorization: basicAuth(at.User), Dialer: c.dialer}
	if at.Scheme == "https" {
		proxy.TLS = withSystemRoots(c.tls, c.ca)
	}
	return proxy
}

// sideClient returns a client for the rare requests to hosts that the service depends on, such as its registry.
func (c *cluster) sideClient(secure *tls.Config) *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(c.proxyURL), DialContext: c.dialer.DialContext, TLSClientConfig: secure.Clone(), DisableKeepAlives: true,
	}}
}
