// Package services is the back end of the demo's shop: small REST services, each
// a real HTTP server on loopback. They know nothing of the gateway, nor it of
// them, and none of them guards against a repeated write.
package services

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// Condition is how a service behaves.
type Condition string

// The conditions.
const (
	Healthy Condition = "healthy"
	// Slow adds slowness to every answer.
	Slow Condition = "slow"
	// Dead drops every connection without an answer.
	Dead Condition = "dead"
)

const slowness = 2 * time.Second

// Service is one running service.
type Service struct {
	Name string
	URL  string

	// latency is what a healthy answer takes, so that the page has something to stream.
	latency   time.Duration
	routes    http.Handler
	condition atomic.Value
	server    *http.Server
}

// Condition returns how the service behaves now.
func (s *Service) Condition() Condition { return s.condition.Load().(Condition) }

// SetCondition changes how the service behaves.
func (s *Service) SetCondition(c Condition) error {
	if c != Healthy && c != Slow && c != Dead {
		return fmt.Errorf("a service is %s, %s or %s, not %q", Healthy, Slow, Dead, c)
	}
	s.condition.Store(c)
	return nil
}

// ServeHTTP answers as the service's condition allows.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	delay := s.latency
	switch s.Condition() {
	case Dead:
		panic(http.ErrAbortHandler)
	case Slow:
		delay += slowness
	case Healthy:
	}
	select {
	case <-time.After(delay):
		s.routes.ServeHTTP(w, r)
	case <-r.Context().Done():
	}
}

// Backend is all of the shop's services.
type Backend struct {
	// Services lists the core services first.
	Services []*Service

	orders   *orders
	payments *payments
}

// Start runs every service on a free port.
func Start() (*Backend, error) {
	stock := newInventory()
	b := &Backend{orders: newOrders(stock)}
	b.payments = newPayments(b.orders)
	for _, s := range []*Service{
		{Name: "catalog", routes: catalogRoutes()},
		{Name: "inventory", routes: stock.routes()},
		{Name: "orders", routes: b.orders.routes(), latency: 80 * time.Millisecond},
		{Name: "payments", routes: b.payments.routes(), latency: 80 * time.Millisecond},
		{Name: "sellers", routes: sellerRoutes(), latency: 90 * time.Millisecond},
		{Name: "shipping", routes: shippingRoutes(), latency: 140 * time.Millisecond},
		{Name: "reviews", routes: reviewRoutes(), latency: 260 * time.Millisecond},
		{Name: "recommendations", routes: similarRoutes(), latency: 420 * time.Millisecond},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			b.Close()
			return nil, fmt.Errorf("starting the %s service: %w", s.Name, err)
		}
		s.URL = "http://" + listener.Addr().String()
		s.condition.Store(Healthy)
		s.server = &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = s.server.Serve(listener) }() // ends with Close
		b.Services = append(b.Services, s)
	}
	return b, nil
}

// Service returns the service of that name, or nil.
func (b *Backend) Service(name string) *Service {
	for _, s := range b.Services {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Env returns the variables by which mainstay.yaml finds the services, such as CATALOG_URL.
func (b *Backend) Env() map[string]string {
	env := map[string]string{}
	for _, s := range b.Services {
		env[strings.ToUpper(s.Name)+"_URL"] = s.URL
	}
	return env
}

// Ledger counts the writes that took effect, as the services themselves saw them.
type Ledger struct {
	Orders  int64 `json:"orders"`
	Charges int64 `json:"charges"`
}

// Ledger returns the counts so far.
func (b *Backend) Ledger() Ledger {
	return Ledger{Orders: b.orders.placed.Load(), Charges: b.payments.charged.Load()}
}

// Close stops every service.
func (b *Backend) Close() {
	for _, s := range b.Services {
		_ = s.server.Close()
	}
	b.payments.close()
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the caller has gone
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, map[string]string{"message": message})
}

// receive reads a request's body, or else refuses the request.
func receive[T any](w http.ResponseWriter, r *http.Request) (body T, ok bool) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return body, false
	}
	return body, true
}
