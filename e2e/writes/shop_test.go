//go:build unix

package writes

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// shop is the service. It makes an order for every request, unless that repeats an Idempotency-Key.
type shop struct {
	*httptest.Server
	t *testing.T

	mu     sync.Mutex
	serial int
	// effects holds the serials of each ref's orders, and byKey the serial that each key made.
	effects map[string][]int
	byKey   map[string]int
	scripts map[string]script
	// deliver, if set, runs in the background for each order that has a callback URL.
	deliver    func(order)
	delivering sync.WaitGroup
}

// script decides what becomes of one request. act makes the order, and the reply leaves when the script returns.
type script func(r *order, act func())

type order struct {
	Ref    string `json:"ref"`
	Notify string `json:"notify,omitempty"`
	Serial int    `json:"serial"`
	status int
}

// hangUp ends a script by dropping the connection.
func hangUp() { panic(http.ErrAbortHandler) }

func newShop(t *testing.T) *shop {
	s := &shop{t: t, effects: map[string][]int{}, byKey: map[string]int{}, scripts: map[string]script{}}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(s.delivering.Wait)
	t.Cleanup(s.Close)
	return s
}

func (s *shop) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		s.take(strings.TrimPrefix(r.URL.Path, "/"))(nil, func() {})
		fmt.Fprint(w, `"ok"`)
		return
	}
	o := &order{status: http.StatusOK}
	if json.NewDecoder(r.Body).Decode(o) != nil {
		hangUp() // its gateway was killed half way through the request
	}
	s.take(o.Ref)(o, func() { s.act(o, r.Header.Get("Idempotency-Key")) })
	w.WriteHeader(o.status)
	_ = json.NewEncoder(w).Encode(o)
}

func (s *shop) act(o *order, key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.Serial = s.byKey[key]; o.Serial != 0 && key != "" {
		return
	}
	s.serial++
	o.Serial, s.byKey[key] = s.serial, s.serial
	s.effects[o.Ref] = append(s.effects[o.Ref], s.serial)
	if made, deliver := *o, s.deliver; deliver != nil && made.Notify != "" {
		s.delivering.Go(func() { deliver(made) })
	}
}

func (s *shop) callBack(deliver func(order)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deliver = deliver
}

// on sets the script for the next request about a ref.
func (s *shop) on(ref string, run script) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[ref] = run
}

func (s *shop) take(ref string) script {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.scripts, ref)
	if run := s.scripts[ref]; run != nil {
		return run
	}
	return func(_ *order, act func()) { act() }
}

// hold stops the next request about a ref, having made its order or not. release lets
// it go: with a reply in the first case, and as if it had never arrived in the second.
func (s *shop) hold(ref string, acts bool) (arrived <-chan *order, release func()) {
	reached, released := make(chan *order, 1), make(chan struct{})
	s.on(ref, func(o *order, act func()) {
		if acts {
			act()
		}
		reached <- o
		select {
		case <-released:
		case <-s.t.Context().Done():
		}
		if !acts {
			hangUp()
		}
	})
	return reached, func() { close(released) }
}

func (s *shop) orders(ref string) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.effects[ref]
}

// agrees checks that a ref has at most one order, and that it is the one in the answer, if that has any.
func (s *shop) agrees(ref string, a answer) {
	s.t.Helper()
	if orders := s.orders(ref); len(orders) > 1 || a.serial != 0 && (len(orders) != 1 || orders[0] != a.serial) {
		s.t.Errorf("%s: the service made the orders %v, and the client was told %v", ref, orders, a)
	}
}

// made checks that a ref has one order, which is the one in the answer.
func (s *shop) made(ref string, a answer) {
	s.t.Helper()
	if s.agrees(ref, a); a.serial == 0 {
		s.t.Errorf("%s: got %v, want its order", ref, a)
	}
}

// await returns what a channel yields, which must be soon.
func await[T any](t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(3 * time.Minute):
		t.Fatal("gave up waiting")
	}
	return v
}
