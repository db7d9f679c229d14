package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

// script is a client, and a server whose every byte the test writes itself.
type script struct {
	*testing.T
	client    *HTTP1
	write     bool
	requestID string
	dials     atomic.Int32
	requests  chan arrival
}

// arrival is a request that has reached the server.
type arrival struct {
	*http.Request
	conn net.Conn
	// batch holds the connection's writes back until it is flushed, so that they arrive together.
	batch *bufio.Writer
}

type batchedConn struct {
	net.Conn
	batch *bufio.Writer
}

func (c batchedConn) Write(p []byte) (int, error) { return c.batch.Write(p) }

func (c batchedConn) Close() error {
	_ = c.batch.Flush() // TLS's closing alert
	return c.Conn.Close()
}

func (c batchedConn) Read(p []byte) (int, error) {
	_ = c.batch.Flush() // for the TLS handshake
	return c.Conn.Read(p)
}

// forEveryKind runs a test for reads and for writes, with and without TLS.
func forEveryKind(t *testing.T, test func(s *script)) {
	certificates := httptest.NewTLSServer(nil)
	certificates.Close()
	for _, secure := range []bool{false, true} {
		for _, write := range []bool{false, true} {
			t.Run(fmt.Sprintf("tls=%t,write=%t", secure, write), func(t *testing.T) {
				listener, err := net.Listen("tcp", "127.0.0.1:0")
				if err != nil {
					t.Fatal(err)
				}
				defer listener.Close()
				s := &script{T: t, write: write, requests: make(chan arrival)}
				s.client = &HTTP1{MaxAge: time.Minute, Logger: slog.New(slog.DiscardHandler), Dial: func(ctx context.Context) (net.Conn, error) {
					if s.dials.Add(1); secure {
						return (&tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true}}).DialContext(ctx, "tcp", listener.Addr().String())
					}
					return net.Dial("tcp", listener.Addr().String())
				}}
				defer s.client.Close()
				go func() {
					for socket, err := listener.Accept(); err == nil; socket, err = listener.Accept() {
						batch := bufio.NewWriterSize(socket, 1<<20)
						conn := net.Conn(batchedConn{socket, batch})
						if secure {
							conn = tls.Server(conn, certificates.TLS)
						}
						go s.nextRequest(arrival{conn: conn, batch: batch})
					}
				}()
				test(s)
			})
		}
	}
}

// nextRequest hands the connection's next request to the test.
func (s *script) nextRequest(a arrival) {
	var err error
	if a.Request, err = http.ReadRequest(bufio.NewReader(a.conn)); err == nil {
		s.requests <- a
	}
}

// send writes each of parts on its own, which makes a TLS record of each, and lets them all arrive at once.
func (a arrival) send(parts ...string) {
	for _, part := range parts {
		_, _ = io.WriteString(a.conn, part)
	}
	_ = a.batch.Flush()
}

func response(body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// call makes a request, and has answer called for each time that it arrives. It returns the body or the error.
func (s *script) call(answer func(arrival)) (body string, err *resolvers.Error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(s.Context(), 20*time.Second)
		defer cancel()
		var got Response
		got, err = s.client.RoundTrip(ctx, Request{Method: "GET", Target: "/", Headers: Headers{{RequestID, s.requestID}}, Write: s.write, Limit: 1 << 20})
		body = string(got.Body)
	}()
	for {
		select {
		case a := <-s.requests:
			answer(a)
		case <-done:
			return body, err
		}
	}
}

// expect makes a request that the server answers properly, and checks how many connections there have been.
func (s *script) expect(body string, dials int32) {
	s.Helper()
	got, err := s.call(func(a arrival) { a.send(response(body)); go s.nextRequest(a) })
	if got != body || err != nil || s.dials.Load() != dials {
		s.Errorf("got %q, %v after %d connections; want %q after %d", got, err, s.dials.Load(), body, dials)
	}
}

// whileIdle completes a call, then lets the server act on the idle connection, and waits for that to arrive.
func (s *script) whileIdle(act func(arrival)) {
	var first arrival
	_, _ = s.call(func(a arrival) { first = a; a.send(response("first")) })
	act(first)
	idle := s.client.reads.conns
	if s.write {
		idle = s.client.writes.conns
	}
	for !idle[0].readable() {
		time.Sleep(time.Millisecond)
	}
}

func TestCancellingEndsOnlyItsOwnExchange(t *testing.T) {
	forEveryKind(t, func(s *script) {
		ctx, cancel := context.WithCancel(s.Context())
		request := Request{Method: "GET", Target: "/", Write: s.write, Limit: 1 << 20}
		go func() {
			a := <-s.requests
			time.Sleep(watchAfter + 20*time.Millisecond) // so that the context is watched
			a.send(response("slow"))
			s.nextRequest(a)
		}()
		if _, err := s.client.RoundTrip(ctx, request); err != nil {
			s.Fatal(err)
		}
		cancel()
		s.expect("next", 1)

		ctx, cancel = context.WithCancel(s.Context())
		go func() { <-s.requests; cancel() }()
		if _, err := s.client.RoundTrip(ctx, request); err == nil || err.Code != resolvers.Timeout || err.Delivery != resolvers.Unclear {
			s.Errorf("a cancelled exchange gave %+v", err)
		}
	})
}

func TestAClosedIdleConnectionIsPassedOver(t *testing.T) {
	forEveryKind(t, func(s *script) {
		s.whileIdle(func(a arrival) { _ = a.conn.Close() })
		s.expect("second", 2)
		s.expect("third", 2)
	})
}

func TestASecondResponseOnAnIdleConnectionEndsAllReuse(t *testing.T) {
	forEveryKind(t, func(s *script) {
		s.whileIdle(func(a arrival) { a.send(response("first")) })
		s.expect("second", 2)
		s.expect("third", 3)
		_, _ = s.call(func(a arrival) {
			if a.send(response("")); !a.Close {
				s.Error("the service was not told that the connection ends")
			}
		})
	})
}

func TestOtherBytesOnAnIdleConnectionEndOnlyThatOne(t *testing.T) {
	for _, junk := range []string{"\r\n", "junk", "HTTP/1.0 408 Request Time-out\r\n\r\n"} {
		forEveryKind(t, func(s *script) {
			s.whileIdle(func(a arrival) { a.send(junk) })
			s.expect("second", 2)
			s.expect("third", 2)
		})
	}
}

// The sizes put the second response in our own buffer, in TLS's, and still in the socket.
func TestASecondResponseRightBehindTheFirst(t *testing.T) {
	for _, size := range []int{5, 4096 - len(response("")) - 3, 20_000} {
		forEveryKind(t, func(s *script) {
			body := strings.Repeat("x", size)
			if got, err := s.call(func(a arrival) { a.send(response(body), response(body)) }); got != body {
				s.Errorf("on a new connection the first response is the right one, but got %.20q, %v", got, err)
			}
			s.expect("second", 2)
			s.expect("third", 3)
		})
	}
}

func TestALateCopyAheadOfTheResponseIsNotServed(t *testing.T) {
	forEveryKind(t, func(s *script) {
		s.expect("first", 1)
		arrivals := 0
		got, err := s.call(func(a arrival) {
			if arrivals++; arrivals == 1 {
				a.send(response("first"), response("second"))
			} else {
				a.send(response("second"))
			}
		})
		if s.write && (err == nil || err.Delivery != resolvers.Unclear || arrivals != 1) || !s.write && got != "second" {
			s.Errorf("got %q, %v after %d arrivals", got, err, arrivals)
		}
	})
}

func TestAResponseWithThePreviousRequestsIDIsNotServed(t *testing.T) {
	echoing := func(id string) string {
		return strings.Replace(response("for "+id), "\r\n", "\r\nx-request-id: "+id+"\r\n", 1)
	}
	forEveryKind(t, func(s *script) {
		s.requestID = "ann"
		_, _ = s.call(func(a arrival) { a.send(echoing("ann")); go s.nextRequest(a) })
		arrivals := 0
		s.requestID = "bob"
		got, err := s.call(func(a arrival) {
			arrivals++
			a.send(echoing([]string{"ann", "bob"}[arrivals-1]))
			go s.nextRequest(a)
		})
		if s.write && (err == nil || err.Delivery != resolvers.Unclear || arrivals != 1) || !s.write && got != "for bob" {
			s.Errorf("got %q, %v after %d arrivals", got, err, arrivals)
		}
		// A service that answers with ids of its own, or a cache with old ones, keeps its connection.
		for _, s.requestID = range []string{"cy", "di"} {
			if got, err = s.call(func(a arrival) { a.send(echoing("old")); go s.nextRequest(a) }); got != "for old" || s.dials.Load() != 2 {
				s.Errorf("got %q, %v after %d connections", got, err, s.dials.Load())
			}
		}
	})
}
