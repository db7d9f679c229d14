package server_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mainstay/mainstay/guard/store/storetest"
)

func TestTokens(t *testing.T) {
	s := startShop(t, "")
	good, expired := token(t, "u1", time.Hour), token(t, "u1", -time.Hour)
	s.post(params("{ me }"), "Authorization", good).expect(200, `"me":"u1"`)
	s.post(params("{ echo }")).expect(200, `"hi"`)

	r := s.post(params("{ echo }"), "Authorization", expired)
	r.expect(401, "UNAUTHENTICATED", "expired")
	contains(t, r.Header.Get("WWW-Authenticate"), "invalid_token")

	for _, accept := range []string{"application/json", "multipart/mixed", "text/event-stream"} {
		s.post(params("{ echo ... @defer { secret } }"), "Authorization", good, "Accept", accept).expect(200, `"secret":null`, "FORBIDDEN")
	}
	equal(t, "calls for a denied field", s.count.Load(), 0)

	s.base = strings.Replace(s.base, secret, secret+"2", 1)
	s.reload("")
	s.post(params("{ me }"), "Authorization", good).expect(401, "signature")
	if log := s.Log(); strings.Contains(log, secret) || strings.Contains(log, good[20:]) {
		t.Errorf("the log holds a secret: %s", log)
	}
}

func TestCredentialsInConnectionInit(t *testing.T) {
	s := startShop(t, "")
	good := token(t, "u1", time.Hour)
	for _, payload := range []string{`{"authorization":%q}`, `{"Authorization":%q}`, `{"headers":{"authorization":%q}}`} {
		c := s.connect(fmt.Sprintf(payload, good), nil)
		c.ask(params(`{ me header(name: "authorization") }`), `"me":"u1"`, good)
	}
	s.connect("null", http.Header{"Authorization": {good}}).ask(params("{ me }"), `"me":"u1"`)
	s.connect(`{"x-user":"admin"}`, nil).ask(params(`{ header(name: "x-user") }`), `"header":""`)

	for line, want := range map[string]string{token(t, "u1", -time.Hour): "closed 4403", "Basic a\r\nX-User: admin": "closed 4400"} {
		c := s.dial("graphql-transport-ws", nil)
		c.say(`{"type":"connection_init","payload":{"authorization":%q}}`, line)
		c.expect(want)
	}
}

func TestSubscriptionsEndWithTheirToken(t *testing.T) {
	t.Parallel()
	s := startShop(t, "")
	brief, ticks := token(t, "u1", 4*time.Second), params("subscription { ticks { n } }")
	events := s.post(ticks, "Authorization", brief, "Accept", "text/event-stream")
	parts := s.post(ticks, "Authorization", brief, "Accept", "multipart/mixed;subscriptionSpec=1.0")
	busy, idle := s.connect("{}", http.Header{"Authorization": {brief}}), s.connect("{}", http.Header{"Authorization": {brief}})
	busy.subscribe("1", ticks)

	events.expect(200, `"n":1`, "UNAUTHENTICATED", "event: complete")
	parts.expect(200, `"n":1`, `{"payload":null,"errors":[`, "UNAUTHENTICATED")
	busy.expect(`"n":1`)
	busy.expect("closed 4403", "expired")
	idle.subscribe("1", params("mutation { count }"))
	idle.expect("closed 4403")
	equal(t, "writes", s.count.Load(), 0)
	for range 3 {
		<-s.hungUp
	}
}

func TestRateLimits(t *testing.T) {
	const settings = "rateLimit: {requests: 3, per: 1h}\n"
	s := startShop(t, settings)
	echo := params("{ echo }")

	s.post(echo, "Authorization", "Bearer bad").expect(401)
	s.post("[" + echo + "," + echo + "]").expect(200)
	s.reload(settings)
	r := s.post(echo, "X-Forwarded-For", "192.0.2.1")
	r.expect(429, "RATE_LIMITED", "rateLimit")
	if wait, _ := strconv.Atoi(r.Header.Get("Retry-After")); wait < 1000 || wait > 1200 {
		t.Errorf("Retry-After is %d, want about a third of an hour", wait)
	}
	s.send(http.MethodGet, "/readyz", "").expect(200)

	c := s.connect("{}", http.Header{"Authorization": {token(t, "u1", time.Hour)}})
	c.ask(echo, `"hi"`)
	c.ask(echo, `"hi"`)
	c.refused(echo, "RATE_LIMITED")
	s.post(echo, "Authorization", token(t, "u2", time.Hour)).expect(200)

	s.reload(settings + "trustedProxies: [127.0.0.0/8]")
	s.post(echo, "X-Forwarded-For", "192.0.2.1").expect(200)
}

func TestRateLimitsAreSharedThroughRedis(t *testing.T) {
	settings := fmt.Sprintf("rateLimit: {requests: 1, per: 1h}\nstore: sqlite:mainstay.db\nredis: %s", storetest.Redis(t).URL)
	startShop(t, settings).post(params("{ echo }")).expect(200)
	startShop(t, settings).post(params("{ echo }")).expect(429)
}
