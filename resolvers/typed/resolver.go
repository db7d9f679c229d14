package typed

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// maxOverdue is how many resolvers of one field may still be running after their
// call has returned. Go cannot stop them, so past this the field is no longer called.
const maxOverdue = 10_000

// resolver is a Go field in a loaded schema.
type resolver struct {
	*project
	field *Field
	def   *schema.Field

	// overdue counts the parents whose resolver has outlived its call.
	overdue atomic.Int64
	// readsQuery is set once the resolver has been seen to use gqlgen's contexts.
	readsQuery  atomic.Bool
	uncacheable sync.Once
}

func (r *resolver) Traits() resolvers.Traits {
	return resolvers.Traits{ManyParents: true, Eager: r.field.batch == nil, SnakeCase: r.field.relaysJSON, Identifier: r.identifier}
}

func (r *resolver) Prepare(in resolvers.Input) (resolvers.Request, error) {
	return &request{resolver: r, input: in}, nil
}

// request is one field for some parents.
type request struct {
	*resolver
	input resolvers.Input
}

func (r *request) Read(reply *resolvers.Reply) value.Value { return reply.Body }

// Send resolves the field for every parent. It fails as a whole, which the
// field's breaker counts, when the only parent fails or all of them meet an outage.
func (r *request) Send(ctx context.Context) (*resolvers.Reply, error) {
	if err := r.admit(); err != nil {
		return nil, err
	}
	run := r.newRun(ctx)
	items := run.results
	if len(items) == 1 && r.def.Cache == nil && r.def.Hedge == 0 {
		// The executor and the breaker have their own timers, and nobody else waits for this call,
		// so it needs no goroutine and no timer. A write's late result can then still be recorded.
		items[0] = run.invocations[0].resolve()
	} else {
		run.resolveUntil(ctx.Done())
	}
	served := func(v value.Value) bool {
		return v.Err() == nil || len(items) > 1 && !resolvers.AsError(v.Err()).Code.IsOutage()
	}
	if !slices.ContainsFunc(items, served) {
		return nil, items[0].Err()
	}
	return &resolvers.Reply{Items: items, Partial: run.reported.Load()}, nil
}

func (r *request) admit() error {
	if overdue := r.overdue.Load(); overdue >= maxOverdue {
		cause := fmt.Errorf("%d calls of the resolver of %s ignore their context and have not returned", overdue, r.def.Coordinate)
		return &resolvers.Error{Code: resolvers.Overloaded, Delivery: resolvers.Unsent, Cause: cause}
	}
	return nil
}

// Subscribe calls the resolver, which has the field's timeout to return its channel.
func (r *request) Subscribe(ctx context.Context) (resolvers.Events, error) {
	if err := r.admit(); err != nil {
		return nil, err
	}
	opening, opened := context.WithTimeout(ctx, r.def.TimeoutFor(true))
	defer opened()
	ctx, end := context.WithCancel(ctx)
	run := r.newRun(ctx)
	if err := run.resolveUntil(opening.Done())[0].Err(); err != nil {
		end()
		return nil, err
	}
	return func(yield func(value.Value) bool) {
		defer end()
		if run.events != nil {
			run.events(yield)
		}
	}, nil
}
