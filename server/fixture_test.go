package server_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/golang-jwt/jwt/v5"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/gateway"
	"github.com/mainstay/mainstay/internal/value"
)

const shopSchema = `
type Query {
  echo(text: String = "hi"): String! @value(jq: "$args.text")
  root: Query! @value(jq: "{}")
  me: String! @value(jq: "$claims.sub") @auth
  header(name: String!): String! @http(service: "shop", get: "/header/{$args.name}")
  text(size: Int!): String! @http(service: "shop", get: "/text/{$args.size}")
  extra: String @http(service: "shop", get: "/text/1")
  held: String @http(service: "shop", get: "/held") @timeout(after: "1m")
  secret: String @http(service: "shop", get: "/count") @auth(scopes: ["admin"]) @fallback(value: "made up")
}
type Mutation {
  length(size: Int!): Int @http(service: "shop", post: "/text/{$args.size}", select: "length")
  count: Int! @http(service: "shop", post: "/count", returnHeaders: ["Set-Cookie"])
  held: String! @http(service: "shop", post: "/held") @timeout(after: "1m")
  text(size: Int!): String! @http(service: "shop", post: "/text/{$args.size}")
  missing: String @http(service: "shop", post: "/missing")
}
type Subscription {
  ticks(count: Int! = 1, size: Int! = 0): Tick! @http(service: "shop", get: "/ticks/{$args.count}/{$args.size}")
}
type Tick { n: Int!, padding: String! }`

const (
	secret = "0123456789abcdef0123456789abcdef"
	// shopSettings takes the service's URL.
	shopSettings = `
deadline: 1m
auth: {secret: ` + secret + `, issuer: issuer, audience: shop}
services: {shop: {url: %q, forward: [authorization, x-user], forwardCookies: [session]}}
`
)

// shop is a gateway before one service, which tells the test what it sees.
type shop struct {
	*gatewaytest.Gateway
	t    *testing.T
	base string // the settings that a test adds to
	// count counts the calls to /count, and ticks the events sent.
	count, ticks atomic.Int64
	// holding hears of each call to /held, which then waits for release to close.
	holding, release chan struct{}
	// hungUp hears of each stream of ticks that the gateway has closed.
	hungUp chan struct{}
}

func startShop(t *testing.T, settings string, opts ...gateway.Option) *shop {
	t.Helper()
	s := &shop{t: t, holding: make(chan struct{}, 10_000), release: make(chan struct{}), hungUp: make(chan struct{}, 10_000)}
	mux := http.NewServeMux()
	mux.HandleFunc("/header/{name}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%q", r.Header.Get(r.PathValue("name")))
	})
	mux.HandleFunc("/text/{size}", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `"%s"`, padding(r)) })
	mux.HandleFunc("/count", func(w http.ResponseWriter, _ *http.Request) {
		n := s.count.Add(1)
		w.Header()["Set-Cookie"] = []string{fmt.Sprint("n=", n), "seen=1; Expires=Wed, 01 Jan 2042 00:00:00 GMT"}
		fmt.Fprint(w, n)
	})
	mux.HandleFunc("/held", func(w http.ResponseWriter, _ *http.Request) {
		s.holding <- struct{}{}
		select {
		case <-s.release:
		case <-t.Context().Done():
		}
		fmt.Fprint(w, `"late"`)
	})
	mux.HandleFunc("/ticks/{count}/{size}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		count, _ := strconv.Atoi(r.PathValue("count"))
		for n := 1; n <= count && r.Context().Err() == nil; n++ {
			fmt.Fprintf(w, "data: {\"n\":%d,\"padding\":\"%s\"}\n\n", n, padding(r))
			s.ticks.Add(1)
		}
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		s.hungUp <- struct{}{}
	})
	service := httptest.NewServer(mux)
	t.Cleanup(service.Close)
	s.base = fmt.Sprintf(shopSettings, service.URL)
	s.Gateway = gatewaytest.Start(t, map[string]string{
		"schema.graphqls": shopSchema,
		"mainstay.yaml":   s.base + settings,
		"manifest.json":   `{"q": "{ echo }", "s": "subscription { ticks { n } }"}`,
	}, opts...)
	return s
}

func padding(r *http.Request) string {
	size, _ := strconv.Atoi(r.PathValue("size"))
	return strings.Repeat("x", size)
}

func (s *shop) reload(settings string) {
	s.t.Helper()
	s.Write("mainstay.yaml", s.base+settings)
	if err := s.Reload(); err != nil {
		s.t.Fatal(err)
	}
}

func token(t *testing.T, subject string, life time.Duration) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": "issuer", "aud": "shop", "sub": subject, "exp": time.Now().Add(life).Unix()}
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return "Bearer " + signed
}

// params returns the JSON of a request for the query.
func params(query string) string { return fmt.Sprintf(`{"query":%s}`, value.NewString(query)) }

// reply is a response whose body may still be arriving.
type reply struct {
	*http.Response
	t    *testing.T
	body *bufio.Reader
}

// send makes a request to a path. headers alternates names and values.
func (s *shop) send(method, path, body string, headers ...string) reply {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	s.t.Cleanup(cancel)
	r, err := http.NewRequestWithContext(ctx, method, s.Origin+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	r.Header.Set("Content-Type", cmp.Or(r.Header.Get("Content-Type"), "application/json"))
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply{Response: response, t: s.t, body: bufio.NewReader(response.Body)}
}

func (s *shop) post(body string, headers ...string) reply {
	s.t.Helper()
	return s.send(http.MethodPost, "/graphql", body, headers...)
}

// rest reads the body to its end.
func (r reply) rest() string {
	r.t.Helper()
	body, err := io.ReadAll(r.body)
	if err != nil {
		r.t.Fatal(err)
	}
	return string(body)
}

// expect checks the status, and that the rest of the body holds each of the texts.
func (r reply) expect(status int, texts ...string) {
	r.t.Helper()
	body := r.rest()
	if r.StatusCode != status {
		r.t.Errorf("status %d, want %d: %.300s", r.StatusCode, status, body)
	}
	contains(r.t, body, texts...)
}

// until reads a stream as far as a line that holds the text.
func (r reply) until(text string) string {
	r.t.Helper()
	var read string
	for !strings.Contains(read, text) {
		line, err := r.body.ReadString('\n')
		if read += line; err != nil {
			r.t.Fatalf("%v before %q in %q", err, text, read)
		}
	}
	return read
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("no %q in %.500q", text, got)
		}
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// socket is a client's WebSocket.
type socket struct {
	*websocket.Conn
	t *testing.T
}

func (s *shop) dial(protocol string, header http.Header) socket {
	s.t.Helper()
	conn, _, err := websocket.Dial(s.t.Context(), s.URL, &websocket.DialOptions{Subprotocols: []string{protocol}, HTTPHeader: header})
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{conn, s.t}
}

// connect opens a socket, and sends connection_init with the payload.
func (s *shop) connect(payload string, header http.Header) socket {
	s.t.Helper()
	c := s.dial("graphql-transport-ws", header)
	c.say(`{"type":"connection_init","payload":%s}`, payload)
	c.expect("connection_ack")
	return c
}

func (c socket) say(format string, args ...any) {
	c.t.Helper()
	if err := c.Write(c.t.Context(), websocket.MessageText, fmt.Appendf(nil, format, args...)); err != nil {
		c.t.Fatal(err)
	}
}

func (c socket) subscribe(id, payload string) {
	c.t.Helper()
	c.say(`{"type":"subscribe","id":%q,"payload":%s}`, id, payload)
}

// expect checks that the next message, or else the reason for closing, holds each of the texts.
func (c socket) expect(texts ...string) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	_, message, err := c.Read(ctx)
	if err != nil {
		message = fmt.Appendf(nil, "closed %d: %v", websocket.CloseStatus(err), err)
	} else if !json.Valid(message) {
		c.t.Errorf("%q is not JSON", message)
	}
	contains(c.t, string(message), texts...)
}

// refused sends an operation that must end with an "error" message.
func (c socket) refused(payload string, texts ...string) {
	c.t.Helper()
	c.subscribe("ask", payload)
	c.expect(append(texts, `"type":"error"`)...)
	c.expectNothing()
}

// expectNothing checks that the answer to a ping is the next message.
func (c socket) expectNothing() {
	c.t.Helper()
	c.say(`{"type":"ping"}`)
	c.expect(`{"type":"pong"}`)
}

// ask runs an operation that has one answer.
func (c socket) ask(payload string, texts ...string) {
	c.t.Helper()
	c.subscribe("ask", payload)
	c.expect(texts...)
	c.expect(`"complete"`)
}
