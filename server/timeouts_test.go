package server

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/internal/budget"
	"github.com/mainstay/mainstay/internal/wait"
)

// pipeListener yields one connection in memory, on which time can be faked.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }

// overPipe serves handler to the client that it returns, and closes done when the handler returns.
func overPipe(t *testing.T, handler func(x *exchange)) (_ *http.Client, done <-chan struct{}) {
	near, far := net.Pipe()
	listener, returned := make(pipeListener, 1), make(chan struct{})
	listener <- far
	web := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(returned)
		handler(&exchange{w: w, r: r})
	})}
	go func() { _ = web.Serve(listener) }()
	t.Cleanup(func() { _, _ = web.Close(), near.Close() })
	dial := func(context.Context, string, string) (net.Conn, error) { return near, nil }
	return &http.Client{Transport: &http.Transport{DialContext: dial}}, returned
}

func get(t *testing.T, client *http.Client) io.Reader {
	t.Helper()
	response, err := client.Get("http://pipe")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return response.Body
}

func expectDropped(t *testing.T, done <-chan struct{}, within time.Duration) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(within + time.Second):
		t.Error("the client was not dropped")
	}
}

func TestQuietStreamsHaveHeartbeatsUntilTheClientStopsReading(t *testing.T) {
	for _, f := range []*framing{&serverSentEvents, &apolloSubscription} {
		synctest.Test(t, func(t *testing.T) {
			client, done := overPipe(t, func(x *exchange) {
				ctx, cancel := context.WithCancel(t.Context())
				defer x.openStream(f, cancel).end("")
				<-ctx.Done()
			})
			want := f.opening + strings.Repeat(f.heartbeat, 20)
			got := make([]byte, len(want))
			if _, err := io.ReadFull(get(t, client), got); err != nil || string(got) != want {
				t.Fatalf("got %q, %v", got, err)
			}
			expectDropped(t, done, 2*heartbeatInterval+writeTimeout)
		})
	}
}

func TestASlowReaderIsServedAndAStalledOneDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, done := overPipe(t, func(x *exchange) { x.respond(http.StatusOK, make([]byte, 20*writeChunk)) })
		body := bufio.NewReader(get(t, client))
		for range 10 {
			time.Sleep(writeTimeout / 3)
			if _, err := body.Discard(writeChunk); err != nil {
				t.Fatal(err)
			}
		}
		expectDropped(t, done, writeTimeout)
	})
}

func TestASocketThatStopsReadingIsDropped(t *testing.T) {
	for name, use := range map[string]func(context.Context, *session){
		"busy": func(_ context.Context, s *session) { s.write("next", "1", []byte("{}")) },
		"quiet": func(ctx context.Context, s *session) {
			go wait.Every(ctx, pingInterval, s.ping)
			_ = s.read(budget.NewPool(1<<30), 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client, done := overPipe(t, func(x *exchange) {
					if conn, err := websocket.Accept(x.w, x.r, nil); err == nil {
						defer func() { _ = conn.CloseNow() }()
						use(x.r.Context(), &session{conn: conn})
					}
				})
				conn, _, err := websocket.Dial(t.Context(), "ws://pipe", &websocket.DialOptions{HTTPClient: client})
				if err != nil {
					t.Fatal(err)
				}
				defer func() { _ = conn.CloseNow() }()
				expectDropped(t, done, pingInterval+writeTimeout)
			})
		})
	}
}
