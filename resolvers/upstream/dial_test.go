package upstream

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/golden"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/internal/proxytest"
)

// serveBoth speaks HTTP/1.1 and HTTP/2, with at most 10 streams a connection. It counts its connections.
func serveBoth(t *testing.T, secure bool, handler http.HandlerFunc) (*config.Service, *atomic.Int32) {
	server, conns := httptest.NewUnstartedServer(handler), new(atomic.Int32)
	server.EnableHTTP2, server.Config.HTTP2, server.Config.Protocols = true, &http.HTTP2Config{MaxConcurrentStreams: 10}, new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetHTTP2(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { conns.Add(1); return ctx }
	t.Cleanup(server.Close)
	if !secure {
		server.Start()
		return &config.Service{URL: []string{server.URL}}, conns
	}
	server.StartTLS()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return &config.Service{URL: []string{server.URL}, TLS: &config.ClientTLS{CA: golden.Write(t, filepath.Join(t.TempDir(), "ca.pem"), string(ca))}}, conns
}

func overHTTP2(t *testing.T, settings *config.Service) *Service {
	settings.HTTP2 = true
	return load(t, New(Options{}), settings).Get("s")
}

func TestHTTP2SharesAsFewConnectionsAsTheServiceAllows(t *testing.T) {
	const calls = 35
	for _, secure := range []bool{false, true} {
		var arrived sync.WaitGroup
		arrived.Add(calls)
		settings, conns := serveBoth(t, secure, func(w http.ResponseWriter, r *http.Request) {
			arrived.Done()
			arrived.Wait()
			body, _ := io.ReadAll(r.Body)
			says(r.Proto+r.RequestURI+string(body))(w, r)
		})
		s := overHTTP2(t, settings)
		var all sync.WaitGroup
		for range calls {
			all.Go(func() {
				if response, err := do(t, s, &Request{Method: "POST", Target: "/a%2Fb//c?x=%20", Body: "{}", Write: true}); string(response.Body) != "HTTP/2.0/a%2Fb//c?x=%20{}" {
					t.Errorf("got %q, %v", response.Body, err)
				}
			})
		}
		if all.Wait(); conns.Load() != 4 {
			t.Errorf("there were %d connections", conns.Load())
		}
	}
}

func TestHTTP2KeepsTheLimits(t *testing.T) {
	settings, _ := serveBoth(t, false, func(w http.ResponseWriter, r *http.Request) {
		var body io.Writer = w
		if r.URL.Query().Has("gzip") {
			w.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(w)
			defer packer.Close()
			body = packer
		}
		w.Header().Set("Content-Type", "text/plain; charset=latin1")
		for _, err := io.WriteString(body, "caf\xe9"); r.URL.Path == "/endless" && err == nil; {
			_, err = io.WriteString(body, strings.Repeat("x", 1000))
		}
		if r.URL.Path == "/large" {
			_, _ = body.Write(make([]byte, replyLimit))
		}
	})
	s := overHTTP2(t, settings)
	for target, want := range map[string]string{
		"/": "café", "/?gzip": "café", "/endless": "limits.reply", "/large?gzip": "limits.reply", "/" + strings.Repeat("x", 2<<20): "BAD_USER_INPUT",
	} {
		if response, err := do(t, s, &Request{Method: "GET", Target: target}); string(response.Body) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%.20s: got %.20q, %v", target, response.Body, err)
		}
	}

	var request budget.Budget
	var account budget.Account
	request.Init(budget.NewPool(1<<30), budget.Limits{Memory: 1 << 20})
	account.Open(&request)
	defer account.Close()
	s.ReplyLimit = 1 << 30
	if _, err := do(t, s, &Request{Method: "GET", Target: "/endless", Meter: account.Meter(true)}); err == nil || !strings.Contains(err.Public(), "limits.memory") {
		t.Errorf("got %v", err)
	}
}

func TestAnHTTP2StreamOutlivesAReloadAndEndsWithItsContext(t *testing.T) {
	events, gone := make(chan string), make(chan struct{})
	settings, _ := serveBoth(t, false, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		says(<-events)(w, r)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(gone)
	})
	settings.HTTP2 = true
	services := load(t, New(Options{}), settings)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	response, failure := services.Get("s").Do(ctx, &Request{Method: "GET", Target: "/", Stream: true})
	if failure != nil {
		t.Fatal(failure)
	}
	services.Close()
	events <- "one"
	if _, err := io.ReadFull(response.Stream, make([]byte, 3)); err != nil {
		t.Error(err)
	}
	cancel()
	if _, err := io.ReadAll(response.Stream); err == nil {
		t.Error("the stream ended as if it were whole")
	}
	<-gone
}

func TestHTTP2PassesOverAnInstanceThatDoesNotSpeakIt(t *testing.T) {
	old := serve(t, says("old")).URL
	if _, err := do(t, overHTTP2(t, &config.Service{URL: []string{old}}), write); err == nil || err.Delivery != resolvers.Unsent || !strings.Contains(err.Error(), "remove `http2`") {
		t.Errorf("got %v", err)
	}
	settings, _ := serveBoth(t, false, says("new"))
	settings.URL = append(settings.URL, old, nowhere())
	if got := tally(t, overHTTP2(t, settings), 6); got["new"] != 6 {
		t.Error(got)
	}
}

func TestWhatGoesThroughAProxy(t *testing.T) {
	for _, c := range []struct {
		secure, http2 bool
		want          string
	}{{false, false, "POST http://HOST/"}, {true, false, "CONNECT HOST"}, {false, true, "CONNECT HOST"}, {true, true, "CONNECT HOST"}} {
		var arrivals atomic.Int32
		settings, _ := serveBoth(t, c.secure, func(w http.ResponseWriter, r *http.Request) {
			arrivals.Add(1)
			says("ok"+r.Header.Get("Proxy-Authorization"))(w, r)
		})
		proxy := proxytest.Start(t)
		settings.HTTP2, settings.Proxy = c.http2, proxy.URL
		_, host, _ := strings.Cut(settings.URL[0], "//")
		response, err := do(t, load(t, New(Options{}), settings).Get("s"), write)
		if string(response.Body) != "ok" || !slices.Equal(proxy.Seen(), []string{strings.Replace(c.want, "HOST", host, 1)}) {
			t.Errorf("%+v: got %q, %v by %v", c, response.Body, err, proxy.Seen())
		}
		for url, want := range map[string]string{strings.Replace(proxy.URL, "sesame", "barley", 1): "check the user and password", nowhere(): "proxy: dial"} {
			settings.Proxy = url
			_, err := do(t, load(t, New(Options{}), settings).Get("s"), write)
			if err == nil || err.Delivery != resolvers.Unsent || !strings.Contains(err.Error(), want) || arrivals.Load() != 1 {
				t.Errorf("%+v: got %v", c, err)
			}
		}
	}
}

func TestAWebSocketGoesThroughATunnel(t *testing.T) {
	settings, _ := serveBoth(t, false, func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"chat"}}); err == nil {
			_ = conn.Close(4000, "hello")
		}
	})
	proxy := proxytest.Start(t)
	settings.Proxy = proxy.URL
	socket, _, failure := overHTTP2(t, settings).OpenWebSocket(t.Context(), &Request{}, "chat")
	if socket.Conn == nil {
		t.Fatal(socket, failure)
	}
	_, _, err := socket.Conn.Read(t.Context())
	if closed, _ := errors.AsType[websocket.CloseError](err); closed.Reason != "hello" || len(proxy.Seen()) != 1 {
		t.Errorf("got %v by %v", err, proxy.Seen())
	}
}
