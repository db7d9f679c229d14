package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"

	"github.com/mainstay/mainstay/resolvers"
)

// Proxy is an HTTP proxy. It sits beneath the transports, so each keeps its promises through it.
type Proxy struct {
	// Address is a host and a port, and TLS is nil for a proxy in the clear.
	Address string
	TLS     *tls.Config
	// Authorization is the value of Proxy-Authorization, or "".
	Authorization string
	Dialer        *net.Dialer
}

var errProxyCredentials = errors.New("the proxy refused the gateway's credentials; check the user and password in the service's `proxy`")

// Dial opens a connection to the proxy itself.
func (p *Proxy) Dial(ctx context.Context) (conn net.Conn, err error) {
	if p.TLS != nil {
		conn, err = (&tls.Dialer{NetDialer: p.Dialer, Config: p.TLS}).DialContext(ctx, "tcp", p.Address)
	} else {
		conn, err = p.Dialer.DialContext(ctx, "tcp", p.Address)
	}
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	return conn, nil
}

// Tunnel opens a connection to an address through the proxy, with CONNECT.
func (p *Proxy) Tunnel(ctx context.Context, address string) (net.Conn, error) {
	conn, err := p.Dial(ctx)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if err = p.connect(conn, address); !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("proxy: CONNECT %s: %w", address, err)
	}
	return conn, nil
}

func (p *Proxy) connect(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{"User-Agent": {"mainstay"}}}
	if p.Authorization != "" {
		request.Header.Set("Proxy-Authorization", p.Authorization)
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// An HTTP/2 service speaks first, so nothing past the proxy's own response may be read here.
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHead)}), request) //nolint:bodyclose // the body is the tunnel
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusProxyAuthRequired:
		return errProxyCredentials
	case !OK(response.StatusCode):
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

type byteByByte struct{ io.Reader }

func (r byteByByte) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }

// Forward returns a transport that has the proxy pass each request on. next must dial the proxy.
func (p *Proxy) Forward(next Transport) Transport { return forwarding{next, p} }

type forwarding struct {
	Transport
	proxy *Proxy
}

func (f forwarding) RoundTrip(ctx context.Context, r Request) (Response, *resolvers.Error) {
	r.Target = "http://" + r.Headers.Get("Host") + r.Target
	if f.proxy.Authorization != "" {
		r.Headers = append(slices.Clip(r.Headers), Header{Name: "Proxy-Authorization", Value: f.proxy.Authorization})
	}
	response, err := f.Transport.RoundTrip(ctx, r)
	if response.Status == http.StatusProxyAuthRequired {
		return Response{}, &resolvers.Error{Code: resolvers.Unavailable, Delivery: resolvers.Unsent, Cause: errProxyCredentials}
	}
	return response, err
}
