// Package resilience is the last guard before a source. It decides whether, when and how often a request is sent.
//
// A call passes these, outermost first. Each has a file of its name.
//
//	retry, hedge   further attempts, under one timeout and within a budget
//	breakers       is the service working, and this field of it?
//	shares         does the client leave enough slots for others?
//	shed           is the service overloaded?
//	bulkhead       has it a free slot?
//	attempt        Request.Send, with a deadline and safe from panics
//
// Breakers and bulkheads are failsafe-go's, used without its executor, which would
// cost a healthy call some thirty allocations. Retries and hedges run through it.
package resilience

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxPerOperation is the most calls that one operation has in flight to one service.
const maxPerOperation = 128

var errSaturated = errors.New("the gateway is saturated, so non-core calls are shed")

// Guard protects the services under one version of the settings. It is safe for concurrent use.
type Guard struct {
	log      *slog.Logger
	deadline time.Duration
	services map[string]*service
	answered *answeredRequests

	mu sync.RWMutex
	// local holds a service for each field that calls none, such as a Go resolver, by "Type.field".
	local map[string]*service
}

// New returns the guard for cfg. It shares with previous, which may be nil, every
// protection whose settings are the same, and leaves previous as it is.
func New(cfg *config.Config, previous *Guard, log *slog.Logger) *Guard {
	if previous == nil {
		previous = &Guard{answered: &answeredRequests{}}
	}
	g := &Guard{log: log, deadline: cfg.Deadline, answered: previous.answered, services: map[string]*service{}, local: map[string]*service{}}
	for name, settings := range cfg.Services {
		g.services[name] = g.newService(name, settings, previous.services[name])
	}
	for name, s := range previous.localServices() {
		g.local[name] = g.newService(name, s.settings, s)
	}
	return g
}

// Admit refuses non-core data that the gateway is too busy for.
func (g *Guard) Admit(caller *resolvers.Caller, _ *schema.Field, core bool) error {
	if !core && caller.Shed {
		return guard.Rejected(resolvers.Overloaded, errSaturated)
	}
	return nil
}

// MaxInFlight returns how many calls one operation may have in flight to a field's
// service: half of what non-core calls may hold, so that one page never fills it.
func (g *Guard) MaxInFlight(field *schema.Field) int {
	return max(1, min(maxPerOperation, g.serviceOf(field).settings.MaxConcurrent/4))
}

// Send makes the call under its protections.
func (g *Guard) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	call.Input.Meter.Sending() // or one request's thousands of calls would all run before anyone else's
	now := time.Now()
	c := &guardedCall{Call: call, service: g.serviceOf(call.Field), start: call.Start}
	if c.start.IsZero() {
		c.start = now
	}
	c.class().budget.deposit()
	reply, err := c.try(ctx, now)
	if err != nil && !call.Field.IsWrite() && resolvers.AsError(err).IsRetryable() {
		return c.retry(ctx, err)
	}
	return reply, err
}

// Cached finds nothing: this guard keeps no answers.
func (*Guard) Cached(context.Context, *resolvers.Call) *resolvers.Reply { return nil }

// Stale finds nothing either.
func (*Guard) Stale(*resolvers.Call, int) (value.Value, bool) { return value.Value{}, false }

func (g *Guard) serviceOf(field *schema.Field) *service {
	if s := g.services[field.Service]; s != nil {
		return s
	}
	g.mu.RLock()
	s := g.local[field.Coordinate]
	g.mu.RUnlock()
	if s != nil {
		return s
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.local[field.Coordinate] == nil {
		// Code may have done half its work when it fails, and the calls that it makes have retries of their own.
		settings := config.DefaultService(field.Coordinate)
		settings.Retries = 0
		g.local[field.Coordinate] = g.newService(field.Coordinate, settings, nil)
	}
	return g.local[field.Coordinate]
}

func (g *Guard) localServices() map[string]*service {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return maps.Clone(g.local)
}
