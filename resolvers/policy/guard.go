package policy

import (
	"context"
	"time"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/value"
)

// Guard applies the policies under one version of the settings.
type Guard struct {
	policies *Policies
	cfg      *config.Config
}

var _ resolvers.Guard = (*Guard)(nil)

// Admit refuses non-core data that is switched off, or that the gateway is too busy for.
func (g *Guard) Admit(caller *resolvers.Caller, field *schema.Field, core bool) error {
	switch {
	case core:
		return nil
	case g.policies.switches.isOff(field):
		return &resolvers.Error{Code: resolvers.SwitchedOff, Fate: resolvers.Unsent}
	case caller.Shed:
		return &resolvers.Error{Code: resolvers.Overloaded, Fate: resolvers.Unsent}
	}
	return nil
}

// Pace returns how many calls one operation may have in flight to a field's service.
func (g *Guard) Pace(*schema.Field) int { return 64 }

// Send makes the call under its protections.
func (g *Guard) Send(ctx context.Context, call *resolvers.Call) (reply *resolvers.Reply, err error) {
	if observer := g.policies.observer; observer != nil {
		ctx = observer.Begin(ctx, call)
		defer func(start time.Time) {
			outcome := Outcome{Latency: time.Since(start), Attempts: 1}
			if err != nil {
				outcome.Err = resolvers.AsError(err)
			}
			observer.End(ctx, call, outcome)
		}(time.Now())
	}
	defer func() {
		if recovered := recover(); recovered != nil {
			reply, err = nil, resolvers.Panicked(recovered)
		}
	}()
	timed, cancel := context.WithTimeout(ctx, call.Timeout)
	defer cancel()
	if reply, err = call.Request.Send(timed); err != nil {
		return nil, resolvers.AsError(err)
	}
	return reply, nil
}

// Subscribe opens the stream of a call whose request is a [resolvers.Subscriber].
func (g *Guard) Subscribe(ctx context.Context, call *resolvers.Call) (resolvers.Events, error) {
	return call.Request.(resolvers.Subscriber).Subscribe(ctx)
}

// Stale returns the kept value of one item of a call that met an outage.
func (g *Guard) Stale(*resolvers.Call, int) (value.Value, bool) { return value.Value{}, false }

// Snapshot returns the state of every service, by name.
func (g *Guard) Snapshot() []ServiceState { return nil }
