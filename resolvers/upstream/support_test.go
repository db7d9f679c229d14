package upstream

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/transport"
)

const replyLimit = 10_000

func load(t *testing.T, pool *Pool, settings *config.Service) *Services {
	t.Helper()
	cfg := config.Default()
	cfg.Limits.Reply, cfg.Services = replyLimit, map[string]*config.Service{"s": settings}
	services, problems := pool.Load(cfg)
	if problems != nil {
		t.Fatal(problems)
	}
	t.Cleanup(services.Close)
	return services
}

func serviceAt(t *testing.T, urls ...string) *Service {
	t.Helper()
	return load(t, New(Options{}), &config.Service{URL: urls}).Get("s")
}

func do(t *testing.T, s *Service, r *Request) (transport.Response, *resolvers.Error) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	return s.Do(ctx, r)
}

// get returns the body of a read, or its error's code.
func get(t *testing.T, s *Service) string {
	response, err := do(t, s, &Request{Method: "GET", Target: "/"})
	if err != nil {
		return string(err.Code)
	}
	return string(response.Body)
}

// tally counts the answers to some reads.
func tally(t *testing.T, s *Service, reads int) map[string]int {
	counts := map[string]int{}
	for range reads {
		counts[get(t, s)]++
	}
	return counts
}

var write = &Request{Method: "POST", Target: "/", Body: "{}", Write: true, Headers: transport.Headers{{Name: "Idempotency-Key", Value: "k"}}}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// nowhere returns a URL at which nothing listens.
func nowhere() string { return "http://127.0.0.1:1" }

// rawServer answers with bytes of the test's choosing. answer gets the request's number on its connection,
// from 0, and says whether to keep the connection. The counter counts the requests that arrived whole.
func rawServer(t *testing.T, answer func(conn net.Conn, nth int) bool) (string, *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	requests := new(atomic.Int32)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				reader := bufio.NewReader(conn)
				for nth := 0; ; nth++ {
					request, err := http.ReadRequest(reader)
					if err != nil {
						return
					}
					_, _ = io.Copy(io.Discard, request.Body)
					if requests.Add(1); !answer(conn, nth) {
						return
					}
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String(), requests
}

const okAnswer = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(20 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("never happened: %s", what)
		}
	}
}
