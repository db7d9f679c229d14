//go:build linux

package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/mainstay/mainstay/gateway"
)

// A gateway with this many descriptors has room for 224 connections.
const fewDescriptors = 512

// TestMain is also the gateway of the tests below, which needs a process of its own for its limit.
func TestMain(m *testing.M) {
	settings := os.Getenv("SERVE_WITH_FEW_DESCRIPTORS")
	if settings == "" {
		os.Exit(m.Run())
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: fewDescriptors, Max: fewDescriptors}); err != nil {
		panic(err)
	}
	gw, err := gateway.New(settings, gateway.OnListening(func(public, _ net.Addr) { fmt.Println(public) }))
	if err != nil {
		panic(err)
	}
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(0) }()
	panic(gw.Serve(context.Background()))
}

// startWithFewDescriptors returns a shop whose requests go to such a process, and that process's address.
func startWithFewDescriptors(t *testing.T) (*shop, string) {
	s := startShop(t, "listen: 127.0.0.1:0\nadmin: {listen: '127.0.0.1:0'}\nlimits: {requestTime: 1m}")
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = append(os.Environ(), "SERVE_WITH_FEW_DESCRIPTORS="+filepath.Join(s.Dir, "mainstay.yaml"))
	var log strings.Builder
	child.Stderr = &log
	_, _ = child.StdinPipe() // it ends the child if the test dies
	output, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = child.Wait()
		if contains(t, log.String(), "connections are being closed"); strings.Contains(log.String(), "too many open files") {
			t.Errorf("the gateway ran out of descriptors:\n%s", &log)
		}
	})
	line, _ := bufio.NewReader(output).ReadString('\n')
	address := strings.TrimSpace(line)
	s.Origin, s.URL = "http://"+address, "http://"+address+"/graphql"
	return s, address
}

// dialFrom connects to the gateway from one of the loopback addresses.
func dialFrom(t *testing.T, from, address string) net.Conn {
	t.Helper()
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return conn
}

func rawPost(query, accept string) string {
	body := params(query)
	return fmt.Sprintf("POST /graphql HTTP/1.1\r\nHost: shop\r\nAccept: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", accept, len(body), body)
}

// expectService checks that a new connection gets a page that needs several calls at once.
func expectService(t *testing.T, address string) {
	t.Helper()
	conn := dialFrom(t, "127.0.0.1", address)
	defer conn.Close()
	_, _ = io.WriteString(conn, rawPost("{ a: text(size: 1) b: text(size: 2) c: text(size: 3) }", "application/json"))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(response.Body)
	equal(t, "the page", string(body), `{"data":{"a":"x","b":"xx","c":"xxx"}}`)
}

func TestOneClientsConnectionsLockNobodyOut(t *testing.T) {
	request := rawPost("{ echo }", "application/json")
	for name, c := range map[string]struct {
		from, sends string
		answered    bool
	}{
		"silent":                  {"127.0.0.1", "", false},
		"slow headers":            {"127.0.0.1", request[:30], false},
		"slow bodies":             {"127.0.0.1", request[:len(request)-5], false},
		"idle":                    {"127.0.0.1", request, true},
		"subscriptions":           {"127.0.0.1", rawPost("subscription { ticks { n } }", "text/event-stream"), true},
		"slow queries, elsewhere": {"127.0.0.2", rawPost("{ held }", "application/json"), false},
	} {
		t.Run(name, func(t *testing.T) {
			s, address := startWithFewDescriptors(t)
			subscriber := s.connect(fmt.Sprintf(`{"authorization":%q}`, token(t, "u1", time.Hour)), nil)
			subscriber.subscribe("1", params("subscription { ticks { n } }"))
			subscriber.expect(`"n":1`)

			for i := range 1000 {
				conn := dialFrom(t, c.from, address)
				if _, _ = io.WriteString(conn, c.sends); c.answered {
					_, _ = conn.Read(make([]byte, 1))
				}
				if i%100 == 99 {
					expectService(t, address)
				}
			}
			subscriber.expectNothing()
		})
	}
}

func TestSubscriptionsCountTowardsTheConnectionLimit(t *testing.T) {
	s, address := startWithFewDescriptors(t)
	var sockets sync.WaitGroup
	for range 8 {
		c := s.connect("{}", nil)
		sockets.Go(func() {
			for i := range 100 {
				_ = c.Write(t.Context(), websocket.MessageText, fmt.Appendf(nil, `{"type":"subscribe","id":"%d","payload":%s}`, i, params("subscription { ticks { n } }")))
				if _, _, err := c.Read(t.Context()); err != nil {
					return
				}
			}
		})
	}
	sockets.Wait()
	expectService(t, address)
}
