package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/mainstay/mainstay/graph/plan"
	"github.com/mainstay/mainstay/internal/expr"
	"github.com/mainstay/mainstay/internal/value"
)

// maxPositions bounds a page. Nested interfaces multiply it by their implementations.
const maxPositions = 200_000

// page is a plan unfolded into the positions of a response.
type page struct {
	variables value.Value
	roots     []*position
	// calls lists the positions that cost a call, each after those above it.
	calls []*position
	size  int
}

// position is one field at one place in the response.
type position struct {
	*plan.Field
	parent   *position // nil at the root
	children []*position
	// needs lists the hidden positions that this one waits for: its fetch, or the fields of its input.
	needs []*position
	// holds lists the fields of a fetch.
	holds      []string
	siblings   map[*plan.Field]*position
	knownDepth int // one more than it is, or 0
	path       string
	inList     bool
	// deferred is set when the first response does not wait for the position.
	deferred   bool
	start, end time.Duration
}

func newPage(p *plan.Plan, variables value.Value) (*page, error) {
	pg := &page{variables: variables}
	pg.roots = pg.unfold(nil, []*plan.Object{p.Root})
	if pg.size > maxPositions {
		return nil, fmt.Errorf("the operation has more than %d fields once every possible type is counted; explain it in parts", maxPositions)
	}
	pg.listCalls(pg.roots)
	return pg, nil
}

func (pg *page) listCalls(positions []*position) {
	for _, p := range positions {
		if p.Calls {
			pg.calls = append(pg.calls, p)
		}
		pg.listCalls(p.children)
	}
}

// twinKey is equal for the fields of different types that make no call and fare alike.
type twinKey struct {
	key, typ string
	shape    *plan.Shape
	core     bool
	fallback bool
	initial  bool
}

func (pg *page) unfold(parent *position, objects []*plan.Object) []*position {
	var positions []*position
	seen := map[twinKey]bool{}
	for _, object := range objects {
		own := map[*plan.Field]*position{}
		for _, f := range slices.Concat(object.Hidden, object.Fields) {
			like := twinKey{f.Key, typeName(f), f.Type.Named().Shape, f.Core, f.Def.Fallback.Exists(), slices.Contains(f.Parts, nil)}
			if f.IsTypename() && !f.Narrows || isPlain(f) && seen[like] || pg.size > maxPositions {
				continue
			}
			seen[like] = seen[like] || isPlain(f)
			p := &position{Field: f, parent: parent, path: f.Key, deferred: !like.initial}
			if parent != nil {
				p.path = parent.itemPath() + "." + f.Key
				p.inList = parent.inList || parent.Type.Elem != nil
				p.deferred = p.deferred || parent.deferred || pg.streamsAll(parent)
			}
			if f.Hidden && f.Key == "" { // a fetch, which fills the object itself
				p.path = cmp.Or(strings.TrimSuffix(p.path, "."), "(root)")
			}
			pg.size++
			own[f], positions = p, append(positions, p)
		}
		pg.link(object, own)
	}
	return positions
}

func isPlain(f *plan.Field) bool { return !f.Calls && !f.Hidden && f.From == nil && f.Inputs == nil }

func typeName(f *plan.Field) string {
	if f.Def.Def == nil {
		return ""
	}
	return f.Def.Def.Type.String()
}

// streamsAll reports whether every item of a list comes after the first response.
func (pg *page) streamsAll(p *position) bool {
	if p.Stream == nil {
		return false
	}
	count := p.Stream.InitialCount(pg.variables)
	given := p.Nodes[0].Directives.ForName("stream").Arguments.ForName("initialCount") != nil
	return !given || count.Text() == "0"
}

// itemPath returns the path of the objects that the position holds.
func (p *position) itemPath() string {
	return p.path + strings.Repeat("[]", strings.Count(p.Def.Def.Type.String(), "["))
}

func (pg *page) describeCalls(kind ast.Operation) []Call {
	calls := make([]Call, len(pg.calls))
	for i, p := range pg.calls {
		calls[i] = Call{
			Path: p.path, Field: p.Def.Coordinate, Service: p.service(), Request: p.Def.Source.Describe(),
			Depth: p.depth(), Core: p.Core, Deferred: p.deferred, Repeats: p.repeats(),
			Timeout: Duration(p.longest()), Start: Duration(p.start), End: Duration(p.end),
			Cache: cacheOf(p.Def, kind == ast.Mutation), Invalidates: p.Def.Invalidate.String(),
		}
		if p.holds != nil {
			calls[i].Field = strings.Join(p.holds, ", ")
			calls[i].Request += ": " + calls[i].Field
		}
	}
	return calls
}

// The stand-ins for a service.
const (
	goCode = "(Go)"
	store  = "(store)"
)

func (p *position) service() string {
	switch {
	case p.Def.Service != "":
		return p.Def.Service
	case p.Def.Capabilities().UsesStore:
		return store
	}
	return goCode
}

func (p *position) repeats() Repeats {
	switch can := p.Def.Capabilities(); {
	case !p.inList:
		return Once
	case can.ReadsAnything:
		return InGo
	case can.SendsSelection:
		return Batched
	case p.Def.RequestInputs()&(expr.Dot|expr.Parent) != 0:
		return PerItem // even in a batch, parents whose requests differ cannot share a call
	case p.Def.Batch != nil:
		return Batched
	}
	return Once // identical reads are shared
}
