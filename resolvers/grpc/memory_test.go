package grpc_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/protoserve"
	"github.com/mainstay/mainstay/internal/value"
)

// countingListener counts the bytes that its server sends.
type countingListener struct {
	net.Listener
	sent atomic.Int64
}

type countingConn struct {
	net.Conn
	sent *atomic.Int64
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, &l.sent}, err
}

func (c countingConn) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func TestRepliesPastTheMemoryLimitAreNotTakenIn(t *testing.T) {
	const calls, size = 24, 1 << 20
	reply, allCalled := `{"note": "`+strings.Repeat("x", size)+`"}`, make(chan struct{})
	var called atomic.Int32
	server, err := protoserve.New(stockProto, map[string]protoserve.Handler{"Get": func(_ context.Context, _ value.Value, send func(string) error) error {
		if called.Add(1) == calls {
			close(allCalled)
		}
		<-allCalled
		return send(reply)
	}})
	if err != nil {
		t.Fatal(err)
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := &countingListener{Listener: inner}
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	g := gatewaytest.Start(t, map[string]string{
		"schema.graphqls": stockSchema,
		"mainstay.yaml":   fmt.Sprintf("deadline: 20s\nlimits: {memory: 5MiB, reply: 2MiB, response: 1MiB}\nservices: {s: {timeout: 20s, url: http://%s}}", inner.Addr()),
	})

	var query string
	for i := range calls {
		query += fmt.Sprintf("a%d: level(productId: %[1]d) { count } ", i)
	}
	if got := g.Query("{" + query + "}"); !strings.Contains(got.Body, "limits.memory") || listener.sent.Load() > calls*size/2 {
		t.Errorf("the service sent %d bytes, and the client got %.300s", listener.sent.Load(), got.Body)
	}
	expect(t, g.Query("{ level(productId: 1) { count } }"), `{"level":{"count":0}}`, "")
}
