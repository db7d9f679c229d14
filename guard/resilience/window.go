package resilience

import (
	"context"
	"sync"
	"time"

	"github.com/graph-gophers/dataloader/v7"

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
	base  cacheKey
	core  bool
}

// window gathers jobs, and gives each the places of its keys in merged calls. The
// loader caches nothing and never waits for a service, since nothing can interrupt its thunks.
type window struct {
	loader *dataloader.Loader[*job, []place]
	users  int
}

// place is one key of a merged call.
type place struct {
	merged *merged
	item   int
}

// merged is a call for the keys of one or more requests.
type merged struct {
	pending
	// opener is the job whose key came first. Its call is the model for the merged one.
	opener *job
	keys   []value.Value
}

// windowed answers a call of a field with @batch(window:), together with those of other requests.
func (g *Guard) windowed(ctx context.Context, j *job) result {
	call := j.call
	key := windowKey{field: call.Field, base: keyOf(call.WithoutKeys()), core: j.isCore()}
	if key.base.isZero() || call.Len() >= call.Field.Batch.Max {
		return j.run(ctx)
	}
	call.Retain() // A merged call is made from its input, and may outlast it.
	w := g.policies.windows.join(key, g.merge)
	// A batch runs under the context of its first job, which never ends.
	places, err := w.loader.Load(ctx, j)()
	g.policies.windows.leave(key, w)
	if err != nil {
		return result{err: resolvers.Wrap(resolvers.Internal, err)}
	}

	items := newItems(call)
	for i, p := range places {
		m := p.merged
		if !m.await(j.due()) {
			items.set(i, timedOut(), 0)
			continue
		}
		if m.opener == j && p.item == 0 {
			items.attempts += m.result.attempts
		}
		if err := m.result.err; err != nil && !err.Code.IsOutage() && (m.opener != j || len(m.keys) != call.Len()) {
			return j.run(ctx) // The refusal may be about another request's key.
		}
		items.set(i, m.result, p.item)
	}
	return items.result()
}

// merge starts the fewest calls that hold all the jobs' keys, among which 1 and "1" are the same.
func (g *Guard) merge(ctx context.Context, jobs []*job) []*dataloader.Result[[]place] {
	var calls []*merged
	known := map[string]place{}
	results := make([]*dataloader.Result[[]place], len(jobs))
	for i, j := range jobs {
		results[i] = &dataloader.Result[[]place]{}
		for _, key := range j.call.Input.Keys {
			text := key.Text()
			p, seen := known[text]
			if !seen {
				if len(known)%j.call.Field.Batch.Max == 0 {
					calls = append(calls, &merged{pending: newPending(), opener: j})
				}
				m := calls[len(calls)-1]
				p = place{merged: m, item: len(m.keys)}
				known[text], m.keys = p, append(m.keys, key)
			}
			results[i].Data = append(results[i].Data, p)
		}
	}
	for _, m := range calls {
		go func() { m.finish(g.sendMerged(ctx, m)) }()
	}
	return results
}

func (g *Guard) sendMerged(ctx context.Context, m *merged) (r result) {
	defer recoverInto(&r.err)
	in := m.opener.call.Input
	in.Keys = m.keys
	call, err := m.opener.call.With(in)
	if err != nil {
		return result{err: resolvers.AsError(err)}
	}
	// The opener's page may give up while others still wait.
	call.Owner, call.Core, call.Timeout = nil, m.opener.isCore(), m.opener.timeout()
	return g.newJob(call, time.Now()).run(ctx)
}

func (ws *windows) join(key windowKey, merge dataloader.BatchFunc[*job, []place]) *window {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.open[key]
	if w == nil {
		w = &window{loader: dataloader.NewBatchedLoader(merge,
			dataloader.WithWait[*job, []place](key.field.Batch.Window),
			dataloader.WithInputCapacity[*job, []place](16),
			dataloader.WithCache(&dataloader.NoCache[*job, []place]{}))}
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
