package server_test

import (
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
)

func TestDeferredPartsArriveAsTheyAreReady(t *testing.T) {
	for accept, want := range map[string]string{
		"multipart/mixed;deferSpec=20220824,application/json":   `"path":[]`,
		"multipart/mixed;incrementalSpec=v0.2,application/json": `"completed"`,
	} {
		s := startShop(t, "")
		r := s.post(params("{ echo ... @defer { held } }"), "Accept", accept, "Accept-Encoding", "gzip")
		_, mediaParams, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
		if err != nil {
			t.Fatal(err)
		}
		parts := multipart.NewReader(r.body, mediaParams["boundary"])
		first, err := parts.NextPart()
		if err != nil {
			t.Fatal(err)
		}
		start := make([]byte, len(`{"data":{"echo":"hi"}`))
		_, _ = io.ReadFull(first, start)
		equal(t, "the first part", string(start), `{"data":{"echo":"hi"}`)

		close(s.release)
		var rest []byte
		for part, err := parts.NextPart(); err != io.EOF; part, err = parts.NextPart() { // a wrapped EOF is a missing last boundary
			if err != nil {
				t.Fatal(err)
			}
			text, _ := io.ReadAll(part)
			rest = append(rest, text...)
		}
		contains(t, string(rest), `"held":"late"`, `"hasNext":false`, want)
	}
}

func TestOnePayloadIsAnsweredPlainly(t *testing.T) {
	s := startShop(t, "")
	close(s.release)
	s.post(params("{ echo }"), "Accept", "text/event-stream, multipart/mixed, application/json").expect(200, `{"data":{"echo":"hi"}}`)
	equal(t, "urql's", s.post(params("{ echo }"), "Accept", graphqlJSON+", multipart/mixed").Header.Get("Content-Type"), graphqlJSON+"; charset=utf-8")
	equal(t, "with no parts", s.post(params("{ echo ... @defer { held } }")).rest(), `{"data":{"echo":"hi","held":"late"}}`)
	equal(t, "with only events", s.post(params("{ echo }"), "Accept", "text/event-stream").rest(),
		":\n\nevent: next\ndata: {\"data\":{\"echo\":\"hi\"}}\n\nevent: complete\ndata:\n\n")
}

func TestAClientThatGoesClosesItsUpstream(t *testing.T) {
	s := startShop(t, "")
	ticks := params("subscription { ticks { n } }")
	for _, accept := range []string{"text/event-stream", "multipart/mixed;subscriptionSpec=1.0"} {
		r := s.post(ticks, "Accept", accept)
		r.until(`"n":1`)
		_ = r.Body.Close()
		<-s.hungUp
	}

	c := s.connect("{}", nil)
	for _, id := range []string{"stopped", "dropped"} {
		c.subscribe(id, ticks)
		c.expect(`"n":1`, id)
	}
	c.say(`{"type":"complete","id":"stopped"}`)
	<-s.hungUp
	_ = c.CloseNow()
	<-s.hungUp
}

func TestASlowClientHoldsUpItsUpstream(t *testing.T) {
	t.Parallel()
	s := startShop(t, "")
	flood := params("subscription { ticks(count: 20000, size: 100000) { padding } }") // 2 GB
	s.post(flood, "Accept", "text/event-stream")
	s.connect("{}", nil).subscribe("1", flood)
	for last := int64(0); last == 0 || s.ticks.Load() != last; time.Sleep(500 * time.Millisecond) {
		if last = s.ticks.Load(); last > 2000 {
			t.Fatalf("the gateway has taken %d events that nobody reads", last)
		}
	}
}

func TestWebSocketOrigins(t *testing.T) {
	s := startShop(t, `origins: ["https://shop.test"]`)
	from := func(origin string) http.Header { return http.Header{"Origin": {origin}, "Cookie": {"session=1"}} }
	cookie := params(`{ header(name: "cookie") }`)
	s.connect("{}", from(s.Origin)).ask(cookie, "session=1")
	s.connect("{}", from("https://shop.test")).ask(cookie, "session=1")
	for _, origin := range []string{"https://shop.test.other.test", "null", "http://127.0.0.1:1"} {
		if _, r, err := websocket.Dial(t.Context(), s.URL, &websocket.DialOptions{HTTPHeader: from(origin)}); err == nil || r.StatusCode != http.StatusForbidden {
			t.Errorf("%s: got %v, want 403", origin, err)
		}
	}
	s.reload(`origins: ["*"]`)
	s.connect("{}", from("https://other.test")).ask(cookie, `"header":""`)
}

func TestWebSocketProtocol(t *testing.T) {
	s := startShop(t, "limits: {body: 1000, subscriptions: 2, requestTime: 1s}")
	ticks := params("subscription { ticks { n } }")

	c := s.connect("{}", nil)
	c.say(`{"type":"pong"}`)
	c.say(`{"type":"complete","id":"unknown"}`)
	c.say(`{"type":"ping","payload":{"at":1}}`)
	c.expect(`{"type":"pong","payload":{"at":1}}`)
	c.refused(params("{ nope }"), "GRAPHQL_VALIDATION_FAILED")
	c.ask(`{"query":"query ($t: String) { echo(text: $t) }","variables":{"t":"é"}}`, `"echo":"é"`)
	for _, id := range []string{"1", "2"} {
		c.subscribe(id, ticks)
		c.expect(`"n":1`)
	}
	c.refused(ticks, "limits.subscriptions")
	c.subscribe("1", params("{ nope }"))
	c.expect("closed 4409")
	<-s.hungUp
	<-s.hungUp

	for message, want := range map[string]string{
		"{":                          "closed 4400",
		`{"type":"unheard of"}`:      "closed 4400",
		`{"type":"connection_init"}`: "closed 4429",
		`{"type":"subscribe","payload":{"query":"{ echo }"}}`:      "closed 4400",
		`{"type":"subscribe","id":"1"}`:                            "closed 4400",
		`{"type":"start","id":"1","payload":{"query":"{ echo }"}}`: "closed 4400",
		`{"type":"complete"}`:                                      "closed 4400",
		strings.Repeat(" ", 1001):                                  "limits.body",
	} {
		c := s.connect("{}", nil)
		c.say("%s", message)
		c.expect(want)
	}
	early := s.dial("graphql-transport-ws", nil)
	early.expectNothing()
	early.subscribe("1", params("mutation { count }"))
	early.expect("closed 4401")
	s.dial("graphql-transport-ws", nil).expect("closed 4408", "limits.requestTime")
	equal(t, "writes", s.count.Load(), 0)
}

func TestTheOlderWebSocketProtocol(t *testing.T) {
	c := startShop(t, "").dial("graphql-ws", nil)
	c.say(`{"type":"connection_init"}`)
	c.expect("connection_ack")
	c.expect(`"ka"`)
	c.say(`{"type":"start","id":"1","payload":%s}`, params("subscription { ticks { n } }"))
	c.expect(`"type":"data"`, `"n":1`)
	c.say(`{"type":"stop","id":"1"}`)
	c.expect(`"type":"complete"`)
	c.say(`{"type":"connection_terminate"}`)
	c.expect("closed 1000")
}

func TestAnIDIsFreeOnceEitherSideHasCompletedIt(t *testing.T) {
	c := startShop(t, "limits: {subscriptions: 1}").connect("{}", nil)
	for range 50 {
		c.subscribe("ask", params("subscription { ticks(count: 0) { n } }"))
		c.say(`{"type":"complete","id":"ask"}`)
		c.ask(params("{ echo }"), `"echo":"hi"`)
		c.ask(params("{ echo }"), `"echo":"hi"`)
	}
	c.expectNothing()
}

func TestAClientThatDoesNotReadCanStartNothingMore(t *testing.T) {
	t.Parallel()
	s := startShop(t, "")
	c := s.connect("{}", nil)
	c.subscribe("large", params("{ text(size: 30000000) }"))
	if _, _, err := c.Reader(t.Context()); err != nil { // the gateway has begun to write, and cannot finish
		t.Fatal(err)
	}
	c.say(`{"type":"complete","id":"large"}`)
	c.subscribe("write", params("mutation { count }"))
	time.Sleep(300 * time.Millisecond)
	equal(t, "writes", s.count.Load(), 0)
}

func TestClosingEndsSubscriptionsAndAnswersMutations(t *testing.T) {
	s := startShop(t, "")
	ticks := params("subscription { ticks { n } }")
	events, parts := s.post(ticks, "Accept", "text/event-stream"), s.post(ticks, "Accept", "multipart/mixed;subscriptionSpec=1.0")
	events.until(`"n":1`)
	c := s.connect("{}", nil)
	c.subscribe("ticks", ticks)
	c.expect(`"n":1`)
	c.subscribe("write", params("mutation { held }"))
	<-s.holding

	closed := make(chan error)
	go func() { closed <- s.Close() }()
	equal(t, "the last of the events", events.rest(), "\n") // with no "complete", so that its client retries
	parts.expect(200, "UNAVAILABLE")
	close(s.release)
	c.expect(`"held":"late"`)
	c.expect(`"complete"`, "write")
	c.expect("closed 1012")
	equal(t, "Close", <-closed, nil)
}
