package upstream

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers"
)

func TestAConnectionThatClosesUnderARequest(t *testing.T) {
	for name, farewell := range map[string]string{"silently": "", "with a 408": "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"} {
		t.Run(name, func(t *testing.T) {
			url, requests := rawServer(t, func(conn net.Conn, nth int) bool {
				_, _ = io.WriteString(conn, []string{okAnswer, farewell}[nth])
				return nth == 0
			})
			s := serviceAt(t, url)
			if got := tally(t, s, 2); got["ok"] != 2 || requests.Swap(0) != 3 {
				t.Errorf("a read is repeated once on a new connection, but got %v", got)
			}
			// A slow machine may take a new connection for a write, which then succeeds.
			sent := int32(0)
			eventually(t, "a write meets the closing connection", func() bool {
				response, err := do(t, s, write)
				if sent++; err != nil && err.Delivery != resolvers.Unclear {
					t.Errorf("the write may have happened, but its delivery state is %v", err.Delivery)
				}
				return response.Status != http.StatusOK
			})
			if requests.Load() != sent {
				t.Errorf("%d writes arrived %d times", sent, requests.Load())
			}
		})
	}
}

func TestDeliveryStates(t *testing.T) {
	silent, _ := rawServer(t, func(net.Conn, int) bool { return true })
	for _, c := range []struct {
		name, url string
		timeout   time.Duration
		code      resolvers.Code
		delivery  resolvers.DeliveryState
	}{
		{"refused connection", nowhere(), time.Minute, resolvers.Unavailable, resolvers.Unsent},
		{"no TLS there", strings.Replace(serve(t, says("")).URL, "http", "https", 1), time.Minute, resolvers.Unavailable, resolvers.Unsent},
		{"out of time already", silent, 0, resolvers.Timeout, resolvers.Unsent},
		{"no answer", silent, 500 * time.Millisecond, resolvers.Timeout, resolvers.Unclear},
	} {
		s := serviceAt(t, c.url)
		ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
		if _, err := s.Do(ctx, write); err == nil || err.Code != c.code || err.Delivery != c.delivery {
			t.Errorf("%s: got %#v", c.name, err)
		}
		cancel()
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%s", packed.Len(), &packed)
}

func TestAnswers(t *testing.T) {
	const bad = "BAD_UPSTREAM_DATA"
	for name, c := range map[string]struct {
		raw, want string
		status    int
	}{
		"chunked":           {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n", "ok", 200},
		"until the close":   {"HTTP/1.0 200 OK\r\n\r\nok", "ok", 200},
		"after hints":       {"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + okAnswer, "ok", 200},
		"large head":        {"HTTP/1.1 200 OK\r\nSet-Cookie: a=" + strings.Repeat("x", 40_000) + "\r\nContent-Length: 2\r\n\r\nok", "ok", 200},
		"gzip":              {gzipped("ok"), "ok", 200},
		"gzip past limit":   {gzipped(strings.Repeat(" ", replyLimit+1)), bad, 200},
		"length past limit": {"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", bad, 200},
		"body cut off":      {"HTTP/1.1 201 Created\r\nContent-Length: 9\r\n\r\nok", bad, 201},
		"chunks cut off":    {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n", bad, 200},
		"head cut off":      {"HTTP/1.1 200 OK\r\nSet-Cookie: a=secret\r\nContent-Le", bad, 0},
		"not HTTP":          {"-ERR unknown command\r\n\r\n", bad, 0},
	} {
		url, _ := rawServer(t, func(conn net.Conn, _ int) bool {
			_, _ = io.WriteString(conn, c.raw)
			return false
		})
		response, err := do(t, serviceAt(t, url), write)
		got := string(response.Body)
		if err != nil {
			got = string(err.Code)
		}
		if got != c.want || response.Status != c.status || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %d %.40q, %v", name, response.Status, got, err)
		}
	}
}

func TestLeftOverBytesReachNoOtherCaller(t *testing.T) {
	url, _ := rawServer(t, func(conn net.Conn, _ int) bool {
		_, _ = io.WriteString(conn, okAnswer+"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray")
		return true
	})
	if got := tally(t, serviceAt(t, url), 3); got["ok"] != 3 {
		t.Errorf("got %v", got)
	}
}

func TestWhatTheServiceIsSent(t *testing.T) {
	seen := make(chan *http.Request, 1)
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r })
	s := load(t, New(Options{}), &config.Service{
		URL:     []string{strings.Replace(server.URL, "//", "//user:pass@", 1) + "/v1/?unset=&key=k&token="},
		Forward: []string{"Traceparent", "X-Key", "X-User", "X-Odd"},
		Headers: map[string]config.Secret{"x-key": config.NewSecret("ours")},
	}).Get("s")
	caller := &resolvers.Caller{Header: http.Header{
		"Accept": {"text/html"}, "Accept-Encoding": {"br"}, "Host": {"elsewhere"}, "Content-Length": {"5"}, "Traceparent": {"theirs"},
		"X-Key": {"theirs"}, "X-User": {"a", "b"}, "X-Odd": {"1\r\nX-Admin: 1"},
	}}
	ctx := trace.ContextWithSpanContext(t.Context(), trace.NewSpanContext(trace.SpanContextConfig{TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}}))
	if _, err := s.Do(ctx, &Request{Method: "GET", Target: "/a%2Fb//c?x=%20", Caller: caller}); err != nil {
		t.Fatal(err)
	}
	r := <-seen
	const want = "/v1/a%2Fb//c?x=%20&key=k map[Accept:[application/json] Accept-Encoding:[gzip] Authorization:[Basic dXNlcjpwYXNz] " +
		"Traceparent:[00-01000000000000000000000000000000-0200000000000000-00] User-Agent:[mainstay] X-Key:[ours] X-User:[a b]]"
	if got := fmt.Sprint(r.RequestURI, " ", r.Header); got != want || "http://"+r.Host != server.URL {
		t.Errorf("host %s got %s", r.Host, got)
	}
	if got := s.Client().Credentials(caller); got != "X-User: a\r\nX-User: b\r\n" {
		t.Errorf("the credentials are %q", got)
	}
}

func TestFollow(t *testing.T) {
	s := serviceAt(t, "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1")
	for location, want := range map[string]string{
		"?page=2": "/v1/a/b?page=2", "../c": "/v1/c", "/jobs/1?q=a b": "/jobs/1?q=a%20b", "http://127.0.0.1:2/x": "/x at 127.0.0.1:2",
		"http://127.0.0.1:3/x": "", "https://127.0.0.1:1/x": "", "//127.0.0.2:1/x": "", "mailto:a": "", "/a\r\nb": "", "": "",
	} {
		var got string
		if next, err := s.Follow(&Request{Target: "/a/b?page=1"}, location); err == nil && next.pinned != nil {
			got = next.Target + " at " + next.pinned.address
		} else if err == nil {
			got = next.Target
		}
		if got != want {
			t.Errorf("%q leads to %q, want %q", location, got, want)
		}
	}
}

func TestAStreamEndsWithItsContext(t *testing.T) {
	gone := make(chan struct{})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		close(gone)
	})
	ctx, cancel := context.WithCancel(t.Context())
	response, err := serviceAt(t, server.URL).Do(ctx, &Request{Method: "GET", Target: "/", Stream: true})
	if cancel(); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(response.Stream); err == nil {
		t.Error("the stream ended as if it were whole")
	}
	<-gone
}

func TestHealthIsAskedAtTheRootOfTheHost(t *testing.T) {
	statuses := make(chan int, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/healthz" || r.Header.Get("X-Key") != "ours" {
			t.Errorf("got %s with %v", r.RequestURI, r.Header)
		}
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(<-statuses)
	})
	s := load(t, New(Options{}), &config.Service{
		URL: []string{server.URL + "/graphql"}, Health: "/healthz", Headers: map[string]config.Secret{"x-key": config.NewSecret("ours")},
	}).Get("s")
	for status, healthy := range map[int]bool{200: true, 204: true, 404: false, 503: false} {
		statuses <- status
		if err := s.CheckHealth(t.Context()); (err == nil) != healthy || err != nil && (!err.NotTaken() || err.RetryAfter != 7*time.Second) {
			t.Errorf("%d: got %#v", status, err)
		}
	}
	if err := serviceAt(t, nowhere()).CheckHealth(t.Context()); err != nil {
		t.Errorf("with no health setting: %v", err)
	}
}
