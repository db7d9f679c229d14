package plan

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/mainstay/mainstay/internal/schema"
	"github.com/mainstay/mainstay/resolvers"
)

// Over a supergraph, the fields of one object may come from several subgraphs. The plan
// gives the object a hidden field for each fetch, and has the client's fields read From those.
//
//	origin.go     which subgraphs have a value, and which can be reached from there
//	router.go     in which fetch each field travels, and what that fetch waits for
//	choose.go     which subgraph is asked, when several could be
//	lookahead.go  whether a choice can serve all that is selected beneath it
//	selections.go what each subgraph is then sent
//	parent.go     what an overlay's own fields need of the subgraphs
//	narrow.go     values of an interface whose subgraph does not know their type

// Routing is what the planner knows of the moment. A plan is kept for each Routing that it has met.
type Routing struct {
	// Apart names the services and the fields whose non-core data must have calls of its own, such as those that are switched off.
	Apart map[string]bool
	// Down names the subgraphs to avoid where another can serve a field.
	Down map[string]bool
}

// Key is equal for equal routings.
func (r Routing) Key() string {
	if len(r.Apart)+len(r.Down) == 0 {
		return ""
	}
	return fmt.Sprintf("%q%q", slices.Sorted(maps.Keys(r.Apart)), slices.Sorted(maps.Keys(r.Down)))
}

// Inputs are the hidden fields that a field waits for. As an object, they stand in for its parent.
type Inputs struct {
	// Typename is set when that object is an entity's representation. Its first Keys fields are then its key.
	Typename string
	Keys     int
	Fields   []*Field
}

// Copy is one more fetch of a field. A type without a key may have its fields in
// several subgraphs, and then the field that holds it is fetched from each.
type Copy struct {
	resolvers.Selection
	From *Field
}

// Successor is a call that another call's reply will make possible.
type Successor struct {
	Def  *schema.Field
	Core bool
}

// subgraphSet is the [resolvers.SelectionSet] of a shape, for the subgraph that is one of its origins.
type subgraphSet struct {
	shape  *Shape
	origin int
}

func (s subgraphSet) Objects() iter.Seq2[*schema.Object, []*resolvers.Selection] {
	return func(yield func(*schema.Object, []*resolvers.Selection) bool) {
		if probe := s.shape.Probe; probe != nil && !yield(probe.Def, probe.asked[s.origin]) {
			return
		}
		for object := range s.shape.Possible() {
			if object.Err == nil && s.shape.ancestry.origins.list[s.origin].typ.As(object.Def.Def.Name) != nil && !yield(object.Def, object.asked[s.origin]) {
				return
			}
		}
	}
}

// fetchSet is the [resolvers.SelectionSet] of a fetch.
type fetchSet struct {
	on     *schema.Object
	fields []*resolvers.Selection
}

func (s *fetchSet) Objects() iter.Seq2[*schema.Object, []*resolvers.Selection] {
	return func(yield func(*schema.Object, []*resolvers.Selection) bool) { yield(s.on, s.fields) }
}

// addSuccessors adds the ones that a list lacks.
func addSuccessors(list []Successor, more ...Successor) []Successor {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}

// firstFetches returns the fetches that can start as soon as a field has its value.
func (f *Field) firstFetches() []Successor {
	if shape := f.Type.Named().Shape; shape != nil && shape.Object != nil {
		return shape.Object.firstFetches
	}
	return nil
}
