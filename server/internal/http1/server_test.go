package http1

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func sayWho(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, map[bool]string{true: "http1", false: "net/http"}[servedHere(w)])
}

func TestAConnectionStaysWithNetHTTPOnceHandedOver(t *testing.T) {
	t.Parallel()
	address, _ := start(t, newServer(sayWho))
	c := dial(t, address)
	c.send(get(path) + get("/other") + get(path))
	c.expect("http1", "net/http", "net/http")
}

func TestAWriteDeadlineEndsWithItsResponse(t *testing.T) {
	t.Parallel()
	for _, next := range []string{path, "/other"} {
		deadline := time.Now().Add(time.Second)
		address, _ := start(t, newServer(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.RawQuery != "" {
				if err := http.NewResponseController(w).SetWriteDeadline(deadline); err != nil {
					t.Error(err)
				}
			}
			_, _ = io.WriteString(w, "answer")
		}))
		c := dial(t, address)
		c.send(get(path + "?deadline"))
		c.expect("answer")
		time.Sleep(time.Until(deadline))
		c.send(get(next))
		c.expect("answer")
	}
}

func TestAClientThatIsTooSlowIsCutOff(t *testing.T) {
	t.Parallel()
	s := newServer(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.ReadAll(r.Body)
		_, _ = fmt.Fprint(w, err)
	})
	s.ReadTimeout, s.IdleTimeout = 300*time.Millisecond, 300*time.Millisecond
	address, _ := start(t, s)
	silent, inHead, inBody, idle := dial(t, address), dial(t, address), dial(t, address), dial(t, address)
	inHead.send("POST /graphql HTTP/1.1\r\nHost: gateway\r\n")
	inBody.send("POST /graphql HTTP/1.1\r\nHost: gateway\r\nContent-Length: 2\r\n\r\n{")
	idle.send(get(path))

	inBody.expect("i/o timeout")
	idle.expect("<nil>")
	for _, c := range []*client{silent, inHead, inBody, idle} {
		c.expectClosed()
	}
}

func TestARequestIsCancelledWhenItsClientLeaves(t *testing.T) {
	t.Parallel()
	running := make(chan context.Context)
	address, _ := start(t, newServer(func(_ http.ResponseWriter, r *http.Request) {
		running <- r.Context()
		<-r.Context().Done()
	}))
	leaves, stays := dial(t, address), dial(t, address)
	stays.send(get(path))
	stayed := <-running
	leaves.send(get(path))
	left := <-running
	must(t, leaves.Close())
	<-left.Done()
	must(t, stayed.Err())
}

func TestAHandlersMistakesReachNoOtherResponse(t *testing.T) {
	t.Parallel()
	address, _ := start(t, newServer(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "2")
		switch r.URL.RawQuery {
		case "panic":
			panic("on purpose")
		case "short":
			_, _ = io.WriteString(w, "o")
		case "lines":
			w.Header().Set("From-Service", "a\r\n\r\nHTTP/1.1 200 OK")
			fallthrough
		default:
			_, _ = io.WriteString(w, "ok")
			if _, err := io.WriteString(w, "surplus"); !errors.Is(err, http.ErrContentLength) {
				t.Errorf("writing past the stated length: %v", err)
			}
		}
	}))
	c := dial(t, address)
	c.send(get(path+"?lines") + get(path) + get(path+"?panic"))
	c.expect("ok", "ok")
	c.expectClosed()

	c = dial(t, address)
	c.send(get(path + "?short"))
	all, err := io.ReadAll(c)
	must(t, err)
	if !strings.HasSuffix(string(all), "\r\n\r\no") {
		t.Errorf("got %q, want a response that is cut off", all)
	}
}

func TestShutdownWaitsForRunningRequests(t *testing.T) {
	t.Parallel()
	running, finish := make(chan struct{}), make(chan struct{})
	s := newServer(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "slow" {
			running <- struct{}{}
			<-finish
		}
		sayWho(w, r)
	})
	address, stopAccepting := start(t, s)
	idleHere, idleThere, here, there := dial(t, address), dial(t, address), dial(t, address), dial(t, address)
	idleHere.send(get(path))
	idleHere.expect("http1")
	idleThere.send(get("/other"))
	idleThere.expect("net/http")
	here.send(get(path + "?slow"))
	there.send(get("/other?slow"))
	<-running
	<-running

	stopAccepting()
	done := make(chan error, 1)
	go func() { done <- s.Shutdown(t.Context()) }()
	idleHere.expectClosed()
	idleThere.expectClosed()
	if len(done) > 0 {
		t.Fatal("Shutdown returned while requests ran")
	}
	close(finish)
	for _, c := range []*client{here, there} {
		if all, err := io.ReadAll(c); err != nil || !strings.Contains(string(all), "\r\nConnection: close\r\n") {
			t.Errorf("got %q, %v; want a response that says it is the last", all, err)
		}
	}
	must(t, <-done)
}

func TestNetHTTPServesWhatIsNoSocket(t *testing.T) {
	t.Parallel()
	address, _ := start(t, wrapping{newServer(sayWho), func(conn *net.TCPConn) net.Conn { return struct{ net.Conn }{conn} }})
	c := dial(t, address)
	c.send(get(path))
	c.expect("net/http")
}

// deadlineRecorder reports each read deadline that is set.
type deadlineRecorder struct {
	*net.TCPConn
	deadlines chan<- time.Time
}

func (c deadlineRecorder) SetReadDeadline(at time.Time) error {
	c.deadlines <- at
	return c.TCPConn.SetReadDeadline(at)
}

func TestARequestGetsItsTimeOnce(t *testing.T) {
	t.Parallel()
	deadlines := make(chan time.Time, 100)
	s := newServer(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.ReadAll(r.Body)
		for first := <-deadlines; len(deadlines) > 0; {
			if later := <-deadlines; later.After(first) {
				t.Errorf("the deadline moved by %v", later.Sub(first))
			}
		}
		_, _ = fmt.Fprint(w, err)
	})
	s.ReadTimeout = 300 * time.Millisecond
	address, _ := start(t, wrapping{s, func(conn *net.TCPConn) net.Conn { return deadlineRecorder{conn, deadlines} }})
	c := dial(t, address)
	c.send("POST /graphql HTTP/1.1\r\nHost: gateway\r\nContent-Length: 2\r\n\r\n{")
	c.expect("i/o timeout")
}
