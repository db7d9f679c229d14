package writes

import (
	"cmp"
	"context"
	"maps"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Guard applies the rules for writes under one schema, and leaves all else to the guard that it wraps.
type Guard struct {
	resolvers.Guard
	cfg       *config.Config
	resolvers map[*schema.Field]resolvers.Resolver
	// writes holds the mutation fields by name, and webhooks the services that one of them waits for.
	writes   map[string]*write
	webhooks map[string]*webhook
}

// write is a mutation field, with all that is needed to send it.
type write struct {
	*Operations
	guard    *Guard
	field    *schema.Field
	resolver resolvers.Resolver
	// async is never nil: a field without @async is finished by its response.
	async        *schema.Async
	deduplicates bool
	callerInputs callerInputs
	claimsRead   claimSet
	view         operationView
}

// Guard returns the guard for one schema. sources holds the resolver of each field that calls a service or Go.
func (o *Operations) Guard(
	cfg *config.Config, s *schema.Schema, next resolvers.Guard, sources map[*schema.Field]resolvers.Resolver,
) *Guard {
	g := &Guard{Guard: next, cfg: cfg, writes: map[string]*write{}, webhooks: map[string]*webhook{}}
	g.resolvers = maps.Collect(maps.All(sources))
	for field, resolver := range sources {
		if field.IsWrite() {
			g.addWrite(o, s, field, resolver)
		}
	}
	for _, object := range s.Objects {
		for _, field := range object.Fields {
			switch source := field.Source.(type) {
			case *schema.Result:
				g.resolvers[field] = &resultResolver{of: g.writes[source.Of.Def.Name], view: viewOf(s, field)}
			case *schema.Token:
				g.resolvers[field] = &tokenResolver{g.writes[source.For.Def.Name]}
			}
		}
	}
	return g
}

// Activate makes g the guard that queued writes, polls and callbacks use.
func (o *Operations) Activate(g *Guard) {
	o.current.Store(g)
	o.runQueue(nil)
	if len(g.writes) > 0 {
		o.sweeping.Do(func() { o.background(o.sweep) })
	}
}

func (g *Guard) addWrite(o *Operations, s *schema.Schema, field *schema.Field, resolver resolvers.Resolver) {
	w := &write{
		Operations: o, guard: g, field: field, resolver: resolver, callerInputs: callerInputsOf(g.cfg, field), view: viewOf(s, field),
		async: cmp.Or(field.Async, &schema.Async{Finish: schema.FinishResponse}),
	}
	w.claimsRead = claimsOf(field, w.async)
	if service := g.cfg.Services[field.Service]; service != nil {
		w.deduplicates = service.Deduplicates
		if w.async.Finish == schema.FinishWebhook {
			g.webhooks[service.Name] = newWebhook(service)
		}
	}
	if field.Async != nil {
		g.resolvers[field] = callbackPlaceholder{resolver}
	}
	g.writes[field.Def.Name] = w
}

// Resolvers returns the resolvers for the executor: the sources, and those of @result and @token.
func (g *Guard) Resolvers() map[*schema.Field]resolvers.Resolver { return g.resolvers }

// callbackPlaceholder lets the executor prepare an @async write, and so check its arguments,
// before it has a $callback. The request that is sent is prepared again.
type callbackPlaceholder struct{ resolvers.Resolver }

func (r callbackPlaceholder) Prepare(in resolvers.Input) (resolvers.Request, error) {
	in.Callback = "pending"
	return r.Resolver.Prepare(in)
}

// Send makes a call. A write is answered on time whatever its source does.
func (g *Guard) Send(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	// @token may be a mutation, though it writes to no service.
	if field := call.Field; field.IsWrite() && g.writes[field.Def.Name] != nil {
		return g.writes[field.Def.Name].dispatch(ctx, call)
	}
	return g.Guard.Send(ctx, call)
}

func (w *write) dispatch(ctx context.Context, call *resolvers.Call) (*resolvers.Reply, error) {
	if !w.enter() {
		err := unsent(resolvers.Unavailable, "The gateway is shutting down, so this request sent nothing.", nil)
		if w.field.Idempotent != nil || call.Input.Caller.IdempotencyKey != "" {
			err.Delivery = resolvers.Unclear // an earlier request with the key may have made the write
		}
		return nil, err
	}
	defer w.tasks.Done()
	call.Retain() // A late answer is read after the client has been answered.
	key, err := w.keyOf(ctx, &call.Input)
	if err != nil {
		return nil, err
	}
	invalidation, refusal := w.cache.InvalidationOf(call)
	switch {
	case refusal != nil:
		return nil, refusal
	case key.hash == nil && call.Field.Async == nil:
		return w.sendUnrecorded(ctx, call, invalidation)
	}
	return w.sendOnce(ctx, call, key, invalidation)
}
