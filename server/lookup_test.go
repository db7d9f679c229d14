package server_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// accounts is a service whose /me says who a token or a session cookie belongs to.
type accounts struct {
	// replies holds a status and a body for each credential. Any other gets 401.
	replies sync.Map
	lookups atomic.Int64
	// gate, when it is set, holds each reply back until it is closed.
	gate atomic.Pointer[chan struct{}]
}

func (a *accounts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.lookups.Add(1)
	if gate := a.gate.Load(); gate != nil {
		<-*gate
	}
	reply, _ := a.replies.LoadOrStore(r.Header.Get("Authorization")+r.Header.Get("Cookie"), "401 {}")
	var status int
	_, _ = fmt.Sscan(reply.(string), &status)
	if status == http.StatusForbidden && strings.Contains(reply.(string), "slow down") {
		w.Header().Set("Retry-After", "60")
	}
	w.WriteHeader(status)
	fmt.Fprint(w, reply.(string)[4:])
}

const ada = `200 {"login": "ada", "roles": ["admin"]}`

// withLookup gives the shop a lookup beside its issuer. settings are added to the lookup's.
func withLookup(s *shop, settings string) *accounts {
	a := &accounts{}
	a.replies.Store("Bearer ada", ada)
	a.replies.Store("session=ada", ada)
	service := httptest.NewServer(a)
	s.t.Cleanup(service.Close)
	s.base = strings.NewReplacer(
		mainAuth, mainAuth+", scopes: .permissions, lookup: {service: accounts, get: /me, claims: '{sub: .login, scope: .roles, exp}', "+settings+"}",
		"services: {", fmt.Sprintf("services: {accounts: {url: %q, forward: [authorization], forwardCookies: [session], retries: 0}, ", service.URL),
	).Replace(s.base)
	s.reload("")
	return a
}

func TestALookupIdentifiesCallersOnEveryTransport(t *testing.T) {
	s := startShop(t, "")
	a, me := withLookup(s, "ttl: 1h"), params("{ me }")
	for _, credential := range [][]string{{"Authorization", "Bearer ada"}, {"Cookie", "_ga=1; session=ada"}} {
		s.post(params("{ me secret }"), credential...).expect(200, `{"data":{"me":"ada","secret":"`)
		s.post("["+me+"]", credential...).expect(200, `"me":"ada"`)
		s.send(http.MethodGet, "/graphql?query={me}", "", append(credential, "Accept", "text/event-stream")...).expect(200, `"me":"ada"`)
		s.connect("{}", http.Header{credential[0]: {credential[1]}}).ask(me, `"me":"ada"`)
	}
	s.connect(`{"authorization": "Bearer ada"}`, nil).ask(me, `"me":"ada"`)
	s.reload("introspection: false")
	s.post(me, "Cookie", "session=ada; _ga=2").expect(200, `"me":"ada"`)

	s.post(me, "Cookie", "theme=dark").expect(200, "UNAUTHENTICATED")
	s.post(me, "Authorization", token(t, "u1", time.Hour)).expect(200, `"me":"u1"`)
	s.post(me, "Authorization", token(t, "u1", -time.Hour)).expect(401, "expired")
	s.send(http.MethodGet, "/graphql?query={me}", "", "Cookie", "session=ada", "Sec-Fetch-Site", "cross-site").expect(200, "UNAUTHENTICATED")
	equal(t, "lookups", a.lookups.Load(), 2)

	s, _ = startUnderGqlgen(t)
	a = withLookup(s, "")
	a.replies.Store("Bearer down", "500 {}")
	s.post(me, "Authorization", "Bearer ada").expect(200, `"me":"ada"`)
	s.connect("{}", http.Header{"Cookie": {"session=ada"}}).ask(me, `"me":"ada"`)
	s.post(params("{ echo }"), "Authorization", "Bearer down").expect(200, "UNAVAILABLE", `"data":null`)
}

func TestWhatALookupsReplyMeans(t *testing.T) {
	s := startShop(t, "")
	a := withLookup(s, "ttl: 1h")
	for reply, isOutage := range map[string]bool{
		"401 {}": false, "403 {}": false, "200 null": false, "204 ": false, `200 {"error": "who?"}`: false, `200 {"login": "ada", "exp": 1}`: false,
		"500 {}": true, "404 {}": true, "429 {}": true, "302 ": true, `403 "slow down"`: true, "200 <html>": true, "200 [1]": true,
		`200 {"login": "` + strings.Repeat("x", 70_000) + `"}`: true,
	} {
		id := fmt.Sprint("SECRET-", a.lookups.Load())
		a.replies.Store("Bearer "+id, reply)
		a.replies.Store("session="+id, reply)
		before := a.lookups.Load()
		byToken, byCookie := s.post(params("{ echo }"), "Authorization", "Bearer "+id), s.post(params("{ echo me }"), "Cookie", "session="+id)
		if !isOutage {
			byToken.expect(401, "UNAUTHENTICATED")
			byCookie.expect(200, "UNAUTHENTICATED", `"path":["me"]`)
			s.post(params("{ echo }"), "Authorization", "Bearer "+id).expect(401)
			equal(t, "lookups", a.lookups.Load()-before, 2)
			continue
		}
		byToken.expect(503, "UNAVAILABLE")
		byCookie.expect(503, "UNAVAILABLE")
		a.replies.Store("Bearer "+id, ada) // a failure is not kept
		s.post(params("{ me }"), "Authorization", "Bearer "+id).expect(200, `"me":"ada"`)
	}
	if log := s.Log(); !strings.Contains(log, "auth.lookup") || strings.Contains(log, "SECRET") {
		t.Errorf("the log:\n%s", log)
	}
}

func TestRequestsShareALookup(t *testing.T) {
	s := startShop(t, "")
	a, gate := withLookup(s, "ttl: 1h"), make(chan struct{})
	a.gate.Store(&gate)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { equal(t, "data", s.Query("{ me }", "Authorization", "Bearer ada").Data(), `{"me":"ada"}`) })
	}
	for a.lookups.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	s.post(params("{ echo }")).expect(200)
	close(gate)
	callers.Wait()
	equal(t, "lookups", a.lookups.Load(), 1)
}

func TestALookupNamesTheCallerOfWritesAndRates(t *testing.T) {
	s := startShop(t, "")
	withLookup(s, "")
	s.reload("rateLimit: {requests: 2, per: 1h}")
	count := params("mutation { count }")
	s.post(count, "Idempotency-Key", "k", "Authorization", "Bearer ada").expect(200, `"count":1`)
	s.post(count, "Idempotency-Key", "k", "Cookie", "session=ada").expect(200, `"count":1`)
	s.post(count, "Cookie", "session=ada").expect(429)
	s.post(count, "Idempotency-Key", "k", "Authorization", token(t, "ada", time.Hour)).expect(200, `"count":2`)
}

func TestASignInThatKeepsItsCookieCountsAtOnce(t *testing.T) {
	s := startShop(t, "")
	a := withLookup(s, "ttl: 1h")
	s.post(params("{ me }"), "Cookie", "session=guest").expect(200, "UNAUTHENTICATED")
	a.replies.Store("session=guest", ada)
	s.post(params("mutation { count }"), "Cookie", "session=guest").expect(200)
	s.post(params("{ me }"), "Cookie", "session=guest").expect(200, `"me":"ada"`)
}

func TestASubscriptionLastsUntilItsCredentialIsRevoked(t *testing.T) {
	s := startShop(t, "")
	a := withLookup(s, "ttl: 20ms")
	c := s.connect(`{"authorization": "Bearer ada"}`, nil)
	c.subscribe("1", params("subscription { ticks { n } }"))
	c.expect(`"n":1`)
	events := s.post(params("subscription { ticks { n } }"), "Cookie", "session=ada", "Accept", "text/event-stream")
	events.until(`"n":1`)
	s.reload("")
	for start := a.lookups.Load(); a.lookups.Load() < start+6; {
		time.Sleep(5 * time.Millisecond)
	}
	c.expectNothing()
	equal(t, "streams that have ended", len(s.hungUp), 0)

	a.replies.Delete("Bearer ada")
	c.expect("closed 4403", "revoked")
	a.replies.Store("session=ada", `200 {"login": "ada", "roles": []}`)
	events.expect(200, "UNAUTHENTICATED", "same access")
}

func TestAFloodOfMadeUpTokensLeavesRealOnesWorking(t *testing.T) {
	t.Parallel()
	s := startShop(t, "")
	a := withLookup(s, "ttl: 1ms, maxMisses: 20")
	s.post(params("{ me }"), "Authorization", "Bearer ada").expect(200, `"me":"ada"`)

	var flood sync.WaitGroup
	var sent, stop atomic.Int64
	start := time.Now()
	for range 20 {
		flood.Go(func() {
			client := &http.Client{Transport: &http.Transport{}} // one connection
			defer client.CloseIdleConnections()
			for stop.Load() == 0 {
				r, _ := http.NewRequest(http.MethodGet, s.URL+"?query={me}", nil)
				r.Header.Set("Authorization", fmt.Sprint("Bearer made-up-", sent.Add(1)))
				if response, err := client.Do(r); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
				}
			}
		})
	}
	for sent.Load() < 60 {
		time.Sleep(time.Millisecond)
	}
	const users = 10
	for i := range users {
		fresh := fmt.Sprint("Bearer user-", i)
		a.replies.Store(fresh, ada)
		s.post(params("{ me }"), "Authorization", fresh).expect(200, `"me":"ada"`)
		s.post(params("{ me }"), "Authorization", "Bearer ada").expect(200, `"me":"ada"`)
	}
	stop.Store(1)
	flood.Wait()
	if most := 1 + 2*users + 20*(2+time.Since(start).Seconds()); float64(a.lookups.Load()) > most {
		t.Errorf("%d lookups, want at most %.0f", a.lookups.Load(), most)
	}
}
