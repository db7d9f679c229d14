package resilience

import (
	"context"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// maxPace is the most calls that one operation has in flight to one service.
const maxPace = 128

// Guard applies the policies under one version of the settings.
type Guard struct {
	policies *Policies
	deadline time.Duration
	services map[string]*service
	// own maps each *schema.Field that calls no service to a *service of its own.
	own      sync.Map
	creating sync.Mutex
}

var _ resolvers.Guard = (*Guard)(nil)

// Admit refuses non-core data that is switched off, or that the gateway is too busy for.
func (g *Guard) Admit(caller *resolvers.Caller, field *schema.Field, core bool) error {
	switch {
	case core:
		return nil
	case g.policies.switches.isOff(field):
		return rejected(resolvers.SwitchedOff, nil)
	case caller.Shed:
		return rejected(resolvers.Overloaded, errSaturated)
	}
	return nil
}

// MaxInFlight returns how many calls one operation may have in flight to a field's
// service: half of what non-core calls may hold, so that one page never fills it.
func (g *Guard) MaxInFlight(field *schema.Field) int {
	return max(1, min(maxPace, g.serviceOf(field).settings.MaxConcurrent/4))
}

// Send makes the call under its protections.
func (g *Guard) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	observer := g.policies.observer
	if observer != nil {
		ctx = observer.Begin(ctx, call)
	}
	start := time.Now()
	r := g.dispatch(ctx, call, start)
	if observer != nil {
		observer.End(ctx, call, Outcome{Latency: time.Since(start), Err: r.err, Attempts: r.attempts})
	}
	if r.err != nil {
		return nil, r.err
	}
	return r.reply, nil
}

func (g *Guard) dispatch(ctx context.Context, call *resolvers.Call, now time.Time) (r result) {
	defer recoverInto(&r.err)
	if drill, ok := drillFor(call); ok {
		if err := runDrill(drill, call.Timeout); err != nil {
			return result{err: err}
		}
		now = time.Now()
	}
	if call.Field.Cache != nil && isShareable(call) {
		return g.cached(ctx, call, now)
	}
	return g.fetch(ctx, g.newJob(call, now))
}

// fetch gets an answer from the service.
func (g *Guard) fetch(ctx context.Context, j *job) result {
	if batch := j.call.Field.Batch; batch != nil && batch.Window > 0 && isShareable(j.call) {
		return g.windowed(ctx, j)
	}
	return j.run(ctx)
}

// isShareable reports whether a call may give to, or take from, another request.
func isShareable(call *resolvers.Call) bool { return !call.Fresh && !call.Field.IsWrite() }

func (g *Guard) serviceOf(field *schema.Field) *service {
	if s := g.services[field.Service]; s != nil {
		return s
	}
	if s, ok := g.own.Load(field); ok {
		return s.(*service)
	}
	g.creating.Lock()
	defer g.creating.Unlock()
	s, ok := g.own.Load(field)
	if !ok {
		// Code may have done half its work when it fails, and the calls that it makes have retries of their own.
		settings := config.DefaultService(field.Coordinate)
		settings.Retries = 0
		s = g.policies.service(field.Coordinate, settings, g.deadline)
		g.own.Store(field, s)
	}
	return s.(*service)
}
