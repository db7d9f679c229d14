// Package proxytest is an HTTP proxy for tests. It reaches only 127.0.0.1, and wants a password.
package proxytest

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Proxy is a running proxy. It stops when its test ends.
type Proxy struct {
	// URL has the right user and password.
	URL string

	mu   sync.Mutex
	seen []string
}

// Start starts a proxy.
func Start(t *testing.T) *Proxy {
	p := &Proxy{}
	forward := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}, ErrorLog: log.New(io.Discard, "", 0),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		p.seen = append(p.seen, r.Method+" "+r.RequestURI)
		p.mu.Unlock()
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic dXNlcjpvcGVuLXNlc2FtZQ==":
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.URL.Hostname() != "127.0.0.1":
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodConnect:
			tunnel(w, r)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	p.URL = strings.Replace(server.URL, "//", "//user:open-sesame@", 1)
	return p
}

// Seen returns the method and the target of each request so far.
func (p *Proxy) Seen() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.seen)
}

func tunnel(w http.ResponseWriter, r *http.Request) {
	service, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.URL.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer service.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, io.MultiReader(strings.NewReader("HTTP/1.1 200 OK\r\n\r\n"), service))
	}()
	_, _ = io.Copy(service, client)
}
