package typed

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

func (r *run) wrapped() bool { return len(r.field.directives)+len(r.middleware) > 0 }

// callWrapped calls the resolver inside its directives, and those inside the middleware.
func (in *invocation) callWrapped(obj any) (any, error) {
	var called, failed atomic.Bool
	next := codec.Wrap(func(ctx context.Context) (any, error) {
		called.Store(true)
		in.saveContext(ctx)
		result, err := in.field.call(ctx, in, obj)
		failed.Store(err != nil)
		return result, err
	}, obj, in.field.directives)
	for _, middleware := range slices.Backward(in.middleware) {
		inner := next
		next = func(ctx context.Context) (any, error) { return middleware(ctx, inner) }
	}
	result, err := next(in)
	if _, several := err.(gqlerror.List); err == nil || several || failed.Load() { //nolint:errorlint // as gqlgen does
		return result, err
	}
	// If a directive's "access denied" were an outage, a stale value would be served in spite of it, and anyone could open the breaker.
	failure := in.present(err, resolvers.Forbidden)
	if failure.Delivery = resolvers.Unsent; called.Load() {
		failure.Delivery = resolvers.Unclear
	}
	return nil, presentedError{failure}
}

// savedContextKey is the key, in an operation's locals, of the context that was made for the field at a path.
type savedContextKey string

// saveContext keeps the values that directives added to ctx. As in gqlgen, the resolvers beneath the field see them too.
func (in *invocation) saveContext(ctx context.Context) {
	if ctx != context.Context(in) && in.input.Info != nil {
		in.locals().Store(savedContextKey(in.fieldContext().Path().String()), context.WithoutCancel(ctx))
		in.hasSavedContexts.Store(true)
	}
}

// inherited returns the key's value in the nearest context that was saved for a field above.
func (in *invocation) inherited(key any) any {
	if !in.hasSavedContexts.Load() || in.input.Info == nil {
		return nil
	}
	in.ancestor.once.Do(func() {
		path := in.fieldContext().Path()
		for end := len(path) - 1; end > 0 && in.ancestor.ctx == nil; end-- {
			if ctx, ok := in.locals().Load(savedContextKey(path[:end].String())); ok {
				in.ancestor.ctx = ctx.(context.Context)
				in.readsQuery.Store(true)
			}
		}
	})
	if in.ancestor.ctx == nil {
		return nil
	}
	return in.ancestor.ctx.Value(key)
}

func (in *invocation) fieldContext() *graphql.FieldContext {
	return in.input.Info.FieldContext(in.input.ParentIndexes[in.item])
}
