package policy

import (
	"context"
	"sync"
	"time"

	"github.com/graph-gophers/dataloader/v7"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
	"github.com/mainstay/mainstay/resolvers/value"
)

// windows holds a loader for each kind of batch that some request is waiting for.
type windows struct {
	mu   sync.Mutex
	open map[windowKey]*window
}

// windowKey is equal for calls that differ in their keys alone.
type windowKey struct {
	field *schema.Field
	base  cacheKey
	core  bool
}

// window merges keys, given as JSON, into batches. Its loader forgets each batch as it goes.
type window struct {
	loader *dataloader.Loader[string, loaded]
	users  int
}

// loaded is one key's place in the result of a merged call.
type loaded struct {
	merged *merged
	item   int
}

// merged is a call that was made for the keys of one or more requests.
type merged struct {
	// opener is the job whose key came first. Its call is the model for the merged one.
	opener *job
	size   int
	result result
}

type openerKey struct{}

// windowed answers a call of a field with @batch(window:), together with those of other requests.
func (g *Guard) windowed(ctx context.Context, j *job) result {
	call := j.call
	key := windowKey{field: call.Field, base: g.keyOf(call.WithoutKeys()), core: j.isCore()}
	if key.base.isZero() || len(call.Input.Keys) == 0 {
		return j.run(ctx)
	}
	w := g.policies.windows.join(key, g.sendMerged)
	defer g.policies.windows.leave(key, w)

	// A batch runs under the context of its first key. Ours never ends.
	opening := context.WithValue(ctx, openerKey{}, j)
	thunks := make([]dataloader.Thunk[loaded], call.Len())
	for i, k := range call.Input.Keys {
		thunks[i] = w.loader.Load(opening, k.String())
	}

	items := newItems(call)
	counted := map[*merged]bool{}
	for i, thunk := range thunks {
		l, _ := thunk() // sendMerged neither fails nor panics.
		m := l.merged
		if m.opener == j && !counted[m] {
			counted[m] = true
			items.attempts += m.result.attempts
		}
		if err := m.result.err; err != nil && !err.Code.IsOutage() && (m.opener != j || m.size != call.Len()) {
			return j.run(ctx) // The refusal may be about another request's key.
		}
		items.set(i, m.result, l.item)
	}
	return items.result()
}

// sendMerged makes one call for a batch of keys, among which 1 and "1" are the same.
func (g *Guard) sendMerged(ctx context.Context, texts []string) []*dataloader.Result[loaded] {
	m := &merged{opener: ctx.Value(openerKey{}).(*job)}
	var keys []value.Value
	indexes := make(map[string]int, len(texts))
	results := make([]*dataloader.Result[loaded], len(texts))
	for i, text := range texts {
		key := value.FromJSON([]byte(text))
		index, seen := indexes[key.Text()]
		if !seen {
			index = len(keys)
			indexes[key.Text()] = index
			keys = append(keys, key)
		}
		results[i] = &dataloader.Result[loaded]{Data: loaded{merged: m, item: index}}
	}
	m.size = len(keys)

	// Nothing can interrupt a thunk, so the batch must end on time even if its source does not.
	done := make(chan result, 1)
	go func() { done <- g.sendKeys(ctx, m.opener, keys) }()
	timer := time.NewTimer(m.opener.timeout())
	defer timer.Stop()
	select {
	case m.result = <-done:
	case <-timer.C:
		m.result = result{err: resolvers.Wrap(resolvers.Timeout, context.DeadlineExceeded), attempts: 1}
	}
	return results
}

func (g *Guard) sendKeys(ctx context.Context, opener *job, keys []value.Value) (r result) {
	defer recoverInto(&r.err)
	in := opener.call.Input
	in.Keys = keys
	call, err := opener.call.With(in)
	if err != nil {
		return result{err: resolvers.AsError(err)}
	}
	// The opener's page may give up while others still wait.
	call.Abandoned, call.Core, call.Timeout = nil, opener.isCore(), opener.timeout()
	return g.newJob(call, time.Now()).run(ctx)
}

func (ws *windows) join(key windowKey, send dataloader.BatchFunc[string, loaded]) *window {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.open[key]
	if w == nil {
		batch := key.field.Batch
		w = &window{loader: dataloader.NewBatchedLoader(send,
			dataloader.WithWait[string, loaded](batch.Window),
			dataloader.WithBatchCapacity[string, loaded](batch.Max),
			dataloader.WithInputCapacity[string, loaded](min(batch.Max, 128)),
			dataloader.WithClearCacheOnBatch[string, loaded]())}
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
