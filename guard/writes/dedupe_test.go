package writes_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/store/storetest"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

const orders = `
scalar JSON
type Mutation {
  buy(item: String = "mug", extra: JSON): Order @http(service: "shop", post: "/orders", body: "$args", returnHeaders: ["Set-Cookie"])
  hasty: Order @http(service: "shop", post: "/orders") @timeout(after: "300ms")
  maybe: Order @http(service: "shop", post: "/orders", nullOn: [404])
  odd: Order @http(service: "shop", post: "/orders", select: ".id[0]")
  strict: Order @http(service: "shop", post: "/orders") @idempotent
  pay(order: ID, amount: Int): Order @http(service: "shop", post: "/orders", body: "$args") @idempotent(key: "$args.order")
}`

const buy = `mutation { buy { id } }`

func TestTheSameKeyReplaysThroughTheNewSelection(t *testing.T) {
	s := open(t, orders, "")
	s.expect(`{"id":"1"}`, `mutation { buy(extra: {a: 1, b: "é"}) { id } }`, keyHeader, longKey)
	s.expect(`{"name":"mug","id":"1"}`, `mutation { again: buy(item: "mug", extra: {b: "\u00e9", a: 1}) { name: itemName id } }`, keyHeader, `"`+longKey+`"`)
	equal(t, outcomeOf(s.Do(gatewaytest.Request{
		Query:      `mutation($e: JSON) { buy(extra: $e) { id } }`,
		Variables:  []byte(`{"e": {"b": "\u00e9", "a": 1}}`),
		Extensions: []byte(`{"idempotencyKey": "` + longKey + `"}`),
	})), `{"id":"1"}`)
	s.expect("IDEMPOTENCY_KEY_REUSED", `mutation { buy(extra: {a: 2, b: "é"}) { id } }`, keyHeader, longKey)
	s.sent(1)
	s.expect(`{"id":"2"}`, `mutation { strict { id } }`, keyHeader, longKey) // keys are per field
}

func TestAWriteWithoutAKeyLeavesNoRecord(t *testing.T) {
	s := open(t, orders, "")
	s.expect(`{"id":"1"}`, buy)
	s.expect(`{"id":"2"}`, buy)
	s.expect("IDEMPOTENCY_KEY_REQUIRED", `mutation { strict { id } }`)
	s.expect("IDEMPOTENCY_KEY_REQUIRED", buy, keyHeader, longKey[1:])
	s.expect("BAD_USER_INPUT", `mutation { pay { id } }`)
	s.sent(2)
	if _, err := os.Stat(filepath.Join(s.Dir, "mainstay.db")); err == nil {
		t.Error("the store was created")
	}
}

func TestVerifiedCallersHaveKeysOfTheirOwn(t *testing.T) {
	s := open(t, orders, "forward: [authorization]")
	s.expect(`{"id":"1"}`, buy, keyHeader, "1", "Authorization", bearer("a"))
	s.expect(`{"id":"2"}`, buy, keyHeader, "1", "Authorization", bearer("b"))
	s.expect(`{"id":"1"}`, buy, keyHeader, "1", "Authorization", bearer("a")) // with a fresh token

	const pay = `mutation { pay(order: 7) { id } }`
	s.expect(`{"id":"3"}`, pay, keyHeader, "one", "Authorization", bearer("a"))
	s.expect(`{"id":"3"}`, `mutation { pay(order: "7") { id } }`, keyHeader, "other", "Authorization", bearer("a"))
	s.expect("IDEMPOTENCY_KEY_REUSED", `mutation { pay(order: 7, amount: 1) { id } }`, "Authorization", bearer("a"))
	s.expect("IDEMPOTENCY_KEY_REUSED", pay, "Authorization", bearer("b"))
	s.expect("IDEMPOTENCY_KEY_REUSED", pay)
	s.sent(3)
}

func TestOtherCallersAreKnownByWhatIsPassedOn(t *testing.T) {
	s := openAnonymous(t, orders+`extend type Mutation {
		signed: Order @http(service: "shop", post: "/orders", headers: "{token: $headers[\"x-session\"]}")
	}`, "forward: [authorization, accept-language, x-correlation-id], forwardCookies: [session]")
	for i, c := range [][]string{{buy, "Authorization", ""}, {buy, "Cookie", "session="}, {`mutation { signed { id } }`, "X-Session", ""}} {
		query, header, prefix, key, want := c[0], c[1], c[2], longKey+fmt.Sprint(i), fmt.Sprintf(`{"id":"%d"}`, i+1)
		s.expect(want, query, keyHeader, key, header, prefix+"a", "X-Correlation-Id", "1")
		s.expect(want, query, keyHeader, key, header, prefix+"a", "X-Correlation-Id", "2", "Cookie", "visits=2")
		s.expect("IDEMPOTENCY_KEY_REUSED", query, keyHeader, key, header, prefix+"b")
		s.expect("IDEMPOTENCY_KEY_REUSED", query, keyHeader, key)
	}
	// A language is no credential, so this is no caller at all, and a key that can be guessed never replays.
	s.expect(`{"id":"4"}`, `mutation { pay(order: 7) { id } }`, "Accept-Language", "en")
	s.expect("IDEMPOTENCY_KEY_REUSED", `mutation { pay(order: 7) { id } }`, "Accept-Language", "en")
	s.sent(4)
}

func TestWhatEachAnswerLeavesBehind(t *testing.T) {
	garbage := func(w http.ResponseWriter, _ request) { fmt.Fprint(w, "<html>") }
	redirect := func(w http.ResponseWriter, r request) {
		http.Redirect(w, r.Request, "/orders", http.StatusTemporaryRedirect)
	}
	s := open(t, orders, "")
	for name, c := range map[string]struct {
		field   string
		handler func(http.ResponseWriter, request)
		want    string
		frees   bool
	}{
		"204":        {"buy", status(204), "null", false},
		"not JSON":   {"buy", garbage, "BAD_UPSTREAM_DATA", false},
		"unmappable": {"odd", order, "BAD_UPSTREAM_DATA", false},
		"400":        {"buy", status(400), "BAD_USER_INPUT", true},
		"412":        {"buy", status(412), "CONFLICT", true},
		"429":        {"buy", status(429), "UPSTREAM_ERROR", true},
		"nullOn":     {"maybe", status(404), "null", true},
		"307":        {"buy", redirect, "OUTCOME_UNKNOWN", false},
		"503":        {"buy", status(503), "OUTCOME_UNKNOWN", false},
		"reset":      {"buy", reset, "OUTCOME_UNKNOWN", false},
	} {
		query, before := "mutation { "+c.field+" { id } }", s.count()
		s.expect(`"pong"`, "{ ping }") // leaves an idle connection, on which a client library would resend
		s.answer(c.handler)
		s.expect(c.want, query)
		s.expect(c.want, query, keyHeader, longKey+name)
		s.answer(order)
		if c.frees {
			s.expect(fmt.Sprintf(`{"id":"%d"}`, before+3), query, keyHeader, longKey+name)
		} else {
			s.expect(c.want, query, keyHeader, longKey+name)
			s.sent(before + 2)
		}
	}
	s.service.Close()
	s.expect("UNAVAILABLE", buy, keyHeader, longKey)
	s.expect("UNAVAILABLE", `mutation { buy(item: "another") { id } }`, keyHeader, longKey)
}

func TestALateAnswerSettlesATimeout(t *testing.T) {
	s := open(t, orders, "")
	const hasty = `mutation { hasty { id } }`
	release := s.hold()
	r := s.expect("OUTCOME_UNKNOWN", hasty, keyHeader, longKey)
	equal(t, r.JSON.Get("errors").Index(0).Get("extensions").Get("cause").Text(), "TIMEOUT")
	s.expect("OUTCOME_UNKNOWN", hasty, keyHeader, longKey)
	release()
	s.reaches(`{"id":"1"}`, hasty, keyHeader, longKey)
	s.sent(1)
}

func TestALateSuccessAgainstAnOperatorsWordIsLogged(t *testing.T) {
	s := open(t, orders, "")
	ops, release := s.operator(), s.hold()
	s.expect("OUTCOME_UNKNOWN", `mutation { hasty { id } }`, keyHeader, longKey)
	list, err := ops.List(t.Context(), writes.Filter{Field: "hasty"})
	if err != nil || len(list) != 1 {
		t.Fatalf("got %v, %v", list, err)
	}
	equal(t, ops.Settle(t.Context(), list[0].ID, schema.Failed, value.Value{}), nil)
	release()
	eventually(t, "the log line", func() bool { return strings.Contains(s.Log(), "has succeeded after all") })
}

func TestADuplicateWaitsForTheFirst(t *testing.T) {
	s := open(t, orders, "")
	release := s.hold()
	first := s.later(buy, keyHeader, longKey)
	s.request(1)
	second := s.later(buy, keyHeader, longKey)
	awaitStack(t, "(*Store).Await")
	s.expect("IDEMPOTENCY_KEY_REUSED", `mutation { buy(item: "pot") { id } }`, keyHeader, longKey)

	// After a reload the same write has a shorter timeout than those two, which run on.
	s.Write("schema.graphqls", types+strings.Replace(orders, `["Set-Cookie"])`, `["Set-Cookie"]) @timeout(after: "50ms")`, 1))
	equal(t, s.Reload(), nil)
	s.fails("IN_PROGRESS UNKNOWN", buy, keyHeader, longKey)
	release()
	equal(t, <-first, `{"id":"1"}`)
	equal(t, <-second, `{"id":"1"}`)
	s.sent(1)
}

func TestAWriteOutlivesItsClientAndAShutdown(t *testing.T) {
	s := open(t, orders, "")
	release := s.hold()
	req, _ := http.NewRequest(http.MethodPost, s.URL, strings.NewReader(`{"query": "`+buy+`"}`))
	req.Header = http.Header{"Content-Type": {"application/json"}, keyHeader: {longKey}}
	ctx, leave := context.WithCancel(t.Context())
	go func() { _, _ = http.DefaultClient.Do(req.WithContext(ctx)) }()
	s.request(1)
	leave()
	closed := make(chan error)
	go func() { closed <- s.Close() }()
	awaitStack(t, "(*Operations).Close")
	release()
	equal(t, <-closed, nil)
	list, err := s.operator().List(t.Context(), writes.Filter{Status: schema.Done})
	if err != nil || len(list) != 1 {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestAServiceThatDeduplicatesIsSentTheWriteAgain(t *testing.T) {
	s := open(t, orders, "deduplicates: true")
	for _, failure := range []func(http.ResponseWriter, request){reset, status(400), status(409)} {
		s.answer(failure)
		s.expect("OUTCOME_UNKNOWN", buy, keyHeader, longKey)
	}
	s.expect("IDEMPOTENCY_KEY_REUSED", `mutation { buy(item: "pot") { id } }`, keyHeader, longKey)
	s.answer(order)
	s.expect(`{"id":"4"}`, buy, keyHeader, longKey)
	s.expect(`{"id":"4"}`, buy, keyHeader, longKey)
	s.sent(4)
	if key := s.request(1).Header.Get(keyHeader); key == "" || key == longKey || key != s.request(4).Header.Get(keyHeader) {
		t.Errorf("the service was sent the keys %q and %q", key, s.request(4).Header.Get(keyHeader))
	}

	s.answer(reset)
	s.expect("OUTCOME_UNKNOWN", buy, keyHeader, longKey+"old")
	db := storetest.Connect(t, "sqlite:"+filepath.Join(s.Dir, "mainstay.db"))
	_, err := db.Exec(`UPDATE mainstay_operations SET created_at = created_at - 24*3600*1000`)
	equal(t, err, nil)
	s.expect("OUTCOME_UNKNOWN", buy, keyHeader, longKey+"old")
	s.sent(5)
}

func TestAnOperatorSettlesWhatIsUnknown(t *testing.T) {
	s := open(t, orders, "")
	ops := s.operator()
	unknown := func(key string) string {
		s.answer(status(500))
		s.expect("OUTCOME_UNKNOWN", buy, keyHeader, key)
		s.answer(order)
		list, err := ops.List(t.Context(), writes.Filter{Field: "buy", Key: key})
		if err != nil || len(list) != 1 || list[0].Status != schema.Unknown || list[0].Code != "UPSTREAM_ERROR" {
			t.Fatalf("got %v, %v", list, err)
		}
		return list[0].ID
	}
	id := unknown(longKey + "a")
	equal(t, ops.Settle(t.Context(), id, schema.Done, value.FromJSON([]byte(`{"id": 9}`))), nil)
	s.expect(`{"id":"9"}`, buy, keyHeader, longKey+"a")
	equal(t, errors.Is(ops.Settle(t.Context(), id, schema.Failed, value.Value{}), writes.ErrNotUnknown), true)
	equal(t, ops.Settle(t.Context(), "nothing", schema.Failed, value.Value{}), writes.ErrNotFound)

	equal(t, ops.Settle(t.Context(), unknown(longKey+"b"), schema.Done, value.Value{}), nil)
	s.expect("BAD_UPSTREAM_DATA", buy, keyHeader, longKey+"b")
	equal(t, ops.Settle(t.Context(), unknown(longKey+"c"), schema.Failed, value.Value{}), nil)
	s.expect(`{"id":"4"}`, buy, keyHeader, longKey+"c")
}

func TestRetention(t *testing.T) {
	s := open(t, orders, "")
	s.expect(`{"id":"1"}`, buy, keyHeader, longKey)
	s.expect(`{"id":"2"}`, `mutation { pay(order: 7) { id } }`)
	for field, want := range map[string]time.Duration{"buy": 24 * time.Hour, "pay": 30 * 24 * time.Hour} {
		list, _ := s.store().List(t.Context(), store.Filter{Field: field, Limit: 1})
		equal(t, list[0].Due.Sub(list[0].Updated).Round(time.Hour), want)
	}
}

func TestTheStoreHoldsNoSecrets(t *testing.T) {
	s := openAnonymous(t, orders+tokens+callbacks, "forward: [authorization]")
	s.answer(func(w http.ResponseWriter, r request) {
		w.Header().Set("Set-Cookie", "session=returned-secret")
		order(w, r)
	})
	const query, credential = `mutation { buy(item: "argument-secret") { id } }`, "Basic credential-secret"
	for _, cookie := range []string{"session=returned-secret", ""} {
		equal(t, s.expect(`{"id":"1"}`, query, keyHeader, longKey, "Authorization", credential).Header.Get("Set-Cookie"), cookie)
	}
	token := s.text("", "{ token }")
	s.expect(`{"id":"2"}`, checkout, keyHeader, token)
	s.Query(`mutation { start { id } }`)
	url := s.request(3).JSON.Get("notify").Text()
	s.post(200, url, `{"state": "working", "echo": "`+url+`"}`)

	equal(t, s.stores("working"), true)
	for _, secret := range []string{"returned-secret", "argument-secret", "credential-secret", longKey, token, filepath.Base(url)} {
		if s.stores(secret) || strings.Contains(s.Log(), secret) {
			t.Errorf("the store or the log holds %s", secret)
		}
	}
}

func TestReadsGoOnWithoutTheStore(t *testing.T) {
	s := open(t, orders, "", "store: sqlite:folder/mainstay.db")
	_ = os.RemoveAll(filepath.Join(s.Dir, "folder"))
	s.fails("UNAVAILABLE UNKNOWN", buy, keyHeader, longKey) // nobody can say whether it is a retry
	s.expect(`"pong"`, "{ ping }")
	s.expect(`{"id":"1"}`, buy)
	equal(t, os.Mkdir(filepath.Join(s.Dir, "folder"), 0o700), nil)
	s.reaches(`{"id":"2"}`, buy, keyHeader, longKey)
}

const tokens = `
extend type Query { token: String! @token(for: "checkout") }
extend type Mutation {
  checkout(item: String): Order @http(service: "shop", post: "/orders") @idempotent(token: true)
  giftToken: String! @token(for: "gift")
  gift(token: String!): Order @http(service: "shop", post: "/orders") @idempotent(token: true, key: "$args.token")
}`

const checkout = `mutation { checkout { id } }`

func TestATokenBuysOnce(t *testing.T) {
	s := open(t, orders+tokens, "")
	token := s.text("", "{ token }", "Authorization", bearer("a"))
	s.expect("IDEMPOTENCY_KEY_REQUIRED", checkout, "Authorization", bearer("a"))
	s.expect("IDEMPOTENCY_KEY_REQUIRED", checkout, keyHeader, longKey, "Authorization", bearer("a"))
	s.expect("IDEMPOTENCY_KEY_REQUIRED", checkout, keyHeader, token, "Authorization", bearer("b"))
	s.expect("IDEMPOTENCY_KEY_REQUIRED", `mutation { gift(token: "`+token+`") { id } }`, "Authorization", bearer("a"))
	s.answer(status(422))
	s.expect("BAD_USER_INPUT", `mutation { checkout(item: "wrong") { id } }`, keyHeader, token, "Authorization", bearer("a"))
	s.answer(order)
	s.expect(`{"id":"2"}`, checkout, keyHeader, token, "Authorization", bearer("a"))

	unused := s.text("", "{ token }")
	_, err := storetest.Connect(t, "sqlite:"+filepath.Join(s.Dir, "mainstay.db")).Exec(`UPDATE mainstay_tokens SET expires_at = 1`)
	equal(t, err, nil)
	s.expect("IDEMPOTENCY_KEY_REQUIRED", checkout, keyHeader, unused)
	s.expect(`{"id":"2"}`, checkout, keyHeader, token, "Authorization", bearer("a"))
	s.expect("IDEMPOTENCY_KEY_REUSED", checkout, keyHeader, token, "Authorization", bearer("b"))
	s.expect("IDEMPOTENCY_KEY_REUSED", `mutation { checkout(item: "more") { id } }`, keyHeader, token, "Authorization", bearer("a"))

	gift := `mutation { gift(token: "` + s.text("", "mutation { giftToken }") + `") { id } }`
	s.expect(`{"id":"3"}`, gift)
	s.expect(`{"id":"3"}`, gift)
	s.sent(3)
	if two := s.Query("{ a: token b: token }").JSON.Get("data"); two.Get("a").Text() == two.Get("b").Text() {
		t.Errorf("one token was issued twice: %s", two)
	}
}

const locks = `type Mutation {
  pay(order: ID!): Order @http(service: "shop", post: "/orders", body: "$args") @lock(key: "$args.order")
  refund(order: ID!): Order @http(service: "shop", post: "/orders", body: "$args") @lock(key: "$args.order") @timeout(after: "300ms")
  edit(version: String!): String @http(service: "shop", put: "/orders", headers: "{\"if-match\": $args.version}", select: "$response.headers.etag")
}`

func TestALockRunsWritesOneAtATime(t *testing.T) {
	s := open(t, locks, "")
	var inside atomic.Int32
	s.answer(func(w http.ResponseWriter, r request) {
		equal(t, inside.Add(1), 1)
		time.Sleep(time.Millisecond)
		inside.Add(-1)
		order(w, r)
	})
	var answers []<-chan string
	for i := range 20 {
		answers = append(answers, s.later(`mutation { pay(order: 1) { note } }`, [][]string{nil, {keyHeader, fmt.Sprint(longKey, i)}}[i%2]...))
	}
	for _, answer := range answers {
		equal(t, <-answer, `{"note":"n"}`)
	}
	s.sent(20)
}

func TestALockIsHeldUntilTheServiceAnswers(t *testing.T) {
	s := open(t, locks, "")
	release := s.hold()
	s.expect("OUTCOME_UNKNOWN", `mutation { refund(order: 1) { id } }`)
	s.expect("IN_PROGRESS", `mutation { refund(order: 1) { id } }`, keyHeader, longKey)
	other, next := s.later(`mutation { pay(order: 2) { id } }`), s.later(`mutation { pay(order: 1) { id } }`)
	equal(t, s.request(2).JSON.Get("order").Text(), "2")
	awaitStack(t, "(*keyedMutex).lock")
	s.sent(2)
	release()
	equal(t, <-other+<-next, `{"id":"2"}{"id":"3"}`)
	s.reaches(`{"id":"4"}`, `mutation { refund(order: 1) { id } }`, keyHeader, longKey)
}

func TestAStaleVersionIsAConflict(t *testing.T) {
	s := open(t, locks, "")
	s.answer(func(w http.ResponseWriter, r request) {
		if w.Header().Set("ETag", fmt.Sprint("v", r.N+1)); r.Header.Get("If-Match") != fmt.Sprint("v", r.N) {
			w.WriteHeader(http.StatusPreconditionFailed)
		}
	})
	s.expect(`"v2"`, `mutation { edit(version: "v1") }`, keyHeader, longKey)
	s.expect(`"v2"`, `mutation { edit(version: "v1") }`, keyHeader, longKey) // a retry is no conflict with itself
	s.expect("CONFLICT", `mutation { edit(version: "v1") }`)
}

func TestAHeaderThatOnlyStartsLikeACommonOneNamesItsCaller(t *testing.T) {
	s := openAnonymous(t, orders, "forward: [x-api-key, preferred-username]")
	const pay = `mutation { pay(order: 7) { id } }`
	s.expect(`{"id":"1"}`, pay, "X-Api-Key", "k", "Preferred-Username", "a")
	s.expect("IDEMPOTENCY_KEY_REUSED", pay, "X-Api-Key", "k", "Preferred-Username", "b")
}

func TestAnAnonymousDuplicateIsNotToldThatAnUnknownWriteWasMade(t *testing.T) {
	s := open(t, orders, "")
	s.answer(reset)
	const pay = `mutation { pay(order: 7) { id } }`
	s.expect("OUTCOME_UNKNOWN", pay)
	message := s.expect("IDEMPOTENCY_KEY_REUSED", pay).JSON.Get("errors").Index(0).Get("message").Text()
	equal(t, message, "An earlier request holds this key, and its outcome is not shown without credentials.")
	s.sent(1)
}
