package cases

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mainstay/mainstay/internal/problem"
	"github.com/mainstay/mainstay/internal/wait"
)

// services holds the replies and the calls of one case.
type services struct {
	// fail reports a failure at a line of the case.
	fail func(line int, hint, format string, args ...any)

	mu      sync.Mutex
	stopped bool
	down    map[string]bool
	// listening holds the stand-ins that the gateway has connected to, by the service's name.
	listening map[string]*listener
	queues    []*queue
	// calls holds the requests since the step began, and stepLine is the line of its query.
	calls    []request
	stepLine int
	// changed is closed and replaced whenever a call arrives.
	changed chan struct{}
}

// queue holds the replies for one pattern. The last one stays.
type queue struct {
	pattern
	replies []*reply
}

type listener struct {
	server  *http.Server
	address string
}

func newServices(fail func(line int, hint, format string, args ...any), down []string) *services {
	s := &services{fail: fail, down: map[string]bool{}, listening: map[string]*listener{}, changed: make(chan struct{})}
	for _, name := range down {
		s.down[name] = true
	}
	return s
}

// listen serves a handler on loopback, over HTTP/1.1 and cleartext HTTP/2.
func listen(handler http.Handler) (*listener, error) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server := &http.Server{Handler: handler, Protocols: new(http.Protocols)} //nolint:gosec // its only client is this process
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(socket) }() // it returns when it is closed
	return &listener{server, socket.Addr().String()}, nil
}

// dial connects to a stand-in, which starts when it is first needed.
func (s *services) dial(ctx context.Context, to *standIn) (_ net.Conn, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down[to.name] || s.stopped {
		return nil, errors.New("connection refused: the case says that the service is down")
	}
	l := s.listening[to.name]
	if l == nil {
		if l, err = listen(to); err != nil {
			return nil, err
		}
		s.listening[to.name] = l
	}
	return new(net.Dialer).DialContext(ctx, "tcp", l.address)
}

// begin puts a step's replies in the place of any earlier ones for the same patterns.
func (s *services) begin(next *step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stepLine = next.query.line
	added := map[string]*queue{}
	var queues []*queue
	for _, r := range next.replies {
		name := r.String()
		switch s.down[r.service] = r.down; {
		case r.down:
			s.closeListener(r.service)
		case added[name] == nil:
			added[name] = &queue{pattern: r.pattern}
			queues = append(queues, added[name])
			fallthrough
		default:
			added[name].replies = append(added[name].replies, r)
		}
	}
	s.queues = append(slices.DeleteFunc(s.queues, func(q *queue) bool { return added[q.String()] != nil }), queues...)
}

func (s *services) closeListener(name string) {
	if l := s.listening[name]; l != nil {
		_ = l.server.Close()
		delete(s.listening, name)
	}
}

func (s *services) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for name := range s.listening {
		s.closeListener(name)
	}
}

func (s *services) forgetCalls() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = nil
}

func (s *services) hasReply(r request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return closest(s.queues, r) >= 0
}

// take records a call and returns its reply. When there is none, it fails the case and returns nil.
func (s *services) take(r request) *reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, r)
	close(s.changed)
	s.changed = make(chan struct{})
	if at := closest(s.queues, r); at >= 0 {
		q := s.queues[at]
		next := q.replies[0]
		q.replies = q.replies[min(1, len(q.replies)-1):]
		return next
	}
	hint := "Give it one in a services section above the query."
	if i := slices.IndexFunc(s.queues, func(q *queue) bool { return q.isNear(r) }); i >= 0 {
		hint += " There is one for " + s.queues[i].String()
	}
	s.fail(s.stepLine, hint, "there is no reply for %s", r)
	return nil
}

// isNear reports whether a pattern may have been meant for a request that it does not match.
func (p pattern) isNear(r request) bool {
	path, _, _ := strings.Cut(p.target, "?")
	return p.service == r.service && (strings.Contains(r.target, path) || problem.DidYouMean(r.target, slices.Values([]string{p.target}), "") != "")
}

// awaitCalls returns the step's calls once they are enough, or when ctx ends.
func (s *services) awaitCalls(ctx context.Context, enough func([]request) bool) []request {
	for {
		s.mu.Lock()
		calls, changed := s.calls, s.changed
		s.mu.Unlock()
		if enough(calls) {
			return calls
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return calls
		}
	}
}

// follow carries out the reply to a request up to its ending, which it returns. send writes one event in the request's protocol.
func (s *services) follow(x exchange, r request, send func(event string, line int)) ending {
	next := s.take(r)
	if next == nil {
		return ending{verb: doStatus, status: http.StatusNotImplemented}
	}
	ctx := x.r.Context()
	for _, in := range next.instructions {
		switch in.verb {
		case doExpect:
			got := strings.Join(x.r.Header.Values(in.name), ", ")
			if strings.EqualFold(in.name, "Host") {
				got = x.r.Host
			}
			if got != in.text {
				s.fail(in.line, "", "%s: %s is %q, not %q", r, in.name, got, in.text)
			}
		case doExpectBody:
			got := x.body
			if r.input.Exists() {
				got = r.input.String()
			}
			if got, want := canonical(got), canonical(in.text); got != want {
				s.fail(in.line, difference(want, got), "%s: the body differs", r)
			}
		case doAwait:
			s.awaitCalls(ctx, func(calls []request) bool { return in.awaited.countIn(calls) >= in.awaited.count })
		case doDelay:
			wait.For(ctx, in.delay)
		case doHeader:
			x.w.Header().Add(in.name, in.text)
		case doEvent:
			send(in.text, in.line)
			_ = http.NewResponseController(x.w).Flush() // the gateway may have left
		}
	}
	return next.ending
}

func (p pattern) countIn(calls []request) (count int) {
	for _, call := range calls {
		if p.matches(call) {
			count++
		}
	}
	return count
}
