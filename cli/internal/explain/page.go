package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	path     string
	inList   bool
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
	return pg, nil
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
		for _, f := range object.Fields {
			like := twinKey{f.Key, f.Def.Def.Type.String(), f.Type.Named().Shape, f.Core, f.Def.Fallback.Exists(), slices.Contains(f.Parts, nil)}
			if f.IsTypename() || f.Def.Source == nil && seen[like] || pg.size > maxPositions {
				continue
			}
			seen[like] = seen[like] || f.Def.Source == nil
			p := &position{Field: f, parent: parent, path: f.Key, deferred: !like.initial}
			if parent != nil {
				p.path = parent.itemPath() + "." + f.Key
				p.inList = parent.inList || parent.Type.Elem != nil
				p.deferred = p.deferred || parent.deferred || pg.streamsAll(parent)
			}
			if pg.size++; f.Def.Source != nil {
				pg.calls = append(pg.calls, p)
			}
			if f.Type.Tracked {
				p.children = pg.unfold(p, slices.Collect(like.shape.Possible()))
			}
			positions = append(positions, p)
		}
	}
	return positions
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

func (pg *page) describeCalls() []Call {
	calls := make([]Call, len(pg.calls))
	for i, p := range pg.calls {
		calls[i] = Call{
			Path: p.path, Field: p.Def.Coordinate, Service: p.service(), Request: p.Def.Source.Describe(),
			Core: p.Core, Deferred: p.deferred, Repeats: p.repeats(),
			Timeout: Duration(p.longest()), Start: Duration(p.start), End: Duration(p.end),
		}
		for above := p.parent; above != nil; above = above.parent {
			if above.Def.Source != nil {
				calls[i].Depth++
			}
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
