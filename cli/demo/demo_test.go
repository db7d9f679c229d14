package demo_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/mainstay/mainstay/cli/demo"
	"github.com/mainstay/mainstay/cli/demo/services"
	"github.com/mainstay/mainstay/e2e/gatewaytest"
	"github.com/mainstay/mainstay/internal/value"
)

type shop struct {
	*demo.Demo
	t *testing.T
	// token names the visitor.
	token string
}

func listen(t *testing.T) net.Listener {
	listener, err := demo.Listen(t.Context(), "127.0.0.1:0", false)
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func start(t *testing.T) shop {
	d, err := demo.Start(demo.Options{
		Project: os.DirFS("../.."), Public: listen(t), Admin: listen(t),
		Logger: slog.New(slog.NewTextHandler(t.Output(), nil)),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return shop{Demo: d, t: t}.asNewGuest()
}

func (s shop) asNewGuest() shop {
	s.token = string(s.post("/shop/guest", nil))
	return s
}

func (s shop) post(path string, body []byte) []byte {
	request, _ := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.Origin+path, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+s.token)
	}
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Error(err)
		return nil
	}
	defer answer.Body.Close()
	body, _ = io.ReadAll(answer.Body)
	return body
}

func (s shop) query(format string, args ...any) gatewaytest.Response {
	body, _ := json.Marshal(gatewaytest.Request{Query: fmt.Sprintf(format, args...)})
	body = s.post("/graphql", body)
	return gatewaytest.Response{Body: string(body), JSON: value.FromJSON(body)}
}

// field runs an operation that must succeed, and returns the value of its root field, which it names "it".
func (s shop) field(format string, args ...any) value.Value {
	response := s.query(format, args...)
	if response.Errors() != "" {
		s.t.Errorf("%s: %s", format, response.Body)
	}
	return response.JSON.Get("data").Get("it")
}

func TestTheOpeningQueryShowsADegradedPage(t *testing.T) {
	got := start(t).query("%s", demo.OpeningQuery)
	const want = `{"product":{"name":"Brass Compass","price":8900,"stock":{"available":24},"seller":null,"delivery":{"minDays":3,"maxDays":7}}}`
	if got.Data() != want || got.Errors() != "product.seller UPSTREAM_ERROR" || got.Degraded() != "product.delivery TIMEOUT FALLBACK" {
		t.Error(got.Body)
	}
}

func TestThePageOutlivesEveryNonCoreService(t *testing.T) {
	s := start(t)
	const page = `{ product(id: "mug") { price seller { city } delivery { maxDays } reviews(limit: 1) { stars } recommendations { id } } }`
	s.field(`{ product(id: "mug") { reviews(limit: 1) { stars } } }`)
	for _, name := range []string{"sellers", "shipping", "reviews", "recommendations"} {
		if err := s.Backend.Service(name).SetCondition(services.Dead); err != nil {
			t.Fatal(err)
		}
	}
	const want = `{"product":{"price":1600,"seller":null,"delivery":{"maxDays":7},"reviews":[{"stars":5}],"recommendations":null}}`
	if got := s.query(page); got.Data() != want {
		t.Error(got.Body)
	}
}

func TestManyBuyersWithOneTokenOrderAndPayOnce(t *testing.T) {
	s := start(t)
	cart, token := s.field(`mutation { it: createCart { id } }`).Get("id"), s.field(`{ it: checkoutToken }`)
	const fill = `mutation { it: setQuantity(cartId: %v, version: 1, productId: "mug", quantity: 2) { version totals { total } } }`
	if got := s.field(fill, cart).String(); got != `{"version":2,"totals":{"total":3800}}` {
		t.Fatal(got)
	}
	if stale := s.query(fill, cart); stale.Errors() != "it CONFLICT" {
		t.Error(stale.Body)
	}

	var buyers sync.WaitGroup
	for range 20 {
		buyers.Go(func() {
			number := s.field(`mutation { it: checkout(cartId: %v, version: 2, token: %v) { number } }`, cart, token).Get("number")
			if number.Text() != "1001" {
				t.Errorf("order %v", number)
			}
			s.field(`mutation { it: pay(orderNumber: %v) { status } }`, number)
		})
	}
	buyers.Wait()
	// On a busy machine the charge may still be queued.
	for giveUp := time.Now().Add(time.Minute); s.Backend.Ledger().Charges == 0 && time.Now().Before(giveUp); {
		time.Sleep(50 * time.Millisecond)
	}
	if ledger := s.Backend.Ledger(); ledger != (services.Ledger{Orders: 1, Charges: 1}) {
		t.Errorf("%+v", ledger)
	}
}

func (s shop) checkOut(quantity int) gatewaytest.Response {
	cart, token := s.field(`mutation { it: createCart { id } }`).Get("id"), s.field(`{ it: checkoutToken }`)
	s.field(`mutation { it: setQuantity(cartId: %v, version: 1, productId: "mug", quantity: %d) { id } }`, cart, quantity)
	return s.query(`mutation { checkout(cartId: %v, version: 2, token: %v) { number } }`, cart, token)
}

func TestManyBuyersNeverGetMoreThanThereIs(t *testing.T) {
	s := start(t)
	var buyers sync.WaitGroup
	for range 8 {
		buyers.Go(func() {
			if got := s.asNewGuest().checkOut(5); got.Errors() != "" && got.Errors() != "checkout OUT_OF_STOCK" {
				t.Error(got.Body)
			}
		})
	}
	buyers.Wait()
	left := s.field(`{ it: product(id: "mug") { stock { available } } }`).String()
	if ledger := s.Backend.Ledger(); ledger.Orders != 4 || left != `{"stock":{"available":4}}` {
		t.Errorf("%+v, %s", ledger, left)
	}
}

func TestOnlyItsBuyerCanPayAnOrder(t *testing.T) {
	s := start(t)
	s.checkOut(1)
	const pay = `mutation { it: pay(orderNumber: 1001) { status } }`
	status := "QUEUED"
	for stranger := s.asNewGuest(); status == "QUEUED" || status == "RUNNING"; {
		status = stranger.field(pay).Get("status").Text()
	}
	if own := s.field(pay).Get("status").Text(); status != "FAILED" || own == "FAILED" {
		t.Errorf("a stranger's payment is %s, and the buyer's %s", status, own)
	}
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	s := start(t)
	s.field(`{ it: checkoutToken }`) // opens the store
	if files, _ := os.ReadDir(temp); len(files) != 1 {
		t.Errorf("while running: %v", files)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if files, _ := os.ReadDir(temp); len(files) != 0 {
		t.Errorf("afterwards: %v", files)
	}
}

func TestListenMovesFromABusyPortOnlyWhenItMay(t *testing.T) {
	busy := listen(t)
	defer busy.Close()
	if _, err := demo.Listen(t.Context(), busy.Addr().String(), false); err == nil {
		t.Error("it listened on a busy port")
	}
	moved, err := demo.Listen(t.Context(), busy.Addr().String(), true)
	if err != nil {
		t.Fatal(err)
	}
	moved.Close()
}
