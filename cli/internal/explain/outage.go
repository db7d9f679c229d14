package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/mainstay/mainstay/graph/plan"
)

// Outage is what an operation loses while one service is down.
type Outage struct {
	Service string `json:"service"`
	// PageDown is set when the first response loses core data, or has nothing left.
	PageDown bool   `json:"pageDown"`
	Losses   []Loss `json:"losses"`
}

// Loss is one position that goes without its true value.
type Loss struct {
	// Path is "" when all of `data` is null.
	Path   string `json:"path"`
	Served Served `json:"served"`
	// Cause is the path of the call that failed.
	Cause string `json:"cause"`
	// Stale is set when the cache's last good answer, if it has one, prevents the loss.
	Stale bool `json:"stale"`
}

// Served is what the client gets in place of a value.
type Served string

// What can be served.
const (
	Null     Served = "NULL"
	Fallback Served = "FALLBACK"
	// Undelivered means that the deferred fragment that holds the position fails as a whole.
	Undelivered Served = "UNDELIVERED"
)

func (pg *page) outages() []Outage {
	failing := map[string][]*position{}
	for _, p := range pg.calls {
		// A queued write is accepted whatever state its service is in.
		if async := p.Def.Async; async == nil || !async.Queue {
			failing[p.service()] = append(failing[p.service()], p)
		}
		if p.Def.Async != nil || p.Def.Idempotent != nil || p.Def.Lock != nil {
			failing[store] = append(failing[store], p)
		}
	}
	outages := []Outage{}
	for _, service := range slices.Sorted(maps.Keys(failing)) {
		outages = append(outages, pg.outage(service, failing[service]))
	}
	return outages
}

// nullPosition is the position at which a failure stops. It is nil for all of `data`.
type nullPosition struct {
	at *position
	// item is set when it is the items of a list there that are null.
	item bool
}

func (pg *page) outage(service string, failing []*position) Outage {
	outage := Outage{Service: service}
	losses := map[nullPosition]Loss{}
	var order []nullPosition
	for _, p := range pg.dependents(failing) {
		outage.PageDown = outage.PageDown || p.Core && !p.deferred
		where, loss := propagate(p)
		first, seen := losses[where]
		if !seen {
			order = append(order, where)
		}
		if !seen || first.Stale && !loss.Stale {
			losses[where] = loss
		}
	}
	for _, where := range order {
		if !isBeneathLoss(where, losses) {
			outage.Losses = append(outage.Losses, losses[where])
		}
	}
	outage.PageDown = outage.PageDown || !slices.ContainsFunc(pg.roots, func(root *position) bool {
		return !root.Hidden && losses[nullPosition{at: root}].Served != Null
	})
	return outage
}

// propagate follows the failure of a call up to the nearest position that may be null.
func propagate(failed *position) (nullPosition, Loss) {
	cache := failed.Def.Cache
	loss := Loss{Served: Null, Cause: failed.path, Stale: cache != nil && cache.StaleIfError > 0}
	for p := failed; p != nil; p = p.parent {
		switch depth := nullableDepth(p.Type); {
		case p != failed && depth > 0:
			loss.Path = p.path + strings.Repeat("[]", depth)
			return nullPosition{at: p, item: true}, loss
		case p.Type.OnFailure == plan.Fallback:
			loss.Served = Fallback
		case p.Type.OnFailure == plan.Null:
		case p.deferred && (p.parent == nil || !p.parent.deferred):
			loss.Served = Undelivered
		default:
			continue
		}
		loss.Path = p.path
		return nullPosition{at: p}, loss
	}
	return nullPosition{}, loss
}

// nullableDepth returns how many lists deep the innermost nullable items are, or 0.
func nullableDepth(t *plan.Type) (deepest int) {
	for depth := 1; t.Elem != nil; t, depth = t.Elem, depth+1 {
		if t.Elem.OnFailure != plan.Propagate {
			deepest = depth
		}
	}
	return deepest
}

// isBeneathLoss reports whether a loss goes unseen because one above it is certain.
func isBeneathLoss(where nullPosition, losses map[nullPosition]Loss) bool {
	certain := func(above nullPosition) bool {
		loss, lost := losses[above]
		return lost && !loss.Stale && above != where
	}
	for p := where.at; p != nil; p = p.parent {
		if certain(nullPosition{at: p}) || p != where.at && certain(nullPosition{at: p, item: true}) {
			return true
		}
	}
	return certain(nullPosition{})
}
