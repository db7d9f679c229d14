package writes_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/guard/store"
	"github.com/mainstay/mainstay/guard/writes"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

func TestABusinessKeyIsOneHoweverItsNumbersAreWritten(t *testing.T) {
	s := open(t, `scalar Any
	type Mutation {
		plain(n: Any): Order @http(service: "shop", post: "/orders") @idempotent(key: "$args.n")
		list(n: Any): Order @http(service: "shop", post: "/orders") @idempotent(key: "[$claims.sub, $args.n]")
		object(n: Any): Order @http(service: "shop", post: "/orders") @idempotent(key: "{n: $args.n}")
	}`, "")
	for _, field := range []string{"plain", "list", "object"} {
		for _, same := range [][]string{
			{`1042.0`, `1042`, `"1042"`, `1.042e3`, `10420E-1`},
			{`0.50`, `"0.5"`, `5e-1`},
			{`12345678901234567890`, `"12345678901234567890"`},
			{`12345678901234567891`},
			{`"7.0"`}, {`"007"`}, {`7`}, // text is never read as a number
		} {
			want := fmt.Sprintf(`{"id":"%d"}`, s.count()+1)
			for _, n := range same {
				got := outcomeOf(s.Do(gatewaytest.Request{
					Query: `mutation($n: Any) { ` + field + `(n: $n) { id } }`, Variables: []byte(`{"n": ` + n + `}`),
					Header: http.Header{"Authorization": {bearer("a")}},
				}))
				equal(t, field+" "+n+" "+got, field+" "+n+" "+want)
			}
		}
	}
	for field, key := range map[string]string{"plain": "1042", "list": `["a", 1042]`} {
		found, err := s.operator().List(t.Context(), writes.Filter{Field: field, Key: key})
		if err != nil || len(found) != 1 {
			t.Errorf("an operator who looks for %s finds %v, %v", key, found, err)
		}
	}
}

func TestAnIDAndAnIntShareALock(t *testing.T) {
	s := open(t, `type Mutation {
		pay(order: ID!): Order @http(service: "shop", post: "/orders") @lock(key: "[\"order\", $args.order]")
		refund(order: Int!): Order @http(service: "shop", post: "/orders") @lock(key: "[\"order\", $args.order]") @timeout(after: "50ms")
	}`, "")
	release := s.hold()
	paid := s.later(`mutation { pay(order: 7) { id } }`)
	s.request(1)
	s.fails("IN_PROGRESS FAILED", `mutation { refund(order: 7) { id } }`)
	s.fails("IN_PROGRESS FAILED", `mutation { refund(order: 7) { id } }`, keyHeader, longKey)
	release()
	equal(t, <-paid, `{"id":"1"}`)
	s.sent(1)
}

func TestADuplicateThatNeverGetsTheLockStillFindsTheWrite(t *testing.T) {
	const pay = `type Mutation { pay(n: Int): Order @http(service: "shop", post: "/orders")`
	s := open(t, pay+` @lock(key: "1") @timeout(after: "2s") }`, "")
	other := open(t, pay+` }`, "", "store: sqlite:"+filepath.Join(s.Dir, "mainstay.db"))
	other.expect(`{"id":"1"}`, `mutation { pay(n: 0) { id } }`, keyHeader, longKey+"opens the store")
	s.hold()
	first := s.later(`mutation { pay(n: 1) { id } }`)
	s.request(1)
	duplicate := s.later(`mutation { pay(n: 2) { id } }`, keyHeader, longKey)
	awaitStack(t, "(*keyedMutex).lock")
	other.expect(`{"id":"2"}`, `mutation { pay(n: 2) { id } }`, keyHeader, longKey)
	equal(t, <-duplicate, `{"id":"2"}`)
	equal(t, <-first, "OUTCOME_UNKNOWN")
}

// stores reports whether text can be read anywhere in the store's files.
func (s *shop) stores(text string) bool {
	db, _ := os.ReadFile(filepath.Join(s.Dir, "mainstay.db"))
	wal, _ := os.ReadFile(filepath.Join(s.Dir, "mainstay.db-wal"))
	return bytes.Contains(db, []byte(text)) || bytes.Contains(wal, []byte(text))
}

func TestAResultIsSealedUnderItsKeyOrToken(t *testing.T) {
	s := open(t, orders+tokens, "")
	const hasty = `mutation { hasty { id } }`
	release := s.hold()
	s.expect("OUTCOME_UNKNOWN", hasty, keyHeader, longKey)
	release()
	s.reaches(`{"id":"1"}`, hasty, keyHeader, longKey) // from a late answer
	token := s.text("", "{ token }")
	for range 2 {
		s.expect(`{"id":"2"}`, buy, keyHeader, longKey)
		s.expect(`{"id":"3"}`, checkout, keyHeader, token)
	}
	equal(t, s.stores("item_name"), false)
	s.expect(`{"id":"4"}`, payOrder7) // a business key is no secret
	equal(t, s.stores("item_name"), true)

	// A sealed result that was tampered with is not shown, and the write is not sent again.
	found, _ := s.store().List(t.Context(), store.Filter{Field: "buy", Limit: 1})
	_, err := s.store().Change(t.Context(), found[0], func(op *store.Operation) bool {
		op.Result = op.Result[:len(op.Result)-1]
		return true
	})
	equal(t, err, nil)
	s.fails("BAD_UPSTREAM_DATA DONE", buy, keyHeader, longKey)
	s.sent(4)
}

func TestEveryErrorSaysWhatBecameOfTheWrite(t *testing.T) {
	s := open(t, orders+tokens, "")
	for want, handler := range map[string]func(http.ResponseWriter, request){
		"CONFLICT FAILED":         status(409),
		"OUTCOME_UNKNOWN UNKNOWN": status(500),
		"BAD_UPSTREAM_DATA DONE":  func(w http.ResponseWriter, _ request) { fmt.Fprint(w, "<html>") },
	} {
		s.answer(handler)
		s.fails(want, buy)
		s.fails(want, buy, keyHeader, longKey+want)
		s.fails(want, buy, keyHeader, longKey+want) // from the store, unless it failed
	}
	s.answer(order)
	for range 2 {
		s.fails("BAD_UPSTREAM_DATA DONE", `mutation { odd { id } }`, keyHeader, longKey)
	}
	s.fails("IDEMPOTENCY_KEY_REQUIRED FAILED", checkout, keyHeader, longKey)
	s.fails("BAD_USER_INPUT FAILED", `mutation { pay { id } }`)
	s.fails("IDEMPOTENCY_KEY_REUSED UNKNOWN", `mutation { buy(item: "pot") { id } }`, keyHeader, longKey+"BAD_UPSTREAM_DATA DONE")

	unknown, _ := s.operator().List(t.Context(), writes.Filter{Status: schema.Unknown})
	equal(t, s.operator().Settle(t.Context(), unknown[0].ID, schema.Done, value.Value{}), nil)
	s.fails("BAD_UPSTREAM_DATA DONE", buy, keyHeader, longKey+"OUTCOME_UNKNOWN UNKNOWN")
}

func TestAnErrorExpressionCannotHideAnUnknownOutcome(t *testing.T) {
	const source = `@http(service: "shop", post: "/orders", error: "{message: \"No.\", extensions: {code: \"DECLINED\", outcome: \"FAILED\"}}")`
	s := open(t, `type Mutation { buy: Order `+source+` start: Attempt `+source+` @async }
		type Attempt { error: Why }
		type Why { code: String, outcome: String }`, "")
	s.answer(func(w http.ResponseWriter, _ request) { http.Error(w, "{}", http.StatusInternalServerError) })
	for range 2 {
		s.fails("OUTCOME_UNKNOWN UNKNOWN", buy, keyHeader, longKey)
		s.expect(`{"error":{"code":"OUTCOME_UNKNOWN","outcome":"UNKNOWN"}}`, `mutation { start { error { code outcome } } }`, keyHeader, longKey)
	}
	s.sent(2)
}

func TestAResendCarriesTheSameCallbackURL(t *testing.T) {
	for name, c := range map[string]struct {
		directives string
		sealed     bool
	}{
		"client key":   {`@async(finish: CALLBACK, wait: "0s")`, true},
		"business key": {`@async(finish: CALLBACK, wait: "0s") @idempotent(key: "$args.n")`, false},
		"queued":       {`@async(finish: CALLBACK, wait: "0s", queue: true)`, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, async(`(n: Int = 1): Job @http(service: "shop", post: "/jobs", body: "{notify: $callback}") `+c.directives), "deduplicates: true")
			s.answer(func(w http.ResponseWriter, r request) {
				if r.N == 1 {
					reset(w, r)
				}
			})
			headers := []string{keyHeader, longKey, "Authorization", bearer("a")}
			var id string
			eventually(t, "a resend", func() bool {
				id = s.text("id", start, headers...)
				return s.count() == 2
			})
			url := s.request(1).JSON.Get("notify").Text()
			equal(t, s.request(2).JSON.Get("notify").Text(), url)
			equal(t, s.stores(url[strings.LastIndex(url, "/"):]), !c.sealed)
			s.post(200, url, `{"id": 5}`)
			s.expect(`{"result":{"id":"5"}}`, job(id, "result { id }"), headers...)
			op, _ := s.store().Get(t.Context(), id)
			equal(t, string(op.CallbackURL), "")
		})
	}
}
