package http1

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// echo answers with all that it sees of a request, in the manner that the query string asks for.
func echo(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	padding, _ := strconv.Atoi(r.URL.Query().Get("padding"))
	text := fmt.Sprintf("%s %s %s %q %q %d %v %q%*s", r.Method, r.URL, r.Proto, r.Host, r.Header, r.ContentLength, err, body, min(padding, 1<<20), "")
	w.Header().Set("Content-Type", "text/plain")
	w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
	switch r.URL.Query().Get("as") {
	case "empty":
		w.WriteHeader(http.StatusNoContent)
	case "stream":
		for piece := range slices.Chunk([]byte(text), len(text)/3) {
			_, _ = w.Write(piece)
			_ = http.NewResponseController(w).Flush()
		}
	case "last":
		w.Header().Set("Connection", "close")
		fallthrough
	default:
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		_, _ = io.WriteString(w, text)
	}
}

// randomRequest is mostly ordinary, and otherwise odd or wrong in one of the ways that parsers disagree about.
func randomRequest(random *rand.Rand) string {
	mostly := func(usual string, rare ...string) string {
		if random.IntN(12) > 0 {
			return usual
		}
		return rare[random.IntN(len(rare))]
	}
	anyOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	body := strings.Repeat("{}\r\n", random.IntN(1+[]int{0, 3, 3, 600, 12_000}[random.IntN(5)]))
	length := fmt.Sprintf("Content-Length: %d\r\n", len(body))
	chunkedBody := fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s.\r\n0\r\n\r\n", len(body)+1, body)
	text := mostly(anyOf("GET", "POST", "POST", "OPTIONS"), "PUT", "post", "", "PRI") + " " +
		mostly(path, "/", "/graphql/", "/%67raphql", "http://elsewhere/graphql", "*") +
		anyOf("", "?as=stream", "?padding=5000", mostly("?as=empty", "?as=last", "?padding=70000", "?as=stream&padding=300000", "?%zz")) + " " +
		mostly("HTTP/1.1", "HTTP/1.0", "HTTP/1.2", "HTTP/2.0", "http/1.1") + mostly("\r\n", "\n", "\r") +
		mostly("Host: gateway\r\n", "", "Host:\r\n", "Host: a\r\nHost: b\r\n", "Host: a b\r\n", "hOST: [::1]:80\r\n") +
		mostly("Accept: */*\r\n", "Connection: close\r\n", "Connection: Keep-Alive, Close\r\n", "Expect: 100-continue\r\n", "Expect: more\r\n", "Upgrade: h2c\r\n",
			"A b: c\r\n", "A : c\r\n", ": c\r\n", "A: b\r\n c\r\n", "A: \x00\r\n", "A: \x7f\r\n", "A: b\rC: d\r\n", "A: é\r\nA:\r\n", "Pragma: no-cache\r\n", "Cookie: "+strings.Repeat("x", 40_000)+"\r\n") +
		mostly(length+"\r\n"+body, chunkedBody, length+chunkedBody, length+length+"\r\n"+body, length+"Content-Length: 1\r\n\r\n"+body,
			"Content-Length: +2\r\n\r\n{}", "Content-Length: 9223372036854775807\r\n\r\n", "Transfer-Encoding: identity\r\n\r\n", "\n") +
		mostly("", "\r\n", "\n", "\r\n\r\n", "\r\n\r\n\r\n")
	return mostly(text, text[:random.IntN(len(text))], text, text)
}

// transcript sends the pieces and returns every response that they get.
func transcript(t *testing.T, address string, pieces [][]byte) (responses []string) {
	c := dial(t, address)
	defer c.Close()
	go func() {
		for _, piece := range pieces {
			_, _ = c.Write(piece) // the server may have had enough
		}
		_ = c.CloseWrite()
	}()
	for {
		response, err := http.ReadResponse(c.responses, nil)
		if err != nil {
			return responses
		}
		body, err := io.ReadAll(response.Body)
		_ = response.Body.Close()
		dated := response.Header.Get("Date") != ""
		response.Header.Del("Date")
		responses = append(responses, fmt.Sprint(response.Status, response.Header, dated, response.Close, response.TransferEncoding, err, string(body)))
	}
}

// lingeringConn closes only after its client. Closing with unread bytes would reset the connection, and lose responses at random.
type lingeringConn struct{ *net.TCPConn }

func (c lingeringConn) Close() error {
	_ = c.CloseWrite()
	_, _ = io.Copy(io.Discard, c.TCPConn)
	return c.TCPConn.Close()
}

func TestAnswersAsNetHTTPDoes(t *testing.T) {
	t.Parallel()
	var here, there atomic.Int64
	linger := func(conn *net.TCPConn) net.Conn { return lingeringConn{conn} }
	ours, _ := start(t, wrapping{newServer(func(w http.ResponseWriter, r *http.Request) {
		map[bool]*atomic.Int64{true: &here, false: &there}[servedHere(w)].Add(1)
		echo(w, r)
	}), linger})
	theirs, _ := start(t, wrapping{newServer(echo).Server, linger})

	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 1))
		text := get(path) // so that the rest finds a connection that is idle, not new
		for range 1 + random.IntN(4) {
			text += randomRequest(random)
		}
		pieces := slices.Collect(slices.Chunk([]byte(text), cmp.Or(random.IntN(len(text)+1), 50)))
		if got, want := transcript(t, ours, pieces), transcript(t, theirs, pieces); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %.500q\n got %.200q\nwant %.200q", seed, text, got, want)
		}
	}
	if min(here.Load(), there.Load()) < 200 {
		t.Errorf("this package served %d requests, and handed over %d; want many of each", here.Load(), there.Load())
	}
}
