package explain

import (
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph"
	"github.com/mainstay/mainstay/internal/config"
)

// callTime says how long a call takes in one scenario.
type callTime func(*position) time.Duration

func allAreSlow(p *position) time.Duration { return p.longest() }

func coreIsInstant(p *position) time.Duration {
	if p.Core {
		return 0
	}
	return p.longest()
}

// longest returns how long the page can wait for the position's call.
func (p *position) longest() time.Duration {
	if async := p.Def.Async; async != nil {
		return async.Wait
	}
	return p.Timeout()
}

// schedule gives every position its start and end, and returns when the first response leaves.
func (pg *page) schedule(cfg *config.Config, kind ast.Operation, takes callTime) Duration {
	if kind == ast.Query {
		return Duration(load(cfg, pg.roots, 0, takes))
	}
	// Mutation fields run in turn. The deadlines count from each one's result, or from a subscription's event.
	var now time.Duration
	for _, root := range pg.roots {
		root.start = now
		if kind == ast.Mutation && root.Calls {
			now += takes(root)
		}
		root.end = now
		now = load(cfg, root.children, now, takes)
	}
	return Duration(now)
}

// load schedules positions that share the deadlines, and returns when they stop being waited for.
func load(cfg *config.Config, positions []*position, start time.Duration, takes callTime) time.Duration {
	t := timeline{takes: takes, coreCutoff: start + cfg.CoreDeadline, coreDone: start, placed: map[*position]bool{}}
	// The page deadline depends on when core is done, so the first pass is for that alone.
	t.place(positions, start)
	t.cutoff, t.allDone = max(start+cfg.Deadline, t.coreDone+graph.Grace), start
	clear(t.placed)
	t.place(positions, start)
	return t.allDone
}

type timeline struct {
	takes              callTime
	placed             map[*position]bool
	coreCutoff, cutoff time.Duration
	coreDone, allDone  time.Duration
}

// place starts each position when its parent, and all else that it needs, has ended.
func (t *timeline) place(positions []*position, start time.Duration) {
	for _, p := range positions {
		t.placeOne(p, start)
		t.place(p.children, p.end)
	}
}

func (t *timeline) placeOne(p *position, start time.Duration) {
	if t.placed[p] {
		return
	}
	t.placed[p], p.start = true, start
	for _, before := range p.awaited() {
		if before.parent == nil || before.parent == p.parent {
			t.placeOne(before, start)
		} else {
			t.placeOne(before, before.parent.end)
		}
		p.start = max(p.start, before.end)
	}
	if p.end = p.start; p.Calls {
		p.end += t.takes(p)
	}
	switch {
	case p.deferred:
	case p.Core:
		p.end = min(p.end, t.coreCutoff)
		t.coreDone, t.allDone = max(t.coreDone, p.end), max(t.allDone, p.end)
	default:
		p.end = min(p.end, t.cutoff)
		t.allDone = max(t.allDone, p.end)
	}
}
