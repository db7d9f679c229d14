package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mainstay/mainstay/internal/wait"
)

// pollShare keeps looking for changes to a tenth of the time, however many operations are awaited.
const pollShare = 10

// watches holds the operations that somebody in this process is waiting for. A change
// reaches them at once from this process or when it is announced, and otherwise at the next poll.
type watches struct {
	mu   sync.Mutex
	byID map[string]*watch
	// dirty holds the awaited operations that may have changed, and hasDirty signals that there are some.
	dirty    map[string]bool
	hasDirty chan struct{}
}

type watch struct {
	waiters int
	latest  *Operation
	// changed is closed and replaced when latest is.
	changed chan struct{}
}

func newWatches() watches {
	return watches{byID: map[string]*watch{}, dirty: map[string]bool{}, hasDirty: make(chan struct{}, 1)}
}

// Await returns a later version of op as soon as there is one, or op itself when ctx
// ends first. It holds no connection, and waits through an outage of the store.
func (s *Store) Await(ctx context.Context, op *Operation) *Operation {
	w := s.watches.join(op)
	defer s.watches.leave(op.ID)
	for {
		s.watches.mu.Lock()
		latest, changed := w.latest, w.changed
		s.watches.mu.Unlock()
		if latest.Version > op.Version {
			return latest
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return op
		}
	}
}

func (ws *watches) join(op *Operation) *watch {
	ws.mu.Lock()
	w := ws.byID[op.ID]
	isNew := w == nil
	if isNew {
		w = &watch{latest: op, changed: make(chan struct{})}
		ws.byID[op.ID] = w
	}
	w.waiters++
	ws.mu.Unlock()
	if isNew {
		ws.markDirty(op.ID) // it may have changed since it was read
	}
	return w
}

func (ws *watches) leave(id string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byID[id]
	if w.waiters--; w.waiters == 0 {
		delete(ws.byID, id)
		delete(ws.dirty, id)
	}
}

func (ws *watches) publish(op *Operation) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if w := ws.byID[op.ID]; w != nil && op.Version > w.latest.Version {
		close(w.changed)
		w.latest, w.changed = op, make(chan struct{})
	}
}

func (ws *watches) markDirty(id string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byID[id] != nil {
		ws.dirty[id] = true
		select {
		case ws.hasDirty <- struct{}{}:
		default:
		}
	}
}

func (ws *watches) takeDirty() []string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	defer clear(ws.dirty)
	return slices.Collect(maps.Keys(ws.dirty))
}

func (ws *watches) isEmpty() bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return len(ws.byID) == 0
}

func (ws *watches) all() []string {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.byID))
}

func (ws *watches) isBehind(id string, version int64) bool {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.byID[id]
	return w != nil && w.latest.Version < version
}

// watch brings other processes' changes to the waiters. It costs nothing until there is one.
func (s *Store) watch() {
	polling := make(chan struct{}, 1)
	start := sync.OnceFunc(func() {
		s.tasks.Go(s.listen)
		s.tasks.Go(func() { s.poll(polling) })
	})
	for {
		select {
		case <-s.watches.hasDirty:
			start()
			select {
			case polling <- struct{}{}:
			default:
			}
			s.refresh(s.watches.takeDirty())
		case <-s.untilClose.Done():
			return
		}
	}
}

func (s *Store) listen() {
	for {
		err := s.db.listen(s.untilClose, &s.watches)
		if !wait.For(s.untilClose, time.Second) {
			return
		}
		s.log.Debug("listening to the store again", "error", err)
	}
}

// poll looks at every awaited operation for as long as there are any, and then sleeps until woken.
func (s *Store) poll(wake <-chan struct{}) {
	for took := time.Duration(0); wait.For(s.untilClose, min(max(s.db.dialect().poll, pollShare*took), time.Second)); {
		start, ids := time.Now(), s.watches.all()
		s.refresh(s.outdated(ids))
		if took = time.Since(start); len(ids) == 0 {
			select {
			case <-wake:
			case <-s.untilClose.Done():
			}
		}
	}
}

// outdated returns those of ids that have changed. After a failure the next poll tries again.
func (s *Store) outdated(ids []string) (changed []string) {
	if len(ids) == 0 {
		return nil
	}
	_ = s.query(s.untilClose, func(rows *sql.Rows) error {
		var id string
		var version int64
		err := rows.Scan(&id, &version)
		if s.watches.isBehind(id, version) {
			changed = append(changed, id)
		}
		return err
	}, `SELECT id, version FROM mainstay_operations WHERE id IN (`+s.db.dialect().list+`)`, jsonList(ids))
	return changed
}

// refresh reads the operations for their waiters. After a failure the next poll tries again.
func (s *Store) refresh(ids []string) {
	if len(ids) == 0 {
		return
	}
	found, _ := s.operations(s.untilClose, `WHERE id IN (`+s.db.dialect().list+`)`, jsonList(ids))
	for _, op := range found {
		s.watches.publish(op)
	}
}

func jsonList(ids []string) string {
	list, _ := json.Marshal(ids) // strings always marshal
	return string(list)
}
