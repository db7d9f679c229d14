package services

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"
)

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
		s.condition = Healthy
		s.alive, s.kill = context.WithCancel(context.Background())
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

// Restock fills every shelf.
func (b *Backend) Restock() { b.orders.stock.restock() }

// Close stops every service.
func (b *Backend) Close() {
	for _, s := range b.Services {
		_ = s.server.Close()
	}
	b.payments.close()
}
