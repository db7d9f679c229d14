package conformance

import (
	"bufio"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
)

// behaviour is one way for a service to send a response. It reports whether the connection stays open.
type behaviour func(conn net.Conn, response string) bool

// sending writes each part after a short pause, which lets the gateway act in between.
func sending(conn net.Conn, parts ...string) bool {
	for i, part := range parts {
		time.Sleep(time.Duration(min(i, 1)) * 2 * time.Millisecond)
		_, _ = io.WriteString(conn, part)
	}
	return true
}

// With the first group a read must get its record. With the second it may fail.
var (
	answering = map[string]behaviour{
		"plain":      func(c net.Conn, r string) bool { return sending(c, r) },
		"inPieces":   func(c net.Conn, r string) bool { return sending(c, r[:7], r[7:len(r)-3], r[len(r)-3:]) },
		"afterHints": func(c net.Conn, r string) bool { return sending(c, "HTTP/1.1 103 Early Hints\r\n\r\n", r) },
		"thenCloses": func(c net.Conn, r string) bool { return !sending(c, r) },
		"then408":    func(c net.Conn, r string) bool { return !sending(c, r, "HTTP/1.1 408 Request Timeout\r\n\r\n") },
		"withJunk":   func(c net.Conn, r string) bool { return sending(c, r+"junk\r\n\r\n") },
		"thenJunk":   func(c net.Conn, r string) bool { return sending(c, r, "junk\r\n\r\n") },
	}
	failingOnTheWire = map[string]behaviour{
		"closes":     func(net.Conn, string) bool { return false },
		"cutsHead":   func(c net.Conn, r string) bool { return !sending(c, r[:20]) },
		"cutsBody":   func(c net.Conn, r string) bool { return !sending(c, r[:len(r)-2]) },
		"afterJunk":  func(c net.Conn, r string) bool { return sending(c, "junk\r\n\r\n", r) },
		"tooLate":    func(c net.Conn, r string) bool { time.Sleep(30 * time.Millisecond); return sending(c, r) },
		"twice":      func(c net.Conn, r string) bool { return sending(c, r+r) },
		"twiceApart": func(c net.Conn, r string) bool { return sending(c, r, r) },
	}
)

// wireService answers REST and GraphQL with a record that bears the caller's mark, in the way that the mark names.
type wireService struct {
	mu       sync.Mutex
	arrivals map[string]int
	// finished is told when a response to a mark that ends in "wait" has been sent in full.
	finished chan struct{}
	echoesID bool
}

var markPattern = regexp.MustCompile(`^\d+-\d+-([a-zA-Z0-9]+)`)

// arrive counts a request, and returns the behaviour that it asks for and the body of its response.
func (s *wireService) arrive(mark, path string) (name, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals[mark]++
	// Some records are larger than any buffer on their way.
	body = fmt.Sprintf(`{"mark": %q, "padding": %q}`, mark, strings.Repeat("x", len(mark)%3*10_000))
	if path == "/" {
		body = `{"data": {"r0": ` + body + `}}`
	}
	return markPattern.FindStringSubmatch(mark)[1], body
}

func (s *wireService) serve(conn net.Conn) {
	defer conn.Close()
	for reader, open := bufio.NewReader(conn), true; open; {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, request.Body)
		mark := request.Header.Get("Authorization")
		name, body := s.arrive(mark, request.URL.Path)
		var echo string
		if s.echoesID {
			echo = "X-Request-Id: " + request.Header.Get("X-Request-Id") + "\r\n"
		}
		behave := answering[name]
		if behave == nil {
			behave = failingOnTheWire[name]
		}
		open = behave(conn, fmt.Sprintf("HTTP/1.1 200 OK\r\n%sContent-Length: %d\r\n\r\n%s", echo, len(body), body))
		if strings.HasSuffix(mark, "wait") {
			s.finished <- struct{}{}
		}
	}
}

const wireSchema = `
type Query {
  rest: Record! @http(service: "s", get: "/me")
  graphql: Record! @graphql(service: "s")
  hasty: Record! @http(service: "s", get: "/me") @timeout(after: "10ms")
}
type Mutation {
  rest: Record! @http(service: "s", post: "/me")
  graphql: Record! @graphql(service: "s")
}
type Record { mark: String! }`

var wireOperations = []string{"{r: rest {mark}}", "{r: graphql {mark}}", "mutation {r: rest {mark}}", "mutation {r: graphql {mark}}"}

// wireRun is a gateway in front of a wireService.
type wireRun struct {
	*testing.T
	service *wireService
	gateway *gatewaytest.Gateway
	wire
}

// wire is how the gateway reaches the service.
type wire struct{ secure, http2, echoesID bool }

func startWireRun(t *testing.T, w wire) wireRun {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	files, settings := map[string]string{"schema.graphqls": wireSchema}, "url: 'http://"+listener.Addr().String()+"'"
	serve := (*wireService).serve
	if w.http2 {
		serve, settings = (*wireService).serveHTTP2, settings+", http2: true"
	}
	if w.secure {
		keys := httptest.NewTLSServer(nil)
		keys.Close()
		keys.TLS.NextProtos = []string{"h2", "http/1.1"}
		listener, settings = tls.NewListener(listener, keys.TLS), strings.Replace(settings, "http", "https", 1)+", tls: {ca: ca.pem}"
		files["ca.pem"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: keys.Certificate().Raw}))
	}
	service := &wireService{arrivals: map[string]int{}, finished: make(chan struct{}, 4), echoesID: w.echoesID}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(service, conn)
		}
	}()
	files["mainstay.yaml"] = "services: {s: {" + settings + ", forward: [authorization], retries: 0, breaker: {minCalls: 100000}}}"
	return wireRun{t, service, gatewaytest.Start(t, files), w}
}

// call makes one request, whose mark is also its credential, and checks all that must hold of it.
func (r wireRun) call(operation, mark string) {
	got := r.gateway.Query(operation, "Authorization", mark)
	record, isWrite := got.JSON.Get("data").Get("r"), strings.HasPrefix(operation, "mutation")
	// Under HTTP/2, what the service does to one call's connection may fail the others on it.
	name := markPattern.FindStringSubmatch(mark)[1]
	switch mustAnswer := !isWrite && !r.http2 && answering[name] != nil; {
	case !record.IsNull() && record.Get("mark").Text() != mark:
		r.Errorf("%s got the record of %s", mark, record.Get("mark"))
	case record.IsNull() && (mustAnswer || got.Errors() == ""):
		r.Errorf("%s got %s", mark, got.Body)
	}
	r.service.mu.Lock()
	defer r.service.mu.Unlock()
	if arrivals := r.service.arrivals[mark]; isWrite && arrivals > 1 {
		r.Errorf("the write of %s arrived %d times", mark, arrivals)
	} else if arrivals > 0 && strings.Contains(got.Body, `"outcome":"FAILED"`) && name != "refused" && name != "neverTaken" {
		r.Errorf("the write of %s arrived, but got %s", mark, got.Body)
	}
}

// drive has many callers at once meet the service's behaviours, apart from some.
func (r wireRun) drive(seed uint64, except ...string) {
	const callers, callsEach = 12, 15
	names := slices.Concat(slices.Sorted(maps.Keys(answering)), slices.Sorted(maps.Keys(failingOnTheWire)))
	if r.http2 {
		names = slices.Sorted(maps.Keys(frameBehaviours))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(except, name) })
	var all sync.WaitGroup
	for caller := range uint64(callers) {
		all.Go(func() {
			random := rand.New(rand.NewPCG(seed, caller))
			for i := range uint64(callsEach) {
				name, operation := names[random.IntN(len(names))], wireOperations[random.IntN(len(wireOperations))]
				if random.IntN(3) == 0 {
					name = "plain" // so that connections live long enough to pass between callers
				} else if name == "tooLate" {
					operation = "{r: hasty {mark}}"
				}
				r.call(operation, fmt.Sprintf("%d-%d-%s", caller, seed*callsEach+i, name))
			}
		})
	}
	all.Wait()
}

func TestNoCallerGetsAnothersRecord(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		secure := seed%2 == 1
		t.Run(fmt.Sprintf("seed=%d,tls=%t", seed, secure), func(t *testing.T) {
			r := startWireRun(t, wire{secure: secure})
			r.drive(10*seed, "twice", "twiceApart") // while connections are still used again
			r.drive(10*seed+1, "twiceApart")

			// HTTP/1.1 cannot tell a service's very first late copy from the response to a request that has just
			// been sent, so that one meets an idle connection. After it, they may come at any moment.
			r = startWireRun(t, wire{secure: secure})
			operation := wireOperations[(seed+seed/2)%4]
			r.call(operation, "0-0-twiceApart-wait")
			<-r.service.finished
			r.call(operation, "1-0-plain-next")
			r.drive(10*seed + 2)
		})
	}
}

func TestAnEchoedRequestIDCatchesEvenTheFirstLateCopy(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		startWireRun(t, wire{secure: seed%2 == 1, echoesID: true}).drive(seed)
	}
}
