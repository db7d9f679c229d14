package writes_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
)

const (
	cachedStock = `extend type Query {
	  own: Int! @http(service: "shop", get: "/stock?of={$claims.sub}") @cache(ttl: "1h")
	  tagged: Int! @http(service: "shop", get: "/stock") @cache(ttl: "1h", tags: "\"stock\"")
	}`
	invalidates = ` @invalidate(tags: "\"stock\"")`
)

// stock is a shop whose service has one number, which the test changes in the place of a write.
type stock struct {
	*shop
	level atomic.Int64
	// written has the requests that are not reads of the number.
	written chan request
	token   string
}

func openStock(t *testing.T, schema, serviceSettings string, write func(http.ResponseWriter, request), more ...string) *stock {
	t.Parallel()
	s := &stock{shop: open(t, cachedStock+schema, serviceSettings, more...), written: make(chan request, 100), token: bearer("ann")}
	s.answer(func(w http.ResponseWriter, r request) {
		if r.URL.Path == "/stock" {
			fmt.Fprint(w, s.level.Load())
			return
		}
		s.written <- r
		write(w, r)
	})
	return s
}

func (s *stock) read() string { return s.Query(`{own tagged}`, "Authorization", s.token).Data() }

// changeUnseen changes the number once the gateway has cached it, and returns what a read gives when it has seen that.
func (s *stock) changeUnseen() string {
	s.t.Helper()
	eventually(s.t, "the cache to hold the number", func() bool {
		before := s.read()
		s.level.Add(1)
		return s.read() == before
	})
	return fmt.Sprintf(`{"own":%d,"tagged":%[1]d}`, s.level.Load())
}

func (s *stock) start() string { return s.text("id", start, "Authorization", s.token) }

// accepted starts a write, and waits until its service's reply is recorded.
func (s *stock) accepted() (id string, sent request) {
	id = s.start()
	eventually(s.t, "the write to be accepted", func() bool {
		op, err := s.store().Get(s.t.Context(), id)
		return err == nil && op.Accepted
	})
	return id, <-s.written
}

const byCallback = `: Job @http(service: "shop", post: "/jobs", body: "{notify: $callback}") @async(wait: "0s", finish: CALLBACK)` + invalidates

func TestACallbackInvalidates(t *testing.T) {
	s := openStock(t, async(byCallback), "", status(202))
	_, sent := s.accepted()
	want := s.changeUnseen()
	s.post(200, sent.JSON.Get("notify").Text(), `{"id": 1}`)
	equal(t, s.read(), want)
}

func TestAWebhookInvalidates(t *testing.T) {
	s := openStock(t, async(`: Job @http(service: "shop", post: "/jobs", body: "{id: $callback}") @async(wait: "0s", finish: WEBHOOK)`+invalidates),
		`webhook: {match: ".id", verify: {secret: hush, header: X-Signature}}`, status(202))
	_, sent := s.accepted()
	want, mac := s.changeUnseen(), hmac.New(sha256.New, []byte("hush"))
	mac.Write([]byte(sent.JSON.String()))
	s.post(200, s.Origin+"/webhooks/shop", sent.JSON.String(), "X-Signature", fmt.Sprintf("%x", mac.Sum(nil)))
	equal(t, s.read(), want)
}

// held is a service that answers its last step only once proceed is closed.
func held(proceed <-chan struct{}) func(http.ResponseWriter, request) {
	return func(w http.ResponseWriter, r request) {
		if r.URL.Path == "/polled" {
			accept("/jobs/1")(w, r)
			return
		}
		<-proceed
		order(w, r)
	}
}

func TestAWriteThatEndsAfterItsRequestInvalidates(t *testing.T) {
	for name, field := range map[string]string{
		"queued":      `post: "/orders") @async(wait: "0s", queue: true)`,
		"polled":      `post: "/polled") @async(wait: "0s", finish: POLL)`,
		"late answer": `post: "/orders") @async @timeout(after: "200ms")`,
	} {
		t.Run(name, func(t *testing.T) {
			proceed := make(chan struct{})
			s := openStock(t, async(`: Job @http(service: "shop", `+field+invalidates), "", held(proceed))
			id := s.start()
			for (<-s.written).URL.Path == "/polled" {
				continue
			}
			want := s.changeUnseen()
			close(proceed)
			eventually(t, "the write to be saved as done", func() bool {
				op, err := s.store().Get(t.Context(), id)
				return err == nil && op.Status == schema.Done
			})
			equal(t, s.read(), want)
		})
	}
}

func TestALateAnswerInvalidatesWithoutAKey(t *testing.T) {
	proceed := make(chan struct{})
	s := openStock(t, `type Mutation { buy: Order @http(service: "shop", post: "/orders") @timeout(after: "200ms")`+invalidates+` }`, "", held(proceed))
	s.fails("OUTCOME_UNKNOWN UNKNOWN", `mutation { buy { id } }`, "Authorization", s.token)
	want := s.changeUnseen()
	close(proceed)
	eventually(t, want, func() bool { return s.read() == want })
}

func TestSettlingThroughTheStoreInvalidates(t *testing.T) {
	s := openStock(t, async(`: Job @http(service: "shop", post: "/orders") @async`+invalidates), "", reset)
	id := s.start()
	want := s.changeUnseen()
	if err := s.operator().Settle(t.Context(), id, schema.Done, value.Value{}); err != nil {
		t.Fatal(err)
	}
	eventually(t, want, func() bool { return s.read() == want })
}

func TestAGatewayThatShowsAnothersWriteHasNothingFromBefore(t *testing.T) {
	storeSetting := "store: sqlite:" + filepath.Join(t.TempDir(), "shared.db")
	s := openStock(t, async(byCallback), "", status(202), storeSetting)
	other := open(t, cachedStock+async(byCallback), "", storeSetting)
	id := s.start()
	url := (<-s.written).JSON.Get("notify").Text()
	want := s.changeUnseen()
	other.post(200, other.Origin+url[len(s.Origin):], `{"id": 1}`)
	s.reaches(`{"status":"DONE"}`, job(id, "status"), "Authorization", s.token)
	equal(t, s.read(), want)
}
