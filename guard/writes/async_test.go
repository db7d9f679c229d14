package writes_test

import (
	"bufio"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mainstay/mainstay/guard/store/storetest"
)

const callbacks = `
extend type Query { job(id: ID!): Job @core @result(of: "start") }
type Subscription { job(id: ID!): Job @result(of: "start") }
extend type Mutation {
  start: Job @http(service: "shop", post: "/jobs", body: "{notify: $callback}", select: ".order", error: "{message: .why}")
    @async(wait: "0s", finish: CALLBACK, done: ".state == \"paid\"", failed: ".state == \"declined\"")
}`

const (
	mutation = `type Mutation { plain: Order @http(service: "shop", post: "/orders") }`
	start    = `mutation { start { id } }`
	paid     = `{"state": "paid", "order": {"id": 5, "item_name": "mug"}}`
)

func job(id, selection string) string { return `{ job(id: "` + id + `") { ` + selection + ` } }` }

// async is a schema whose `start` has the given arguments, source and @async.
func async(field string) string {
	return `extend type Query { job(id: ID!): Job @core @result(of: "start") } type Mutation { start` + field + ` }`
}

func TestAsyncAnswersWithTheResultOrElseTheStatus(t *testing.T) {
	s := open(t, async(`: Job @http(service: "shop", post: "/orders") @async
		brief: Plain @http(service: "shop", post: "/orders") @async(wait: "50ms")`)+`type Plain { id: ID!, status: String!, error: String }`, "")
	s.expect(`{"status":"DONE","result":{"itemName":"mug"},"error":null}`, `mutation { start { status result { itemName } error { code } } }`)
	s.answer(status(409))
	s.expect(`{"status":"FAILED","error":{"code":"CONFLICT"}}`, `mutation { start { status error { code } } }`)
	s.answer(reset)
	s.expect(`{"status":"UNKNOWN","error":{"code":"OUTCOME_UNKNOWN"}}`, `mutation { start { status error { code } } }`)
	s.hold()
	s.expect(`{"status":"RUNNING"}`, `mutation { brief { status } }`, keyHeader, longKey)
	s.request(4)
	s.expect("NOT_FOUND", job(s.text("id", `mutation { brief { id } }`, keyHeader, longKey), "id")) // it is another field's
	s.service.CloseClientConnections()
	s.reaches(`{"error":"The write may or may not have happened."}`, `mutation { brief { error } }`, keyHeader, longKey)
}

func TestCallbacksAreEvaluated(t *testing.T) {
	s := open(t, mutation+callbacks, "", "limits: {body: 1000}")
	id := s.text("id", start, keyHeader, longKey)
	url := s.request(1).JSON.Get("notify").Text()
	s.post(400, url, `{"state": `)
	s.post(413, url, strings.Repeat(" ", 1001))
	s.post(422, url, `[]`)
	s.post(200, url, `state=half+way`, "Content-Type", "application/x-www-form-urlencoded")
	s.expect(`{"status":"RUNNING","progress":{"state":"half way"}}`, job(id, "status progress { state }"))
	s.post(200, url, "\uFEFF"+`{"state": "declined", "why": "No funds.", "internal": 1}`)
	s.expect(`{"status":"FAILED","error":{"message":"No funds."}}`, job(id, "status error { message }"))

	again := s.text("id", start, keyHeader, longKey) // the key is free
	s.post(409, url, paid)
	s.post(200, s.request(2).JSON.Get("notify").Text(), paid)
	s.expect(`{"status":"DONE","result":{"itemName":"mug"}}`, job(again, "status result { itemName }"))
}

func TestACallbackSettlesAWriteWhoseReplyWasLost(t *testing.T) {
	s := open(t, mutation+callbacks, "deduplicates: true")
	s.answer(reset)
	id := s.text("id", start, keyHeader, longKey)
	s.reaches(`{"status":"UNKNOWN"}`, job(id, "status"))
	s.answer(status(202))
	equal(t, s.text("id", start, keyHeader, longKey), id)
	s.request(2)
	s.post(200, s.request(1).JSON.Get("notify").Text(), paid) // the service remembers only the first URL
	s.expect(`{"status":"DONE"}`, job(id, "status"))
}

func TestAResultThatNeverComesExpires(t *testing.T) {
	s := open(t, async(`(n: Int): Job @http(service: "shop", post: "/jobs?notify={$callback}", select: "{id: $args.n}")
		@async(finish: CALLBACK, expires: "100ms")`), "")
	const query = `mutation { start(n: 7) { status result { id } } }`
	s.expect(`{"status":"UNKNOWN","result":null}`, query, keyHeader, longKey)
	for range 2 {
		s.post(200, s.request(1).URL.Query().Get("notify"), "{}")
	}
	s.expect(`{"status":"DONE","result":{"id":"7"}}`, query, keyHeader, longKey)
	s.sent(1)
}

func TestResultKeepsTheMutationsAuth(t *testing.T) {
	s := open(t, async(`: Job @http(service: "shop", post: "/orders") @async @auth(scopes: ["buy"])`), "")
	id := s.text("id", start, "Authorization", bearer("a", "buy"))
	s.expect(`{"status":"DONE"}`, job(id, "status"), "Authorization", bearer("a", "buy"))
	s.expect("FORBIDDEN", job(id, "status"), "Authorization", bearer("a"))
	s.expect("NOT_FOUND", job(id, "status"), "Authorization", bearer("b", "buy"))
	s.expect("UNAUTHENTICATED", job(id, "status"))
}

func TestASubscriptionFollowsAnOperationToItsEnd(t *testing.T) {
	s := open(t, mutation+callbacks, "")
	id := s.text("id", start)
	url := s.request(1).JSON.Get("notify").Text()
	req, _ := http.NewRequest(http.MethodPost, s.URL, strings.NewReader(fmt.Sprintf(`{"query": %q}`, "subscription "+job(id, "status progress { state }"))))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"text/event-stream"}}
	res, err := (&http.Client{Timeout: 30 * time.Second}).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	next := []string{`{"state": "packing"}`, paid}
	var events []string
	for lines := bufio.NewScanner(res.Body); lines.Scan(); {
		if event, ok := strings.CutPrefix(lines.Text(), `data: {"data":{"job":`); ok {
			if events = append(events, strings.TrimSuffix(event, "}}")); len(events) <= len(next) {
				s.post(200, url, next[len(events)-1])
			}
		}
	}
	equal(t, strings.Join(events, "\n"), `{"status":"RUNNING","progress":null}
{"status":"RUNNING","progress":{"state":"packing"}}
{"status":"DONE","progress":{"state":"packing"}}`)
}

func TestWebhooksFindTheirWrite(t *testing.T) {
	s := open(t, async(`: Job @http(service: "shop", post: "/jobs", body: "{reference: $callback}", select: ".data") @async(wait: "0s", finish: WEBHOOK)`),
		`webhook: {match: ".data.id", verify: {secret: hush, header: X-Signature}}`)
	send := func(want int, body string) {
		t.Helper()
		mac := hmac.New(sha256.New, []byte("hush"))
		mac.Write([]byte(body))
		s.post(want, s.Origin+"/webhooks/shop", body, "X-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	s.post(404, s.Origin+"/webhooks/nobody", "{}")
	send(200, `{"type": "ping"}`)

	// By the id in the reply, which the webhook overtakes.
	release := s.hold()
	id := s.text("id", start)
	send(202, `{"data": {"id": "1", "note": "early"}}`)
	release()
	s.reaches(`{"result":{"note":"early"}}`, job(id, "result { note }"))
	send(200, `{"data": {"id": 1, "note": "another"}}`)
	s.expect(`{"result":{"note":"early"}}`, job(id, "result { note }"))

	// By $callback, when the reply is lost.
	s.answer(reset)
	id = s.text("id", start)
	s.reaches(`{"status":"UNKNOWN"}`, job(id, "status"))
	send(200, `{"data": {"id": `+s.request(2).JSON.Get("reference").String()+`}}`)
	s.expect(`{"status":"DONE"}`, job(id, "status"))
}

const polled = `: Job @http(service: "shop", post: "/jobs") @async(finish: POLL, done: ".state != \"working\"", failed: ".state == \"broken\"")`

func accept(location string) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, _ request) {
		w.Header().Set("Location", location)
		w.WriteHeader(http.StatusAccepted)
	}
}

func TestPolling(t *testing.T) {
	t.Parallel()
	s := openAnonymous(t, async(polled), "forward: [authorization]")
	const query = `mutation { start { status result { id } progress { state } } }`
	var asked atomic.Int64
	steps := []func(http.ResponseWriter, request){
		accept("/jobs/1"),
		func(w http.ResponseWriter, _ request) { fmt.Fprint(w, `{"state": "working"}`) },
		status(500),
		func(w http.ResponseWriter, r request) {
			asked.Store(time.Now().UnixMilli())
			w.Header().Set("Retry-After", "1")
			accept("/jobs/1/moved")(w, r)
		},
		func(w http.ResponseWriter, r request) {
			equal(t, time.Now().UnixMilli()-asked.Load() >= 990, true)
			order(w, r)
		},
		order,
		accept(""),
		accept("http://127.0.0.1:1/jobs/2"),
	}
	s.answer(func(w http.ResponseWriter, r request) { steps[r.N-1](w, r) })
	s.expect(`{"status":"DONE","result":{"id":"5"},"progress":{"state":"working"}}`, query, "Authorization", "a")
	last := s.request(5)
	equal(t, last.Method+" "+last.URL.Path+" "+last.Header.Get("Authorization"), "GET /jobs/1/moved a")
	s.expect(`{"status":"DONE","result":{"id":"6"},"progress":null}`, query) // finished at once
	s.expect(`{"status":"UNKNOWN"}`, `mutation { start { status } }`)        // nothing to poll
	s.expect(`{"status":"UNKNOWN"}`, `mutation { start { status } }`)        // another origin
	s.sent(8)
}

func TestAnotherGatewayTakesOverAPoll(t *testing.T) {
	t.Parallel()
	schema := async(strings.Replace(polled, "POLL", `POLL, wait: "0s"`, 1))
	for settings, needsCaller := range map[string]bool{"": false, "forward: [authorization]": true} {
		first := open(t, schema, settings)
		first.answer(accept("/jobs/1"))
		credential := bearer("a")
		id := first.text("id", start, "Authorization", credential)
		first.request(2)
		equal(t, first.Close(), nil)
		url := "sqlite:" + filepath.Join(first.Dir, "mainstay.db")
		_, err := storetest.Connect(t, url).Exec(`UPDATE mainstay_operations SET poll_by = 1`) // as if its lease had passed
		equal(t, err, nil)

		second := open(t, schema, settings, "store: "+url)
		if needsCaller {
			second.Query(job(id, "id"), "Authorization", credential)
			equal(t, second.request(1).Header.Get("Authorization"), credential)
		}
		equal(t, second.request(1).URL.Path, "/jobs/1")
		second.reaches(`{"status":"DONE"}`, job(id, "status"), "Authorization", credential)
	}
}

const queued = `(n: Int): Job @http(service: "shop", post: "/orders", body: "{n: $args.n, user: ($claims.sub // null)}") @async(queue: true, wait: "0s")`

func TestTheQueueFiltersPacesAndRefuses(t *testing.T) {
	s := open(t, async(queued), "queueWorkers: 2", "limits: {backlog: 3}")
	release := s.hold()
	enqueue := func(n int, want string) {
		t.Helper()
		s.reaches(want, fmt.Sprintf(`mutation { start(n: %d) { status } }`, n), keyHeader, fmt.Sprint(n), "Authorization", bearer("a"))
	}
	enqueue(1, `{"status":"RUNNING"}`)
	enqueue(2, `{"status":"RUNNING"}`)
	for _, n := range []int{3, 4, 5, 5} {
		enqueue(n, `{"status":"QUEUED"}`)
	}
	if r := s.expect("OVERLOADED", start); !strings.Contains(r.Body, "limits.backlog") {
		t.Errorf("the refusal does not name its limit: %s", r.Body)
	}
	equal(t, s.request(1).JSON.String(), `{"n":1,"user":"a"}`)
	s.request(2)
	s.sent(2)
	release()
	for n := 1; n <= 6; n++ {
		enqueue(n, `{"status":"DONE"}`)
	}
	s.sent(6)
}

func TestTheQueueSendsAgainOnlyWhatIsSafe(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		settings string
		first    func(http.ResponseWriter, request)
		want     string
		sent     int
	}{
		{"", status(429), "DONE", 2},
		{"", status(400), "FAILED", 1},
		{"", status(500), "UNKNOWN", 1},
		{"deduplicates: true", status(500), "DONE", 2},
	} {
		s := open(t, async(queued), c.settings)
		s.answer(func(w http.ResponseWriter, r request) {
			s.answer(order)
			c.first(w, r)
		})
		s.reaches(`{"status":"`+c.want+`"}`, job(s.text("id", start), "status"))
		if c.want == "UNKNOWN" {
			time.Sleep(2 * time.Second) // by when a resend would have come
		}
		s.sent(c.sent)
	}
}

func TestAQueuedWriteThatNobodyTakesFails(t *testing.T) {
	t.Parallel()
	s := open(t, async(strings.Replace(queued, `wait: "0s"`, `expires: "200ms", wait: "30s"`, 1)), "")
	s.service.Close()
	s.expect(`{"status":"FAILED","error":{"code":"UNAVAILABLE"}}`, `mutation { start { status error { code } } }`)
	eventually(t, "a warning", func() bool { return strings.Contains(s.Log(), "a queued write failed") })
}

func TestAQueuedWriteIsSentAfterItsServiceIsRenamed(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	first := open(t, async(strings.Replace(queued, `"shop"`, `"former"`, 1)), "", fmt.Sprintf("  former: {url: %q}", gone.URL))
	id := first.text("id", start)
	equal(t, first.Close(), nil)
	second := open(t, async(queued), "", "store: sqlite:"+filepath.Join(first.Dir, "mainstay.db"))
	second.reaches(`{"status":"DONE"}`, job(id, "status"))
	second.sent(1)
}

func TestAQueuedWriteStoresOnlyTheClaimsThatItReads(t *testing.T) {
	s := open(t, async(queued), "")
	s.hold()
	op, err := s.store().Get(t.Context(), s.text("id", start, "Authorization", bearer("a", "orders")))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, string(op.Input), `{"args":{},"claims":{"sub":"a"}}`)
}

func TestAQueuedWriteCannotBeLockedByAHeader(t *testing.T) {
	s := open(t, async(queued), "")
	s.Write("schema.graphqls", types+async(queued+` @lock(key: "$headers.tenant")`))
	if err := s.Reload(); err == nil || !strings.Contains(err.Error(), "cannot be used with $headers") {
		t.Errorf("got %v", err)
	}
}

func TestAPollUsesReloadedSettings(t *testing.T) {
	t.Parallel()
	s := open(t, async(strings.Replace(polled, "POLL", `POLL, wait: "0s"`, 1)), "headers: {x-key: retired}")
	s.answer(func(w http.ResponseWriter, r request) {
		switch {
		case r.N == 1:
			accept("/jobs/1")(w, r)
		case r.Header.Get("X-Key") == "rotated":
			order(w, r)
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	})
	id := s.text("id", start)
	s.request(2)
	s.Write("mainstay.yaml", fmt.Sprintf("services:\n  shop: {url: %q, headers: {x-key: rotated}}", s.service.URL))
	equal(t, s.Reload(), nil)
	s.reaches(`{"status":"DONE"}`, job(id, "status"))
}
