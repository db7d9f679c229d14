package typed

import (
	"context"
	"time"

	"github.com/graph-gophers/dataloader/v7"

	"github.com/mainstay/mainstay/resolvers/typed/codec"
)

// Loader gathers the keys that resolvers ask for at about the same time into one
// fetch, and remembers the values for the rest of the operation. It keeps no data
// of its own, so make one for the program and share it: no value passes from one operation to another.
type Loader[K comparable, V any] struct {
	// Wait is how long a batch gathers keys, and MaxKeys the most that it takes.
	// Change them before the first use.
	Wait    time.Duration
	MaxKeys int

	fetch func(context.Context, []K) (map[K]V, error)
}

// NewLoader returns a loader that waits 1 ms for up to 100 keys. fetch gets
// distinct keys, and leaves out those that it has no value for.
func NewLoader[K comparable, V any](fetch func(ctx context.Context, keys []K) (map[K]V, error)) *Loader[K, V] {
	return &Loader[K, V]{Wait: time.Millisecond, MaxKeys: 100, fetch: fetch}
}

// Load returns the key's value, or the zero V if it has none. It returns when ctx
// ends, and the fetch goes on for the others that wait for it.
func (l *Loader[K, V]) Load(ctx context.Context, key K) (V, error) {
	values, err := l.LoadMany(ctx, []K{key})
	if err != nil {
		return *new(V), err
	}
	return values[0], nil
}

// LoadMany is [Loader.Load] for several keys. The values are in the keys' order.
func (l *Loader[K, V]) LoadMany(ctx context.Context, keys []K) ([]V, error) {
	loader := l.loaderFor(ctx)
	thunks := make([]dataloader.Thunk[V], len(keys))
	for i, key := range keys {
		thunks[i] = loader.Load(ctx, key)
	}
	// A thunk ignores every context.
	return untilDone(ctx, func() (values []V, err error) {
		values = make([]V, len(thunks))
		for i, thunk := range thunks {
			if values[i], err = thunk(); err != nil {
				return nil, err
			}
		}
		return values, nil
	})
}

// loaderKey splits an operation's batches. A batch runs as its first caller, so all its callers must have the
// same criticality and timeout. A mutation's own loads are kept apart, since they may be from before its write.
type loaderKey struct {
	loader      any
	core, write bool
	timeout     time.Duration
}

// loaderFor returns the operation's dataloader. Outside a resolver, each call has its own.
func (l *Loader[K, V]) loaderFor(ctx context.Context) *dataloader.Loader[K, V] {
	in := invocationOf(ctx)
	if in == nil {
		return l.newLoader(0)
	}
	key := loaderKey{loader: l, core: in.input.Core, write: in.def.IsWrite(), timeout: in.def.TimeoutFor(in.input.Core)}
	locals := in.locals()
	loader, ok := locals.Load(key)
	if !ok {
		loader, _ = locals.LoadOrStore(key, l.newLoader(key.timeout))
	}
	return loader.(*dataloader.Loader[K, V])
}

// newLoader returns a dataloader whose batches have their own timeout, or with none their first caller's context.
func (l *Loader[K, V]) newLoader(timeout time.Duration) (loader *dataloader.Loader[K, V]) {
	return dataloader.NewBatchedLoader(func(ctx context.Context, keys []K) []*dataloader.Result[V] {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), timeout)
			defer cancel()
		}
		values, err := recovering(func() (map[K]V, error) { return l.fetch(ctx, keys) })
		results := make([]*dataloader.Result[V], len(keys))
		for i, key := range keys {
			results[i] = &dataloader.Result[V]{Data: values[key], Error: err}
			if err != nil {
				loader.Clear(ctx, key) // dataloader would remember the error
			}
		}
		return results
	}, dataloader.WithWait[K, V](l.Wait), dataloader.WithBatchCapacity[K, V](l.MaxKeys), dataloader.WithInputCapacity[K, V](min(l.MaxKeys, 100)))
}

func recovering[T any](f func() (T, error)) (result T, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			err = codec.Panicked(recovered)
		}
	}()
	return f()
}

// untilDone waits for f no longer than ctx lasts.
func untilDone[T any](ctx context.Context, f func() (T, error)) (T, error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = recovering(f)
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
