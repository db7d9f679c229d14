package cache

import (
	"context"
	"sync"
	"time"

	"github.com/graph-gophers/dataloader/v7"

	"github.com/mainstay/mainstay/guard"
	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/internal/value"
	"github.com/mainstay/mainstay/resolvers"
)

// windows holds a loader for each kind of batch that some request is waiting for.
type windows struct {
	mu   sync.Mutex
	open map[windowKey]*window
}

// windowKey is equal for calls that differ in their keys alone.
type windowKey struct {
	field *schema.Field
	base  itemKey
	core  bool
}

// window gathers calls, and tells each where its keys are in the merged calls. The loader
// caches nothing and never waits for a service, since nothing can interrupt its thunks.
type window struct {
	loader *dataloader.Loader[*resolvers.Call, []joinedItem]
	users  int
}

// sendInWindow answers a call of a field with @batch(window:), together with those of other requests.
func (g *cacheGuard) sendInWindow(ctx context.Context, call *resolvers.Call) result {
	key := windowKey{field: call.Field, base: keyOf(call.WithoutKeys()), core: call.IsCore()}
	if key.base.isZero() || call.Len() >= call.Field.Batch.Max {
		return resultOf(g.Guard.Send(ctx, call))
	}
	w := g.cache.windows.join(key, g.merge)
	joined, err := w.loader.Load(ctx, call)()
	g.cache.windows.leave(key, w)
	if err != nil {
		return result{err: resolvers.Wrap(resolvers.Internal, err)}
	}
	items := newItems(call)
	g.collect(ctx, items, joined, call.Start)
	return items.result()
}

// merge starts the fewest calls that hold all the keys, among which 1 and "1" are the same. ctx is that of the first call.
func (g *cacheGuard) merge(ctx context.Context, calls []*resolvers.Call) []*dataloader.Result[[]joinedItem] {
	var last *sharedCall
	keys := map[*sharedCall][]value.Value{}
	known := map[string]sharedItem{}
	results := make([]*dataloader.Result[[]joinedItem], len(calls))
	for i, call := range calls {
		results[i] = &dataloader.Result[[]joinedItem]{}
		for index, key := range call.Input.Keys {
			text := key.Text()
			if _, seen := known[text]; !seen {
				if len(known)%call.Field.Batch.Max == 0 {
					last = newSharedCall(call, time.Now())
					last.Retain() // It is made from this input, and the items that others read may point into it.
				}
				known[text] = sharedItem{call: last, item: last.addItem()}
				keys[last] = append(keys[last], value.FromJSON(key.AppendJSON(nil))) // a copy, which may outlast its request
			}
			results[i].Data = append(results[i].Data, joinedItem{known[text], index})
		}
	}
	for shared, keys := range keys {
		go func() {
			r := g.sendMerged(context.WithoutCancel(ctx), shared, keys)
			shared.private.Store(r.isPrivate() && len(calls) > 1 && !g.policyOf(shared.first).isPersonal(shared.first))
			shared.finish(r)
		}()
	}
	return results
}

func (g *cacheGuard) sendMerged(ctx context.Context, shared *sharedCall, keys []value.Value) (r result) {
	defer guard.Recover(&r.err)
	in := shared.first.Input
	in.Keys, in.KeyOrigins = keys, nil
	call, err := shared.first.With(in)
	if err != nil {
		return result{err: err}
	}
	call.Owner, call.Promoted = nil, nil // The first page may give up while others still wait.
	call.Core, call.Timeout, call.Start = shared.core, shared.timeout, shared.start
	return resultOf(g.Guard.Send(ctx, call))
}

func (ws *windows) join(key windowKey, merge dataloader.BatchFunc[*resolvers.Call, []joinedItem]) *window {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.open[key]
	if w == nil {
		w = &window{loader: dataloader.NewBatchedLoader(merge,
			dataloader.WithWait[*resolvers.Call, []joinedItem](key.field.Batch.Window),
			dataloader.WithInputCapacity[*resolvers.Call, []joinedItem](16),
			dataloader.WithCache(&dataloader.NoCache[*resolvers.Call, []joinedItem]{}))}
		ws.open[key] = w
	}
	w.users++
	return w
}

func (ws *windows) leave(key windowKey, w *window) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w.users--; w.users == 0 {
		delete(ws.open, key)
	}
}
